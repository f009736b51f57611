"""Opening and saving classifiers and word vectors."""

import io
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from fasttext_engine.errors import InputError, ModelFileError
from fasttext_engine.fasttext.formats.bin_format import read_bin, write_bin
from fasttext_engine.fasttext.formats.ftx_format import read_model_ftx, write_model_ftx
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.storage.atomic import PathLike, atomic_write, check_room
from fasttext_engine.storage.mapped import Cursor
from fasttext_engine.storage.model_files import FASTTEXT, open_model_file


def load_model(source: PathLike | Cursor) -> FastTextModel:
    """Open a .bin, .ftz or .ftx. What is done to the file afterwards leaves the model alone."""
    kind, cursor, archive = open_model_file(source)
    if kind != FASTTEXT:
        raise ModelFileError(f"{cursor.name} is a {kind} model. Use `generate` or `beam`.")
    model = read_bin(cursor) if archive is None else read_model_ftx(archive)
    return replace(model, lease=cursor.lease)


def save_model(model: FastTextModel, path: PathLike) -> None:
    """Write a stock file if fastText would predict correctly with it, and otherwise a .ftx."""
    suffix = Path(path).suffix
    if not model.is_stock and suffix in (".bin", ".ftz"):
        cause = "normalises its input" if model.settings.normalize else "pools with attention"
        raise InputError(
            f"This model {cause}, which fastText cannot do. Save it as .ftx, not {suffix}."
        )
    with atomic_write(path) as file:
        if model.is_stock and suffix != ".ftx":  # with a row for every bucket, it may be vast
            check_room(path, model.file_size())
        (write_model_ftx if suffix == ".ftx" else write_model)(file, model)
        model.require_intact()


def write_model(file: BinaryIO, model: FastTextModel) -> None:
    (write_bin if model.is_stock else write_model_ftx)(file, model)


def to_bytes(model: FastTextModel) -> bytes:
    buffer = io.BytesIO()
    write_model_ftx(buffer, model)
    model.require_intact()
    return buffer.getvalue()


def from_bytes(data: bytes) -> FastTextModel:
    return load_model(Cursor(data, "The pickled model"))
