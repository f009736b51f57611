"""The module in which fastText's package defines its names, for programs that import from it."""

import sys
from typing import Any

from fasttext_engine import BOW, EOS, EOW
from fasttext_engine.api.calls import load_model, train_supervised, train_unsupervised
from fasttext_engine.api.model import Model as _FastText
from fasttext_engine.api.pybind import loss_name, model_name, tokenize

__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "_FastText",
    "eprint",
    "load_model",
    "loss_name",
    "model_name",
    "tokenize",
    "train_supervised",
    "train_unsupervised",
]


def eprint(*args: Any, **kwargs: Any) -> None:
    """Programs replace this to silence fastText. The engine never calls it."""
    print(*args, file=sys.stderr, **kwargs)
