"""The command line: a thin layer over the library. Commands import their work only when they run."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from fewmark.cli.console import print_notes, say
from fewmark.errors import FewmarkError
from fewmark.version import __version__

COMMANDS = (
    "demo", "inspect", "discover", "predict", "validate", "compare",
    "enrich", "prioritize", "report", "recipes", "simulate", "convert",
)  # fmt: skip

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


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
    app.command(_name)(getattr(import_module(f"fewmark.cli.{_module}"), _name))


def main() -> None:
    # Tasks use one BLAS thread each; a pool started at import would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="fewmark")
    except FewmarkError as error:
        _stop(f"Error: {error}", 2)
    except OSError as error:
        _stop(f"Error: {error}. Once that is mended, the same command goes on where it stopped.", 2)
    except MemoryError:
        _stop("Error: out of memory. Try fewer --jobs, or a machine with more.", 2)
    except SystemExit as leaving:
        if leaving.code == 130:
            _stop("Stopped. The same command goes on from here.", 130)
        raise


def _stop(message: str, status: int) -> None:
    say(message, "red", error=True)
    sys.stdout.flush()
    os._exit(status)  # compiled tasks cannot be interrupted, and finished ones are already on disk
