"""Opening whatever a beam can search: a seq2seq .ftx, `hf:NAME` or `hf:FOLDER`."""

import os
from importlib.util import find_spec

from fasttext_engine.errors import InputError, MissingExtraError
from fasttext_engine.search.scorer import Scorer
from fasttext_engine.storage.atomic import PathLike

HF_PREFIX = "hf:"


def open_scorer(model: PathLike) -> Scorer:
    name = os.fspath(model)
    if not name.startswith(HF_PREFIX):
        from fasttext_engine.seq2seq.model import load

        return load(name).scorer()
    if name == HF_PREFIX:
        raise InputError("Name a model or a folder after hf:, as in hf:google-t5/t5-small.")
    if not (find_spec("transformers") and find_spec("torch")):
        raise MissingExtraError("hf")
    from fasttext_engine.hf.loading import load_scorer

    return load_scorer(name.removeprefix(HF_PREFIX))
