"""An encoder-decoder with attention. Its names load on first use, as they bring in numba."""

from typing import TYPE_CHECKING

from fasttext_engine.compute.lazy import lazy_names

if TYPE_CHECKING:
    from fasttext_engine.seq2seq.model import Seq2SeqModel, load
    from fasttext_engine.seq2seq.options import Options
    from fasttext_engine.seq2seq.training import Run, train

__all__ = ["Options", "Run", "Seq2SeqModel", "load", "train"]
__getattr__ = lazy_names(
    __name__,
    {
        "Seq2SeqModel": "model",
        "load": "model",
        "Options": "options",
        "Run": "training",
        "train": "training",
    },
)
