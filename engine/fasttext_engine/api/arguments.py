"""Turning fastText's arguments into the engine's, and the engine's notices into warnings."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from fasttext_engine.errors import MissingFileError, Notice
from fasttext_engine.fasttext.settings import FIELDS
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.text.reading import read_corpus
from fasttext_engine.text.source import Source

# The order of positional arguments, after the input.
SUPERVISED_ORDER = (
    *("lr", "dim", "ws", "epoch", "min_count", "min_count_label", "minn", "maxn", "neg"),
    *("word_ngrams", "loss", "bucket", "thread", "lr_update_rate", "t", "label", "verbose"),
    *("pretrained_vectors", "seed", "autotune_validation_file", "autotune_metric"),
    *("autotune_predictions", "autotune_duration", "autotune_model_size"),
)
UNSUPERVISED_ORDER = ("model", *SUPERVISED_ORDER[: SUPERVISED_ORDER.index("seed") + 1])


def snake_case(name: str) -> str:
    name = re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)
    return "label" if name == "label_prefix" else name


def name_arguments(
    order: tuple[str, ...], positional: tuple[Any, ...], keywords: dict[str, Any]
) -> dict[str, Any]:
    """Return every argument under its snake_case name. `verbose` is dropped: nothing is printed."""
    if len(positional) > len(order):
        raise TypeError(f"expected at most {len(order) + 1} positional arguments")
    named = dict(zip(order, positional, strict=False))
    for given, value in keywords.items():
        name = snake_case(given)
        if name not in FIELDS and name not in order:
            raise TypeError(f"unexpected keyword argument '{given}'")
        if name in named:
            raise TypeError(f"multiple values for argument '{given}'")
        named[name] = value
    named.pop("verbose", None)
    return {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in named.items()}


@contextmanager
def opening_files() -> Iterator[None]:
    """fastText raises ValueError for a missing file, so raise what is also that."""
    try:
        yield
    except FileNotFoundError as error:
        raise MissingFileError(error.errno, error.strerror, error.filename) from None


def read(path: Any, prefix: str, labelled: bool = True, **columns: str | None) -> Corpus:
    with opening_files():
        source = path if isinstance(path, Source) else Source(path, **columns)  # type: ignore[arg-type]
        return read_corpus(source, prefix=prefix, labelled=labelled)


def warn(notices: Iterable[str | None]) -> None:
    for notice in notices:
        if notice:
            warnings.warn(notice, Notice, stacklevel=3)
