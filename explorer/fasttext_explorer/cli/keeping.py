"""Saving a model under a new name, after its run was interrupted or saving it failed."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fasttext_engine.errors import InputError, describe
from fasttext_explorer import UNSAVED_FOLDER

STEM_CHARS = 40

Save = Callable[[str], object]


def stem_of(path: str) -> str:
    """Return a file's name without its folder and its suffixes, to be part of another name."""
    name = os.path.basename(os.path.normpath(path)).lstrip(".-").partition(".")[0]
    return name[:STEM_CHARS] or "data"


def unused_path(stem: str, suffix: str) -> str:
    path, number = stem + suffix, 1
    while os.path.lexists(path):
        number += 1
        path = f"{stem}-{number}{suffix}"
    return path


def save_as_new(save: Save, stem: str, suffix: str) -> str:
    """Save under a name that no file has, not even that of a run that ends at the same moment."""
    while True:
        path = unused_path(stem, suffix)
        with suppress(FileExistsError):
            Path(path).touch(exist_ok=False)
            break
    try:
        save(path)
    except BaseException:
        os.unlink(path)
        raise
    return path


def keep_unsaved(save: Save, name: str, suffix: str) -> str:
    """Save in the home folder or, failing that, in a temporary one. Return the path."""
    name = f"{name}-{time.strftime('%Y-%m-%d-%H%M%S')}"
    try:
        folder = Path.home() / UNSAVED_FOLDER
        folder.mkdir(0o700, exist_ok=True)
        folder.chmod(0o700)  # it may be older, and open to the group
        return save_as_new(save, str(folder / name), suffix)
    except (OSError, RuntimeError):
        folder = Path(tempfile.mkdtemp(prefix=f"{UNSAVED_FOLDER}-"))
    try:
        return save_as_new(save, str(folder / name), suffix)
    except OSError:
        folder.rmdir()
        raise


@contextmanager
def keeping_on_failure(save: Save, path: str) -> Iterator[None]:
    """If saving to `path` fails, keep the model elsewhere as a .ftx, which has no unused rows."""
    try:
        yield
    except (OSError, InputError) as error:
        try:
            kept = keep_unsaved(save, stem_of(path), ".ftx")
        except OSError:
            raise error from None
        raise InputError(f"{describe(error)} The model is kept as {kept}") from error
