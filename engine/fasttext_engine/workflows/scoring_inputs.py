"""From the paths and URLs that the user gave to the files of a corpus."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from fasttext_engine.errors import InputError
from fasttext_engine.storage import urls
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.readers.folders import NOT_DATA, walk
from fasttext_engine.text.source import Source


def whole_path(path: PathLike) -> Path:
    """Return the path that a worker can open. A link keeps its own name."""
    Source(path).require_file()
    return Path(path).parent.resolve() / Path(path).name


def model_path(path: PathLike) -> Path:
    if urls.is_url(located := urls.located(path)):
        raise InputError(f"The model must be a local file. Download {path} first.")
    return whole_path(located)


def output_folder(path: PathLike) -> Path:
    return located if urls.is_url(located := urls.located(path)) else located.resolve()


def corpus_files(inputs: Iterable[PathLike], output: Path | None = None) -> dict[Path, str]:
    """Return each file once, with its name below the folder that it was found in.

    Folders are searched to any depth, but for the `output` folder within them.
    """
    found: dict[Path, str] = {}
    for given in inputs:
        place = output_folder(given)
        files = list(_remote_files(place) if urls.is_url(place) else _local_files(given))
        if output is not None and _is_within(output, place):
            files = [(path, name) for path, name in files if not _is_within(path, output)]
        if not files:
            raise InputError(f"{given} has no data files in it.")
        for path, name in files:
            found.setdefault(path, name)
    return found


def _is_within(path: Path, folder: Path) -> bool:
    separator = "/" if urls.is_url(folder) else os.sep
    return str(path).startswith(str(folder).rstrip(separator) + separator)


def _local_files(given: PathLike) -> Iterator[tuple[Path, str]]:
    path = urls.located(given)
    if not path.is_dir():
        yield whole_path(path), path.name
        return
    for file in walk(str(path)):
        yield whole_path(file), Path(file).relative_to(path).as_posix()


def _remote_files(url: Path) -> Iterator[tuple[Path, str]]:
    for path, name in urls.files_at(url):
        # This also leaves out a key such as "../x", which would lead out of the output folder.
        if not any(map(NOT_DATA.fullmatch, name.replace("\\", "/").split("/"))):
            yield path, name
