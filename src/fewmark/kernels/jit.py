"""Compiler options for every kernel."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba

Function = Callable[..., Any]


@cache
def _digest(folder: Path) -> str:
    return sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).hexdigest()[:8]


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def compile_on_first_call(function: Function) -> Function:
        folder = Path(function.__code__.co_filename).parent
        if folder.parent == Path(__file__).parent:
            # numba's cache notices a change to a kernel's own file only, and a subpackage's files call one another.
            function.__qualname__ += f"_{_digest(folder)}"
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
