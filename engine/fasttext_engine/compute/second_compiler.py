"""A second process that compiles kernels into the disk cache, while this one compiles others.

numba compiles on one core. The process starts only once some kernel is missing from the cache.
If it fails, its kernels are compiled here as usual.
"""

import atexit
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from fasttext_engine.compute.threads import usable_cores

# It takes this process's import path before it imports anything.
PROGRAM = """import sys
sys.path[:] = sys.argv[2:]
import runpy
runpy.run_module(sys.argv[1], run_name="__main__")
"""


class SecondCompiler:
    """The cache calls it under numba's compiler lock, so one thread at a time."""

    def __init__(self) -> None:
        self._module: str | None = None
        self._awaited: set[str] = set()
        self._process: subprocess.Popen[str] | None = None

    def plan(self, module: str, kernels: Iterable[str]) -> None:
        """Running `module` must compile these kernels, and print each one's name when it has."""
        # In a frozen or an embedding program, the executable is not an interpreter.
        is_python = Path(sys.executable or "").name.lower().startswith("python")
        if self._module is None and is_python and usable_cores() > 1:
            self._module, self._awaited = module, set(kernels)

    def wait_for(self, kernel: str, folder: Path) -> bool:
        """Hear of a kernel that the cache lacks. Return whether to look for it again."""
        if self._module is None or not os.access(folder, os.W_OK):
            return False
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-c", PROGRAM, self._module, *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
            atexit.register(self._stop, self._process)
        was_awaited = kernel in self._awaited
        assert self._process.stdout is not None
        while kernel in self._awaited:
            self._awaited.discard(self._process.stdout.readline().strip() or kernel)
        return was_awaited

    @staticmethod
    def _stop(process: "subprocess.Popen[str]") -> None:
        with process:
            process.kill()


second_compiler = SecondCompiler()
