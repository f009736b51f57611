"""Files that appear whole or not at all.

A save writes a hidden partial file, which it keeps locked, and renames it. A partial file that
nobody has locked is what a killed save left, and the next save of that name deletes it.
"""

import errno
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fasttext_engine.errors import InputError
from fasttext_engine.storage.kinds import FileKind

PathLike = str | os.PathLike[str]
PARTIAL = re.compile(r"\.(.*)\.[0-9a-f]{8}\.partial", re.S)
NAME_CHARS = 50  # of the target's, in its partial file's; each may take 4 of a name's 255 bytes


def check_writable(path: PathLike, *inputs: PathLike | None, kind: FileKind | None = None) -> None:
    """Fail now, rather than after long work, if `path` cannot be saved.

    Nor may it be one of `inputs`, or hold anything but an earlier file of this `kind`.
    """
    target = Path(os.path.realpath(path))
    if target.is_file():
        if any(os.path.exists(each) and target.samefile(each) for each in filter(None, inputs)):
            raise InputError(f"Saving {path} would overwrite that input. Choose another name.")
        if kind and target.stat().st_size and not kind.matches(target):
            raise InputError(f"{path} exists and is not {kind.name}. Choose another name.")
    changed = [target] if target.exists() else []
    if not _is_device(path):
        changed.append(target.parent)
    if target.is_dir():
        code, cause = errno.EISDIR, "it is a folder"
    elif not target.parent.is_dir():
        code, cause = errno.ENOENT, "its folder does not exist"
    elif not all(os.access(place, os.W_OK) for place in changed):
        code, cause = errno.EACCES, "it or its folder is read-only"
    else:
        return
    raise OSError(code, f"Cannot save here: {cause}", os.fspath(path))


def check_room(path: PathLike, size: int) -> None:
    """Fail now if a file of `size` bytes cannot fit. An old one takes its room until the end."""
    if _is_device(path):
        return
    disk = shutil.disk_usage(Path(os.path.realpath(path)).parent)
    if disk.total and size > disk.free:  # some network file systems give only zeros
        problem = f"It would take {_in_units(size)}, and the disk has {_in_units(disk.free)} free"
        raise OSError(errno.ENOSPC, problem, os.fspath(path))


def _in_units(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def _is_device(path: PathLike) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def atomic_write(path: PathLike, *, tidy: bool = True) -> Iterator[BinaryIO]:
    """Write beside `path` and rename at the end, so that a failure leaves the old file whole.

    `tidy` lists the folder to delete partial files. To save many, call `remove_leftovers` once.
    """
    check_writable(path)
    try:
        with open(path, "wb") if _is_device(path) else _replacing(path, tidy) as file:
            yield file
    except OSError as error:
        if error.filename is None or PARTIAL.fullmatch(os.path.basename(str(error.filename))):
            error.filename = os.fspath(path)
        raise


@contextmanager
def _replacing(path: PathLike, tidy: bool) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    if tidy:
        remove_leftovers(target.parent, [target.name])
    with _partial_for(target) as (partial, file):
        with file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            if target.exists():  # a power cut must leave either the old file or the new
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, target)


@contextmanager
def _partial_for(target: Path) -> Iterator[tuple[Path, BinaryIO]]:
    """Yield a new, locked file. Retry if another save deletes it before it is locked."""
    while True:
        partial = target.with_name(partial_name(target.name))
        with ExitStack() as stack:
            stack.callback(partial.unlink, missing_ok=True)
            file = stack.enter_context(open(partial, "xb"))
            if _lock(file, stack, if_unknown=True) and partial.exists():
                yield partial, file
                return


def partial_name(name: str) -> str:
    return f".{name[:NAME_CHARS]}.{uuid.uuid4().hex[:8]}.partial"


def partial_files(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    wanted = {name[:NAME_CHARS] for name in names}
    for path in folder.glob(".*.partial"):
        if (match := PARTIAL.fullmatch(path.name)) and match[1] in wanted:
            yield path


def remove_leftovers(folder: Path, names: Iterable[str]) -> None:
    """Delete what killed saves of these files have left."""
    for path in partial_files(folder, names):
        with suppress(OSError), ExitStack() as stack:
            with open(path, "r+b") as file:
                is_abandoned = _lock(file, stack, if_unknown=False)
            if is_abandoned:
                path.unlink()


def _lock(file: BinaryIO, until: ExitStack, *, if_unknown: bool) -> bool:
    """Take a lock that outlasts the file's closing. Return False if somebody else has it."""
    if sys.platform != "win32":  # Windows needs no lock: it cannot delete an open file
        import fcntl

        until.callback(os.close, holder := os.dup(file.fileno()))
        try:
            fcntl.flock(holder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # some file systems have no locks
            return if_unknown and not isinstance(error, BlockingIOError)
    return True
