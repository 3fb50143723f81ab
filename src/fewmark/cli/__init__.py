"""The command line: a thin layer over the library. Commands import their work only when they run."""

import errno
import gc
import os
import shlex
import sys
import threading
from importlib import import_module
from typing import Annotated

import typer

from fewmark.cli.console import print_notes, say
from fewmark.cli.help_text import PlainCommand
from fewmark.errors import FewmarkError
from fewmark.version import __version__

COMMANDS = (
    "demo", "inspect", "discover", "predict", "validate", "adapt", "export",
    "compare", "enrich", "prioritize", "report", "recipes", "simulate", "convert",
)  # fmt: skip
_SECONDS_WITHOUT_COLLECTION = 4

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"fewmark {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find the few markers that tell tumour subtypes apart. For research, not for diagnosis."""
    print_notes()


for _name in COMMANDS:
    _module = "discover" if _name == "compare" else _name
    _command = getattr(import_module(f"fewmark.cli.commands.{_module}"), _name)
    app.command(_name, cls=PlainCommand, short_help=_command.__doc__.splitlines()[0])(_command)


def main() -> None:
    # Tasks use one BLAS thread each; a pool started at import would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _put_off_garbage_collection()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="fewmark")
    except FewmarkError as error:
        _stop(f"Error: {error}", 2)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        trouble = f"the disk is full ({error}). Free some space" if full else f"{error}. Mend that"
        command = shlex.join(["fewmark", *sys.argv[1:]])
        _stop(f"Error: {trouble}, then give the same command. It goes on where it stopped:\n{command}", 2)
    except MemoryError:
        _stop("Error: out of memory. Try fewer --jobs, or a machine with more.", 2)
    except SystemExit as leaving:
        if leaving.code == 130:
            _stop("Stopped. The same command goes on from here.", 130)
        raise
    finally:
        gc.freeze()  # spares the collections that Python makes as it exits


def _put_off_garbage_collection() -> None:
    """Importing makes many objects that all stay. Looking for garbage among them would take half a second."""
    gc.disable()
    timer = threading.Timer(_SECONDS_WITHOUT_COLLECTION, gc.enable)
    timer.daemon = True
    timer.start()


def _stop(message: str, status: int) -> None:
    say(message, "red", error=True)
    sys.stdout.flush()
    os._exit(status)  # compiled tasks cannot be interrupted, and finished ones are already on disk
