"""A numba engine that opens, trains, explains and writes fastText's models.

`import fasttext_engine as fasttext` runs programs written for fastText's Python package. Names
load on first use, so that importing this costs nothing.
"""

from typing import TYPE_CHECKING

from fasttext_engine.compute.lazy import lazy_names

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
__getattr__ = lazy_names(
    __name__, dict.fromkeys(__all__, "api.calls") | {name: name for name in _MODULES}
)


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
