"""A numba engine that opens, trains, explains and writes fastText's models.

`import fasttext_engine as fasttext` runs programs written for fastText's Python package. Names
load on first use, so that importing this costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fasttext_engine.api.calls import (
        load_model,
        tokenize,
        train,
        train_supervised,
        train_unsupervised,
    )
    from fasttext_engine.api.model import Model

EOS, BOW, EOW = "</s>", "<", ">"
__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "Model",
    "load_model",
    "tokenize",
    "train",
    "train_supervised",
    "train_unsupervised",
]
_MODULES = ("FastText", "autodiff", "errors", "search", "seq2seq", "util")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.api.calls"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
