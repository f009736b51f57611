"""The disk cache of compiled kernels.

numba's own cache misses edits to a callee in another file, lets two first runs overwrite each
other's entries, and imports its whole compiler before it loads anything. Here an entry is one
file, named by everything that its machine code depends on. It starts with a checksum, so one
that is damaged, half written or mixed from two runs is compiled again and never run.
"""

import contextlib
import functools
import hashlib
import linecache
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numba
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

from fasttext_engine.compute import activity
from fasttext_engine.compute.second_compiler import second_compiler
from fasttext_engine.errors import Notice

CHECKSUM_BYTES = 32
PACKAGE = "fasttext_engine"


@functools.cache
def cache_folder() -> Path:
    """Entries are unpickled, so only their owner may write there, whatever the umask."""
    folder = Path(config.CACHE_DIR or user_cache_dir("fasttext-explore", appauthor=False))
    with contextlib.suppress(OSError):  # saving an entry reports it
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not config.CACHE_DIR:  # a folder that the user named and made keeps its own mode
            folder.chmod(0o700)
    return folder


def _module_files(folder: Traversable) -> Iterator[Traversable]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".pyc")) and entry.is_file():
            yield entry
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _module_files(entry)


@functools.cache
def _package_hash() -> str:
    """Hash all of the engine's modules, whether they are in a folder or a zip."""
    digest = hashlib.sha256()
    for module in _module_files(resources.files(PACKAGE)):
        digest.update(module.name.encode() + b"\0" + module.read_bytes() + b"\0")
    return digest.hexdigest()


def kernel_name(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}"


class KernelCache(NullCache):
    """Stores each compiled signature of one function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = kernel_name(function)
        self._source = [_package_hash()]
        if not function.__module__.startswith(f"{PACKAGE}."):  # a user's or a test's own kernel
            self._source += linecache.getlines(function.__code__.co_filename, function.__globals__)

    def _entry(self, signature: Any, context: Any) -> Path:
        key = (
            self._source,
            str(signature),
            context.codegen().magic_tuple(),
            numba.__version__,
            sys.version_info[:2],
            bool(config.BOUNDSCHECK),
        )
        return cache_folder() / f"{self._name}-{hashlib.sha256(repr(key).encode()).hexdigest()}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        entry = self._entry(signature, context)
        if (compiled := _load(entry, context)) is not None:
            return compiled
        activity.begin(self._name)
        if second_compiler.wait_for(self._name, entry.parent):
            compiled = _load(entry, context)
        if compiled is not None:
            activity.end(self._name)
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        activity.end(self._name)
        entry = self._entry(signature, compiled.target_context)
        payload = serialize.dumps(compiled._reduce())
        try:
            entry.parent.mkdir(0o700, parents=True, exist_ok=True)
            entry.touch(0o644)
            entry.write_bytes(_checksum(entry, payload) + payload)
        except OSError as error:
            _warn_once(entry.parent, error.strerror)


def _load(entry: Path, context: Any) -> Any:
    with contextlib.suppress(OSError):
        content = entry.read_bytes()
        payload = content[CHECKSUM_BYTES:]
        if content[:CHECKSUM_BYTES] == _checksum(entry, payload):
            return CompileResult._rebuild(context, *pickle.loads(payload))
    return None


def _checksum(entry: Path, payload: bytes) -> bytes:
    return hashlib.sha256(entry.name.encode() + payload).digest()


@functools.cache
def _warn_once(folder: Path, cause: str | None) -> None:
    warnings.warn(
        f"Compiled code cannot be kept in {folder} ({cause}), so every run compiles again. "
        "Set NUMBA_CACHE_DIR to a folder that can be written.",
        Notice,
        stacklevel=1,
    )
