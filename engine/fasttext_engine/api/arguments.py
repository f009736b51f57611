"""Turning fastText's arguments into the engine's, and the engine's notices into warnings."""

import difflib
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from fasttext_engine.errors import InputError, MissingFileError, Notice
from fasttext_engine.fasttext.settings import FIELDS

# The order of positional arguments, after the input.
TRAINING_ORDER = (
    "lr", "dim", "ws", "epoch", "min_count", "min_count_label", "minn", "maxn", "neg",
    "word_ngrams", "loss", "bucket", "thread", "lr_update_rate", "t", "label", "verbose",
    "pretrained_vectors", "seed",
)  # fmt: skip
AUTOTUNE_ORDER = (
    "autotune_validation_file", "autotune_metric", "autotune_predictions", "autotune_duration",
    "autotune_model_size",
)  # fmt: skip
SUPERVISED_ORDER = (*TRAINING_ORDER, *AUTOTUNE_ORDER)
UNSUPERVISED_ORDER = ("model", *TRAINING_ORDER)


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
            nearest = difflib.get_close_matches(name, [*FIELDS, *order], n=1)
            hint = f". Did you mean '{nearest[0]}'?" if nearest else ""
            raise TypeError(f"unexpected keyword argument '{given}'{hint}")
        if name in named:
            raise TypeError(f"multiple values for argument '{given}'")
        named[name] = value
    named.pop("verbose", None)
    return {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in named.items()}


@contextmanager
def opening_files() -> Iterator[None]:
    """fastText raises ValueError for a missing file, so raise an error that is both."""
    try:
        yield
    except FileNotFoundError as error:
        raise MissingFileError(error.errno, error.strerror, error.filename) from None


def require_text(text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"Expected a text, not the {type(text).__name__} {text!r:.40}.")


def require_top(top: int | None) -> None:
    if top is not None and top < 1:
        raise InputError(f"top must be at least 1, not {top}.")


def warn(notices: Iterable[str | None]) -> None:
    """Warn at the caller's own line, however deep in the engine this is."""
    for notice in filter(None, notices):
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("fasttext_engine."):
            frame, level = frame.f_back, level + 1
        warnings.warn(notice, Notice, stacklevel=level)
