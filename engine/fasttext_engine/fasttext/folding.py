"""Folding a classifier's head into its input table. L = labels, W = the folded width.

A row affects the answer only through its products with the output rows, and a mean of rows has the
mean of those products. So a table of the products gives the same probabilities, with W = L or less.
"""

import math
from dataclasses import replace

import numpy as np

from fasttext_engine.compute.arrays import LANES, aligned_zeros, padded
from fasttext_engine.compute.matrix import product
from fasttext_engine.compute.threads import map_in_order
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.quantization.quantized import QuantizedMatrix

FLOATS_AT_ONCE = 1 << 19
CACHE_BYTES = 32 << 20  # a table of narrow rows that is this small is quick already
SMALL_TABLE = 100 << 20  # bytes; a larger one must be at most a quarter of the model's own
# Reading or writing this many floats to fold takes about the time that is saved on a byte of text.
FLOATS_READ, FLOATS_WRITTEN = 32, 1
LEAST_BYTES = 1 << 20
LEAST_SAVING = 0.1  # of the file's size, for `shrink`


def folded_width(model: FastTextModel) -> int:
    """Softmax needs only the differences from one label, and a tree has L - 1 decisions."""
    n_labels = model.dictionary.n_labels
    return max(n_labels - 1, 1) if model.settings.loss in ("softmax", "hs") else n_labels


def _stored_width(width: int) -> int:
    """Pad the rows so that none takes more cache lines than it needs."""
    return padded(width) if width > LANES else 1 << (width - 1).bit_length()


def bytes_to_repay(model: FastTextModel) -> float:
    """Return how much text must be predicted for folding to save time; infinity if it cannot."""
    settings, matrix, width = model.settings, model.input, _stored_width(folded_width(model))
    # Self-attention compares the rows with each other, so it needs them whole.
    if not settings.supervised or settings.pooling == "self-attention" or 2 * width > settings.dim:
        return math.inf
    held = matrix.codes if isinstance(matrix, QuantizedMatrix) else matrix
    is_quick_already = settings.dim <= LANES and held.nbytes <= CACHE_BYTES
    if is_quick_already or 4 * width * len(held) > max(held.nbytes // 4, SMALL_TABLE):
        return math.inf
    return max(len(held) * (settings.dim / FLOATS_READ + width / FLOATS_WRITTEN), LEAST_BYTES)


def fold(model: FastTextModel, threads: int = 0) -> FastTextModel:
    """Return a dense model of width W with the same probabilities, but other word vectors."""
    width, output = folded_width(model), model.output_vectors()
    if model.settings.loss == "softmax":
        output = output - output[-1]
    directions, matrix = np.ascontiguousarray(output[:width].T), model.input
    table = aligned_zeros((matrix.shape[0], _stored_width(width)))
    step = max(FLOATS_AT_ONCE // model.settings.dim, 1)

    def fold_rows(start: int) -> None:
        stop = min(start + step, len(table))
        if isinstance(matrix, QuantizedMatrix):
            rows = matrix.decode(np.arange(start, stop))
        else:
            rows = matrix[start:stop]
        table[start:stop, :width] = product(rows[:, : len(directions)], directions)

    map_in_order(fold_rows, range(0, len(table), step), threads)
    scores = model.scores.copy()
    model.require_intact()
    return replace(
        model,
        settings=replace(model.settings, dim=width),
        input=table,
        output=np.eye(len(output), width, dtype=np.float32),
        scores=scores,
        lease=None,
    )


def shrink(model: FastTextModel) -> FastTextModel:
    """Fold a model in order to save it, or say why that would gain nothing."""
    model.require_classifier()
    if model.settings.pooling == "self-attention":
        raise InputError("Self-attention needs whole rows, so this model cannot be made narrower.")
    width, size = folded_width(model), model.file_size()
    narrow = replace(model.settings, dim=min(width, model.settings.dim))
    no_rows = np.broadcast_to(np.float32(0), (model.input.shape[0], 1))
    new_size = replace(model, settings=narrow, input=no_rows).file_size()
    if width >= model.settings.dim or new_size > (1 - LEAST_SAVING) * size:
        other_way = "It is quantized already." if model.is_quantized else "Try `quantize`."
        raise InputError(
            f"There is nothing to gain: this model has a width of {model.settings.dim:,}, and its "
            f"labels need {width:,}. That would save less than a tenth of the file. {other_way}"
        )
    if model.pruned:
        raise InputError(
            "This model was quantized with a cutoff, which a .bin cannot hold. "
            "Shrink the .bin that it came from."
        )
    return fold(model)
