"""The functions of fastText's Python package, and `train`."""

import os
from collections.abc import Iterable
from typing import Any

from fasttext_engine.api.arguments import (
    SUPERVISED_ORDER,
    UNSUPERVISED_ORDER,
    Data,
    name_arguments,
    opening_files,
    read,
    warn,
)
from fasttext_engine.api.model import Model
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.runs.monitor import Callback, Monitor
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.labels import PREFIX
from fasttext_engine.text.source import Source
from fasttext_engine.text.tokens import EOS, split
from fasttext_engine.workflows.autotune import Goal, autotune
from fasttext_engine.workflows.training import TrainingRun


def load_model(path: PathLike) -> Model:
    """Open a .bin, .ftz or .ftx. It is mapped, so only the rows that are used take memory."""
    return Model(path)


def tokenize(text: str) -> list[str]:
    """Split as training does. Each newline gives </s>."""
    lines = [[*map(decode, split(line)), EOS] for line in encode(text).split(b"\n")]
    return [token for line in lines for token in line][:-1]


def train(
    data: PathLike | Source | Iterable[str],
    labels: Iterable[Any] | None = None,
    *,
    valid: Data | None = None,
    resume: Model | PathLike | None = None,
    callback: Callback | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    **settings: Any,
) -> Model:
    """Train a classifier with settings chosen from the data, but for those that are given.

    `data` is a file, or texts beside their `labels`. `valid` is a file or (texts, labels).
    `callback` gets a `Progress` a hundred times or more, and stops the run by returning False.
    """
    changes = name_arguments(("verbose",), (), settings)
    is_file = isinstance(data, str | os.PathLike | Source)
    if is_file != (labels is None):
        raise InputError("Give either a file, or a list of texts and a list of their labels.")
    columns = {"text_column": text_column, "label_column": label_column}
    return _train(
        data if is_file else (data, labels), changes, valid, resume, callback, True, columns
    )


def train_supervised(
    input: Data,
    *args: Any,
    valid: Data | None = None,
    resume: Model | PathLike | None = None,
    callback: Callback | None = None,
    **settings: Any,
) -> Model:
    """Train a classifier with fastText's arguments and defaults, autotune's included."""
    changes = name_arguments(SUPERVISED_ORDER, args, settings) | {"model": "supervised"}
    goal: dict[str, Any] = {
        k.removeprefix("autotune_"): changes.pop(k) for k in SUPERVISED_ORDER[-5:] if k in changes
    }
    if not (validation := goal.pop("validation_file", None)):
        return _train(input, changes, valid, resume, callback, False, {})
    if resume is not None:
        raise InputError("Autotune cannot resume a model.")
    corpora = (read(data, changes.get("label", PREFIX)) for data in (input, validation))
    tuned = autotune(next(corpora), next(corpora), Goal(**goal), changes, Monitor(callback))
    warn(tuned.notices)
    return Model(tuned.model)


def train_unsupervised(
    input: PathLike | Source,
    *args: Any,
    resume: Model | PathLike | None = None,
    callback: Callback | None = None,
    **settings: Any,
) -> Model:
    """Train word vectors: `model` is "skipgram", the default, or "cbow"."""
    changes = name_arguments(UNSUPERVISED_ORDER, args, settings)
    if resume is None:
        changes.setdefault("model", "skipgram")
    return _train(input, changes, None, resume, callback, False, {})


def _train(
    data: Any,
    changes: dict[str, Any],
    valid: Data | None,
    resume: Model | PathLike | None,
    callback: Callback | None,
    automatic: bool,
    columns: dict[str, str | None],
) -> Model:
    if resume is not None and not isinstance(resume, Model):
        resume = load_model(resume)
    parent = None if resume is None else resume.core
    usual = Settings() if parent is None else parent.settings
    prefix = changes.get("label", usual.label)
    labelled = changes.get("model", usual.model) == "supervised"
    corpus = read(data, prefix, labelled, **columns)
    held_out = None if valid is None else read(valid, prefix, True, **columns)
    with opening_files():
        run = TrainingRun(corpus, changes, valid=held_out, automatic=automatic, resume=parent)
        outcome = run.train(Monitor(callback))
    warn([*run.notices, *outcome.notices])
    assert run.model is not None
    return Model(run.model, run.recipe, outcome)
