"""The functions of fastText's Python package, with `train` and `audit`."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from fasttext_engine.api.arguments import (
    AUTOTUNE_ORDER,
    SUPERVISED_ORDER,
    UNSUPERVISED_ORDER,
    name_arguments,
    require_top,
    warn,
)
from fasttext_engine.api.data import (
    Data,
    Source,
    TextsAndLabels,
    read,
    source_of,
    take_options,
    tell,
    with_options,
)
from fasttext_engine.api.model import Model
from fasttext_engine.errors import InputError
from fasttext_engine.runs.monitor import Callback, Monitor
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.labels import PREFIX

if TYPE_CHECKING:
    from fasttext_engine.workflows.audit import Audit


def load_model(path: PathLike) -> Model:
    """Open a .bin, .ftz or .ftx. What is done to the file afterwards leaves it alone."""
    return Model(path)


def train(
    data: PathLike | Source | Iterable[str],
    labels: Iterable[Any] | None = None,
    *,
    valid: Data | None = None,
    unlabelled: PathLike | Source | Iterable[str] | None = None,
    resume: Model | PathLike | None = None,
    callback: Callback | None = None,
    precision: float | None = None,
    **settings: Any,
) -> Model:
    """Train a classifier with settings chosen from the data, but for those that are given.

    `data` is a file, a folder, a list of them or a DataFrame; or else texts beside their `labels`.
    `valid` is any of those, or (texts, labels). Keywords such as `text_column` say how to read.
    With `teacher="hf:NAME"` it also learns from texts whose label is None, and from `unlabelled`.
    `callback` gets a `Progress` a hundred times or more, and stops the run by returning False.
    With a `precision`, `model.outcome.threshold` is the lowest threshold that is sure to give it.
    """
    reading = take_options(settings)
    changes = name_arguments(("verbose",), (), settings)
    is_file = isinstance(data, str | os.PathLike | Source)
    if (labels is None and source_of(data) is None) or (labels is not None and is_file):
        raise InputError("Give either a file, or a list of texts and a list of their labels.")
    data_set = with_options(data if labels is None else (data, labels), reading)
    valid = with_options(valid, reading)
    extra: Any = unlabelled
    if extra is not None and source_of(extra) is None:
        extra = TextsAndLabels(extra, None)
    return run_training(
        data_set,
        changes,
        callback,
        unlabelled=with_options(extra, reading),
        valid=valid,
        resume=resume,
        precision=precision,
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
    reading = take_options(settings)
    input, valid = with_options(input, reading), with_options(valid, reading)
    changes = name_arguments(SUPERVISED_ORDER, args, settings) | {"model": "supervised"}
    goal = {
        name.removeprefix("autotune_"): changes.pop(name)
        for name in AUTOTUNE_ORDER
        if name in changes
    }
    validation = goal.pop("validation_file", None)
    if not validation:
        return run_training(input, changes, callback, automatic=False, valid=valid, resume=resume)
    from fasttext_engine.api.training import tune

    validation = with_options(validation, reading)
    tuned = tune(input, validation, changes, resume=resume, monitor=Monitor(callback), **goal)
    warn(tuned.notices)
    return tuned.model


def train_unsupervised(
    input: PathLike | Source,
    *args: Any,
    resume: Model | PathLike | None = None,
    callback: Callback | None = None,
    **settings: Any,
) -> Model:
    """Train word vectors: `model` is "skipgram", the default, or "cbow"."""
    input = with_options(input, take_options(settings))
    changes = name_arguments(UNSUPERVISED_ORDER, args, settings)
    if resume is None:
        changes.setdefault("model", "skipgram")
    return run_training(input, changes, callback, automatic=False, resume=resume)


def run_training(
    data: Any, changes: dict[str, Any], callback: Callback | None, **options: Any
) -> Model:
    """Train with `Training`'s options, and give its notices as warnings."""
    from fasttext_engine.api.training import Training

    training = Training(data, changes, **options)
    trained = training.run(Monitor(callback))
    warn([*training.plan.notices, *trained.outcome.notices])
    return trained.model


def audit(
    data: Data,
    test: Data | None = None,
    *,
    label: str = PREFIX,
    top: int | None = None,
    monitor: Monitor | None = None,
    **reading: Any,
) -> "Audit":
    """Find suspect labels, duplicates and other faults in labelled data, and leaks into `test`.

    `label` is the prefix. `top` limits each list of examples; the counts cover everything.
    """
    from fasttext_engine.text.label_checks import checked_labels
    from fasttext_engine.text.label_spellings import spelled_as
    from fasttext_engine.workflows.audit import audit as audit_corpus

    require_top(top)
    corpus = as_typed = read(with_options(data, reading), label, monitor=monitor)
    if not corpus.origin.is_fasttext_format:
        corpus = checked_labels(corpus, label)  # as training does
    test_corpus = None
    if test is not None:
        test, columns = with_options(test, reading), corpus.origin.text_columns
        test_corpus = read(test, label, monitor=monitor, text_columns=columns)
        test_corpus = spelled_as(test_corpus, label, corpus.label_counts(label), as_fasttext=True)
        tell(test, test_corpus.origin.all_notices())
    return audit_corpus(
        corpus, test_corpus, as_typed=as_typed, prefix=label, most=top, monitor=monitor
    )
