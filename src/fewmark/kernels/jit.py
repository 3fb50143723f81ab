"""Compiler options for every kernel."""

import re
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba

Function = Callable[..., Any]

_IMPORT = re.compile(rb"^from fewmark\.kernels\.([\w.]+) import", re.MULTILINE)


@cache
def _digest(file: Path) -> str:
    """Of a file and, in turn, of the kernel modules that it imports, this one among them."""
    source = file.read_bytes()
    imported = (Path(__file__).parent / f"{name.decode().replace('.', '/')}.py" for name in _IMPORT.findall(source))
    return sha256(source + "".join(map(_digest, imported)).encode()).hexdigest()[:8]


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def compile_on_first_call(function: Function) -> Function:
        # numba's cache notices a change to a kernel's own file, but not to the kernels that it calls or to its options.
        function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename))}"
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        try:
            compiled.enable_caching()  # beside the source, or in the user's cache folder
        except RuntimeError:
            return compiled  # neither can be written, so each process compiles for itself
        return compiled

    return compile_on_first_call


kernel = _compiler()
# Lets sums be reordered so that they vectorise; NaN and infinity keep their meaning.
vector_kernel = _compiler(fastmath={"reassoc", "contract", "nsz", "arcp"})
# Allocates nothing and counts no references, which threads that share arrays would otherwise contend for.
bare_kernel = _compiler(_nrt=False)
# The same, for a part that only other kernels call.
bare_part = _compiler(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
# The same, for a part of an inner loop. It is written into its caller, so that no arguments are passed.
inner_part = _compiler(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)
