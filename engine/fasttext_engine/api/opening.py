"""Telling what a file is, and opening a model of any kind. Importing this does not load NumPy."""

import os
from typing import TYPE_CHECKING, Any

from fasttext_engine.storage.kinds import MODEL
from fasttext_engine.text.sniffing import Kind, Option, Sniffed, question_of, sniff
from fasttext_engine.text.source import Source, is_model
from fasttext_engine.text.unlabelled import has_labels_for, is_small, require_texts
from fasttext_engine.workflows import decoders

if TYPE_CHECKING:
    from fasttext_engine.api.model import Model
    from fasttext_engine.search.scorer import Scorer
    from fasttext_engine.seq2seq.model import Seq2SeqModel

# For the app's questions.
__all__ = [
    "Kind",
    "Option",
    "Sniffed",
    "has_labels_for",
    "is_small",
    "question_of",
    "require_texts",
    "sniff",
]


def names_model(source: Source) -> bool:
    """Tell a model, whether a file or hf:NAME, from a data file."""
    return source.name.startswith(decoders.HF_PREFIX) or is_model(source)


def names_decoder(name: str) -> bool:
    """Whether it is hf:NAME, or the path of a seq2seq model. A pipe is left unread."""
    if name.startswith(decoders.HF_PREFIX):
        return True
    if not (os.path.isfile(name) and MODEL.matches(name)):
        return False
    from fasttext_engine.storage.model_files import SEQ2SEQ, open_model_file

    return open_model_file(name).kind == SEQ2SEQ


def open_model(name: str, **prompting: Any) -> "Model | Seq2SeqModel | Scorer":
    """A model from Hugging Face can only be searched, so it comes as a `Scorer`."""
    from fasttext_engine.storage.model_files import SEQ2SEQ, open_model_file

    if prompting or name.startswith(decoders.HF_PREFIX):
        return decoders.open_scorer(name, **prompting)
    if open_model_file(name).kind == SEQ2SEQ:
        from fasttext_engine.seq2seq.model import load

        return load(name)
    from fasttext_engine.api.model import Model

    return Model(name)
