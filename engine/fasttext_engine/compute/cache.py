"""The disk cache of compiled kernels.

numba's own cache misses edits to a callee in another file, lets two first runs overwrite each
other's entries, and imports its whole compiler before it loads anything. Here an entry is one
file, named by everything that its machine code depends on. It starts with a checksum, so one
that is damaged, half written or mixed from two runs is compiled again and never run.
"""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

from fasttext_engine.compute import activity
from fasttext_engine.errors import Notice

CHECKSUM_BYTES = 32
PACKAGE = Path(__file__).parent.parent
ENGINE_IMPORT = re.compile(rb"^from fasttext_engine\.([\w.]+) import (?:\(([^)]*)\)|(.*))", re.M)


@functools.cache
def cache_folder() -> Path:
    """Entries are unpickled, so only their owner may write there, whatever the umask."""
    folder = Path(config.CACHE_DIR or user_cache_dir("fasttext-explore", appauthor=False))
    with contextlib.suppress(OSError):  # saving an entry reports it
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not config.CACHE_DIR:  # a folder that the user named and made keeps its own mode
            folder.chmod(0o700)
    return folder


@functools.cache
def _read_module(path: Path) -> tuple[bytes, list[Path]]:
    """Return a module's source and the engine modules that it imports."""
    source = path.read_bytes()
    imported = []
    for parent, wrapped, names in ENGINE_IMPORT.findall(source):
        base = PACKAGE.joinpath(*parent.decode().split("."))
        members = re.findall(r"\w+", (wrapped or names).decode()) if base.is_dir() else []
        imported += [base.with_suffix(".py"), *(base / f"{name}.py" for name in members)]
    return source, [module for module in imported if module.is_file()]


@functools.cache
def source_stamp(path: Path) -> str:
    """Hash a module together with every engine module that it can reach."""
    digest = hashlib.sha256()
    reached = [path]
    for module in reached:
        source, imported = _read_module(module)
        digest.update(source)
        reached += [other for other in dict.fromkeys(imported) if other not in reached]
    return digest.hexdigest()


class KernelCache(NullCache):
    """Stores each compiled signature of one function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._stamp = source_stamp(Path(function.__code__.co_filename))

    def _entry(self, signature: Any, context: Any) -> Path:
        key = (
            self._stamp,
            str(signature),
            context.codegen().magic_tuple(),
            numba.__version__,
            sys.version_info[:2],
            bool(config.BOUNDSCHECK),
        )
        return cache_folder() / f"{self._name}-{hashlib.sha256(repr(key).encode()).hexdigest()}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        entry = self._entry(signature, context)
        with contextlib.suppress(OSError):
            content = entry.read_bytes()
            payload = content[CHECKSUM_BYTES:]
            if content[:CHECKSUM_BYTES] == _checksum(entry, payload):
                return CompileResult._rebuild(context, *pickle.loads(payload))
        activity.begin(self._name)
        return None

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
