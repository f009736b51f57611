"""The steps of `quantize`: pruning, retraining and product quantization."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fasttext_engine.analysis.buckets import Census
from fasttext_engine.analysis.data import spread
from fasttext_engine.compute.arrays import Floats
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.pruning import prune, row_lengths
from fasttext_engine.fasttext.quantization.quantized import CENTROIDS
from fasttext_engine.fasttext.quantization.quantizing import quantize_matrix
from fasttext_engine.fasttext.settings import INT32_MAX
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.runs.settings import check_settings, setting
from fasttext_engine.text.corpus import Corpus

OUTPUT_SLICE = 2
SHIPPING_BYTES = 5_000_000
HEADER_BYTES = 1500  # at most, with the trailer and </s>
ENTRY_BYTES = 10  # that a word or a label takes besides its text
BUCKET_BYTES = 8  # in the list of kept buckets
FEWEST_ROWS = 16
UNSEEN_COUNT = 0.1  # for a spelling that the data lacks
SAMPLE_TOKENS = 100_000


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
    monitor, settings = monitor or Monitor(), model.settings
    if model.known_settings.get("optimizer") == "scaled":  # plain SGD would undo its weighting
        settings = replace(settings, **model.known_settings)
    settings = settings.with_changes(**changes or {})
    if 0 < how.cutoff < model.n_file_rows:
        model = prune(model, how.cutoff, _importance(model, retrain_on))
        if retrain_on is not None:
            trainer = Trainer(retrain_on, settings, resume=model)
            trainer.run(monitor, stage="retraining")
            model = trainer.model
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
    """Return a quantized copy whose file has at most `size` bytes, or None if none can.

    It keeps the rows that add most to the lines of `corpus`, which the model learned from.
    """
    dim, dictionary = model.settings.dim, model.dictionary
    sample = list(corpus.blocks(spread(corpus, SAMPLE_TOKENS)))
    importance = _importance_in(model, corpus)
    order = np.argsort(-importance, kind="stable")[: np.count_nonzero(importance)]
    qout = dictionary.n_labels >= CENTROIDS
    tables = 4 * CENTROIDS * (dim + 1)
    if qout:
        output = tables + dictionary.n_labels * (dim // 2 + 2)
    else:
        output = 4 * dictionary.n_labels * dim
    entries = np.diff(dictionary.table.offsets) + ENTRY_BYTES
    room = size - tables - output - entries[dictionary.n_words :].sum() - HEADER_BYTES
    row_bytes = np.full(model.n_file_rows, BUCKET_BYTES)
    row_bytes[: dictionary.n_words] = entries[: dictionary.n_words]
    row_bytes += math.ceil(dim / dsub) + 1
    cutoff = int(np.searchsorted(np.cumsum(row_bytes[order]), room, "right"))
    if cutoff < min(FEWEST_ROWS, len(order)):
        return None
    pruned = prune(model, max(cutoff, 1), importance)
    small = _quantize_matrices(pruned, dsub, True, False, model.settings.thread, monitor)
    # The mean is now over fewer rows, so the logits are scaled back to their calibrated size.
    before, after = (np.abs(Predictor(each).embed(sample)).sum() for each in (model, small))
    output_rows = model.output_vectors() * np.float32(before / after if after else 1)
    if qout:
        coded = quantize_matrix(output_rows, OUTPUT_SLICE, True, model.settings.thread, Monitor())
        return replace(small, output=coded)
    return replace(small, output=output_rows)


def _importance(model: FastTextModel, corpus: Corpus | None) -> Floats:
    """fastText keeps the longest rows, but a tied model has many long ones that are seldom used."""
    dictionary = model.dictionary
    if corpus is not None and dictionary.n_seen_words < dictionary.n_words:
        return _importance_in(model, corpus)
    lengths = row_lengths(model)
    lengths[dictionary.n_seen_words : dictionary.n_words] *= UNSEEN_COUNT
    return lengths


def _importance_in(model: FastTextModel, corpus: Corpus) -> Floats:
    """Return each row's length times the root of about how often it occurs in the training data."""
    dictionary = model.dictionary
    census = Census(model, corpus)
    buckets, counts = census.most_used(census.load.ngrams)
    rows = np.zeros(model.n_file_rows, np.float32)
    rows[: dictionary.n_words], rows[dictionary.n_words + buckets] = dictionary.word_counts, counts
    return row_lengths(model) * np.sqrt(rows + UNSEEN_COUNT)


def quantize_for_shipping(model: FastTextModel, corpus: Corpus, monitor: Monitor) -> FastTextModel:
    """Return a copy of at most 5 MB, or a twentieth of the size if that is more."""
    size = max(SHIPPING_BYTES, model.file_size() // 20)
    small = quantize_to_fit(model, size, QuantizeOptions().dsub, corpus, monitor)
    return small or quantize_classifier(model, QuantizeOptions(qnorm=True), monitor=monitor)
