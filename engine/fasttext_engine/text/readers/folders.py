"""From the paths that the user gave to the files in them, and the labels that their places give."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fasttext_engine.errors import InputError
from fasttext_engine.text.readers.options import table_format_of

NOT_DATA = re.compile(
    r"\..*|~\$.*|_SUCCESS|_(common_)?metadata|__MACOSX|Thumbs\.db|desktop\.ini"
    r"|.*\.outdated|(README|LICENSE)(\.\w+)?"
)
SPLITS = {"train", "test", "valid", "validation", "val", "dev"}


@dataclass(frozen=True, slots=True)
class DataFile:
    path: str
    folder: str | None = None  # the one that the user gave, if it was found there
    label: str | None = None  # of everything in it


def files_in(path: str) -> list[DataFile]:
    """Return a file, a folder's files, or those of its folders with their names as labels."""
    if not os.path.isdir(path):
        return [DataFile(path)]
    files, folders = _entries(path)
    if files and folders:
        raise InputError(
            f"{path} holds both files, such as {os.path.basename(files[0])}, and folders. Give the "
            "files to read, or label each folder with --class NAME FOLDER."
        )
    found = [DataFile(file, path) for file in files]
    for folder in folders:
        files, deeper = _entries(folder)
        label = os.path.basename(folder)
        if deeper or label.lower() in SPLITS:
            raise InputError(
                f"{folder} does not look like the folder of one label. Give the folder that holds "
                "the labels' folders, or label each with --class NAME FOLDER."
            )
        found += [DataFile(file, path, label) for file in files]
    if not found:
        raise InputError(f"{path} is a folder with no data files in it.")
    return found


def files_of_class(label: str, path: str) -> list[DataFile]:
    """Return a file, or every file at any depth of a folder."""
    if not label.strip():
        raise InputError("--class needs the name of a label.")
    if not os.path.isdir(path):
        return [DataFile(path, None, label)]
    if not (found := [DataFile(file, path, label) for file in walk(path)]):
        raise InputError(f"{path} is a folder with no data files in it.")
    return found


def is_document(file: DataFile) -> bool:
    """Whether the whole file is one text, as each message in a label's folder is."""
    return file.folder is not None and file.label is not None and not table_format_of(file.path)


def walk(path: str, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Yield the data files at any depth of a folder."""
    if (real := os.path.realpath(path)) not in above:  # a link may lead back up
        files, folders = _entries(path)
        yield from files
        for folder in folders:
            yield from walk(folder, above | {real})


def _entries(path: str) -> tuple[list[str], list[str]]:
    """Return the files and the folders, with 2.txt before 10.txt."""
    names = [name for name in sorted(os.listdir(path)) if not NOT_DATA.fullmatch(name)]
    names.sort(key=lambda name: re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name))
    paths = [os.path.join(path, name) for name in names]
    return [each for each in paths if not os.path.isdir(each)], list(filter(os.path.isdir, paths))
