"""Whether kernels are being compiled, and for how long. Importing this does not import numba."""

import time

_began: dict[str, float] = {}
_durations: list[float] = []


def begin(kernel: str) -> None:
    _began[kernel] = time.perf_counter()


def end(kernel: str) -> None:
    began = _began.pop(kernel, None)
    if began is not None and not _began:  # one kernel may be compiled inside another
        _durations.append(time.perf_counter() - began)


def is_compiling() -> bool:
    """Whether some thread is compiling a kernel that the disk cache did not have."""
    return bool(_began)


def seconds_compiling() -> float:
    return sum(_durations)
