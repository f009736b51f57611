"""The two ways to compile a function.

Compiled code never allocates: callers own the buffers. That lets it run without numba's
reference counting, whose atomic updates make threads fight over the arrays that they share.
Indexes are unsigned, so `a[-1]` reads the wrong memory. Bounds are checked only under
NUMBA_BOUNDSCHECK=1, so Python callers validate.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, typeof
from numba.extending import register_jitable

from fasttext_engine.compute.cache import KernelCache
from fasttext_engine.compute.lowering import KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": KernelCompiler,
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and cache it on disk. Frees the GIL."""
    dispatcher = njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Make a function callable from kernels, and compile it into them."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


def specialised(function: Function, *examples: Any) -> Function:
    """Return a kernel that skips the few microseconds of type checks in each call.

    It must be given arguments of exactly the examples' types.
    """
    return cast(Any, function).compile(tuple(typeof(example) for example in examples))
