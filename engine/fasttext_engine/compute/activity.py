"""Which kernels are being compiled. Importing this does not import numba."""

in_progress: set[str] = set()


def is_compiling() -> bool:
    """Whether some thread is compiling a kernel that the disk cache did not have."""
    return bool(in_progress)
