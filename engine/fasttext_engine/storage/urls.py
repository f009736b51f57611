"""Files named by URLs, through fsspec. Each function here also takes a local path."""

import hashlib
import io
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

from fasttext_engine.errors import InputError, MissingExtraError
from fasttext_engine.storage import atomic
from fasttext_engine.storage.atomic import PathLike

URL = re.compile(r"[A-Za-z][\w+.-]+://")
WEB = ("http://", "https://")
# What each kind of store calls something that changes whenever the file does.
VERSION_KEYS = (
    *("ETag", "etag", "generation", "blob_id"),
    *("Last-Modified", "LastModified", "last_modified", "mtime", "modify", "created"),
)


def is_url(path: object) -> bool:
    return URL.match(str(path)) is not None


def located(path: PathLike) -> Path:
    """Return a path, or for a URL a UPath, which has the same methods."""
    if not is_url(path):
        if is_url(str(path).replace(":/", "://", 1)):  # as Path("s3://bucket") spells it
            raise InputError(f"{path} looks like a URL with a slash missing.")
        return Path(path)
    try:
        from upath import UPath
    except ImportError as error:
        raise MissingExtraError("urls") from error
    with _errors_named(path):
        found: Any = UPath(path)
        is_local = "file" in found.fs.protocol  # this also imports the store's own package
    return Path(found.path) if is_local else cast(Path, found)


@contextmanager
def _errors_named(url: object) -> Iterator[None]:
    """Every store has errors of its own, and few of them name the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, FileNotFoundError) and error.__cause__ is None:
            raise InputError(f"{url} does not exist.") from error
        cause = error.__cause__ if isinstance(error, FileNotFoundError) else error
        reason = " ".join(str(cause).split()).rstrip(".") or type(cause).__name__
        raise InputError(f"Cannot use {url} ({reason}).") from error


def files_at(url: Any) -> list[tuple[Path, str]]:
    """Return the files that a URL or its `*` names, each with its name below the URL."""
    with _errors_named(url):
        if "*" in url.name and not str(url).startswith(WEB):
            return [
                (each, each.name) for each in sorted(url.parent.glob(url.name)) if each.is_file()
            ]
        if url.fs.info(url.path)["type"] != "directory":
            return [(url, url.name.partition("?")[0] if str(url).startswith(WEB) else url.name)]
        names = [each[len(url.path) :].lstrip("/") for each in sorted(url.fs.find(url.path))]
        return [(url / name, name) for name in names if name and not name.endswith("/")]


def stamp(path: Any) -> tuple[int, int, int]:
    """Return a file's size, and two numbers that change with it: for a local file, its times."""
    if not is_url(path):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    with _errors_named(path):
        path.fs.invalidate_cache(path.path)
        info = path.fs.info(path.path)
    version = [str(info[key]) for key in VERSION_KEYS if info.get(key)]
    digest = int.from_bytes(hashlib.sha256(str(version).encode()).digest()[:6])
    # With no version to go by, a later run must take the file as changed.
    return info.get("size") or 0, digest, 0 if version else time.time_ns()


class _RemoteFile(io.RawIOBase):
    """A file at a URL, whose errors name it."""

    def __init__(self, url: Any, mode: str, **options: Any) -> None:
        self._url, self._mode, self._file = url, mode, None
        with _errors_named(url):
            self._file = url.fs.open(url.path, mode, **options)

    def _call(self, method: str, *args: Any) -> Any:
        with _errors_named(self._url):
            return getattr(self._file, method)(*args)

    def readable(self) -> bool:
        return self._mode == "rb"

    def writable(self) -> bool:
        return self._mode == "wb"

    def seekable(self) -> bool:
        return self.readable()

    def readinto(self, buffer: Any) -> int:
        data = self._call("read", len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def write(self, data: Any) -> int:
        self._call("write", bytes(data))
        return memoryview(data).nbytes

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._call("seek", offset, whence)
        return self.tell()

    def tell(self) -> int:
        return int(self._call("tell"))

    def close(self) -> None:
        if self._file is not None and not self.closed:
            super().close()
            self._call("close")


def open_to_read(path: PathLike, *, in_order: bool = True) -> BinaryIO:
    """A file that is read `in_order` needs only one request to a web server, and no ranges."""
    if not is_url(path):
        return open(path, "rb")
    options = {"block_size": 0} if in_order and str(path).startswith(WEB) else {}
    return io.BufferedReader(_RemoteFile(located(path), "rb", **options))


def require_folder(path: Path) -> None:
    """Refuse what cannot become a folder of outputs."""
    if str(path).startswith(WEB):
        raise InputError(f"{path} is on the web, which can be read but not written.")
    with _errors_named(path):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. The outputs need a folder.")


def make_folder(path: Path) -> None:
    if not is_url(path):
        return path.mkdir(parents=True, exist_ok=True)
    with _errors_named(path):
        path.mkdir(parents=True, exist_ok=True)


@contextmanager
def whole_write(path: Path) -> Iterator[BinaryIO]:
    """Write a file whole or not at all. Call `remove_leftovers` after writing many."""
    if not is_url(path):
        with atomic.atomic_write(path, tidy=False) as file:
            yield file
        return
    partial = path.with_name(atomic.partial_name(path.name))
    try:
        with io.BufferedWriter(_RemoteFile(partial, "wb")) as file:
            yield file
        move(partial, path)
    except BaseException:
        with suppress(Exception):  # the store may be what failed
            partial.unlink()
        raise


def move(path: Any, target: Any) -> None:
    if not is_url(path):
        return os.replace(path, target)
    with _errors_named(path):
        path.fs.mv(path.path, target.path)


def remove_leftovers(folder: Path, names: Iterable[str]) -> None:
    """Delete what killed saves of these files have left. A URL has no locks to tell live ones."""
    if not is_url(folder):
        return atomic.remove_leftovers(folder, names)
    with _errors_named(folder):
        for path in atomic.partial_files(folder, names):
            path.unlink(missing_ok=True)
