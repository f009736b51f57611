"""Files that appear whole or not at all."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fasttext_engine.errors import InputError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike, *inputs: PathLike | None) -> None:
    """Fail now, rather than after long work, if `path` cannot be saved or is one of `inputs`."""
    target = Path(os.path.realpath(path))
    for source in filter(None, inputs):
        if target.is_file() and os.path.exists(source) and target.samefile(source):
            raise InputError(f"Saving {path} would overwrite that input. Choose another name.")
    if target.is_dir():
        code = errno.EISDIR
    elif not target.parent.is_dir():
        code = errno.ENOENT
    elif not os.access(target if target.exists() else target.parent, os.W_OK):
        code = errno.EACCES
    else:
        return
    raise OSError(code, f"Cannot save here ({os.strerror(code)})", os.fspath(path))


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Write beside `path` and rename at the end, so that a failure leaves the old file whole."""
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        with open(path, "wb") as device:  # a pipe or a device must not be renamed over
            yield device
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with open(partial, "xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            if target.exists():  # a power cut must leave either the old file or the new
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = os.fspath(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
