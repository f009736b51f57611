"""An encoder-decoder with attention. Its names load on first use, as they bring in numba."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fasttext_engine.seq2seq.model import Model, load
    from fasttext_engine.seq2seq.options import Options
    from fasttext_engine.seq2seq.training import Run, train

__all__ = ["Model", "Options", "Run", "load", "train"]
_MODULES = {
    "Model": "model",
    "load": "model",
    "Options": "options",
    "Run": "training",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
