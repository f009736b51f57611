"""A numba engine that opens, trains, explains and writes fastText's models.

`import fasttext_engine as fasttext` runs programs written for fastText's Python package. Names
load on first use, so that importing this costs nothing.
"""

from typing import TYPE_CHECKING

from fasttext_engine.compute.lazy import lazy_names

if TYPE_CHECKING:
    from fasttext_engine.api.calls import (
        audit,
        load_model,
        train,
        train_supervised,
        train_unsupervised,
    )
    from fasttext_engine.api.filtering import filter_corpus
    from fasttext_engine.api.model import Model
    from fasttext_engine.api.pybind import tokenize

EOS, BOW, EOW = "</s>", "<", ">"
__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "Model",
    "audit",
    "filter_corpus",
    "load_model",
    "tokenize",
    "train",
    "train_supervised",
    "train_unsupervised",
]
_MODULES = ("FastText", "autodiff", "errors", "search", "seq2seq", "util")
_HOMES = dict.fromkeys(__all__, "api.calls") | {
    "tokenize": "api.pybind",
    "filter_corpus": "api.filtering",
}
__getattr__ = lazy_names(__name__, _HOMES | {name: name for name in _MODULES})


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
