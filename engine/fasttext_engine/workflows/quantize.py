"""The whole of `quantize`: prune, retrain and code."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.formats.files import write_model
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.pruning import prune
from fasttext_engine.fasttext.quantization.quantized import CENTROIDS
from fasttext_engine.fasttext.quantization.quantizing import quantize_matrix
from fasttext_engine.fasttext.settings import INT32_MAX
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.runs.settings import check_settings, setting
from fasttext_engine.text.corpus import Corpus

OUTPUT_SLICE = 2


@dataclass(frozen=True, slots=True)
class QuantizeOptions:
    cutoff: int = setting(0, "input rows to keep; 0 for all", (0, 2**63 - 1))
    dsub: int = setting(2, "floats that each byte stands for", (1, INT32_MAX))
    qnorm: bool = setting(False, "code each row's length apart")
    qout: bool = setting(False, "quantize the output matrix too")

    def __post_init__(self) -> None:
        check_settings(self)


def quantize_classifier(
    model: FastTextModel,
    how: QuantizeOptions,
    retrain_on: Corpus | None = None,
    changes: Mapping[str, Any] | None = None,
    monitor: Monitor | None = None,
) -> FastTextModel:
    """Return a quantized copy. After a cutoff it learns `retrain_on` again, with `changes`."""
    model.require_classifier()
    if model.is_quantized:
        raise InputError("This model is already quantized.")
    monitor, settings = monitor or Monitor(), model.settings.with_changes(**changes or {})
    if 0 < how.cutoff < model.n_file_rows:
        model = prune(model, how.cutoff)
        if retrain_on is not None:
            trainer = Trainer(retrain_on, settings, resume=model)
            trainer.run(monitor, stage="retraining")
            model = replace(trainer.model, facts=replace(model.facts, settings=None))
    return _quantize_matrices(model, how.dsub, how.qnorm, how.qout, settings.thread, monitor)


def _quantize_matrices(
    model: FastTextModel, dsub: int, qnorm: bool, qout: bool, threads: int, monitor: Monitor
) -> FastTextModel:
    dim = model.settings.dim
    matrix = quantize_matrix(
        np.asarray(model.input)[:, :dim], min(dsub, dim), qnorm, threads, monitor
    )
    output = model.output
    if qout:
        output = quantize_matrix(model.output_vectors(), OUTPUT_SLICE, qnorm, threads, Monitor())
    return replace(model, input=matrix, output=output)


def quantize_to_fit(
    model: FastTextModel, size: int, dsub: int, corpus: Corpus, monitor: Monitor
) -> FastTextModel | None:
    """Return a quantized copy whose file has at most `size` bytes, or None if none can."""
    dim, n_labels = model.settings.dim, model.dictionary.n_labels
    how = QuantizeOptions(dsub=dsub, qnorm=True, qout=n_labels >= CENTROIDS)
    tables = 4 * CENTROIDS * (dim + 1)
    output = tables + n_labels * (dim // 2 + 2) if how.qout else 4 * n_labels * dim
    labels = sum(len(label) + 10 for label in model.dictionary.labels)
    a_row = -(-dim // dsub) + 1 + (10 if model.settings.has_ngrams else 18)
    cutoff = (size - tables - output - labels - 200) // a_row
    while cutoff >= 16:
        small = quantize_classifier(model, replace(how, cutoff=cutoff), corpus, monitor=monitor)
        write_model(file := io.BytesIO(), small)
        if file.tell() <= size:
            return small
        cutoff = min(cutoff, model.n_file_rows) - (file.tell() - size) // (a_row - 9) - 1
    return None
