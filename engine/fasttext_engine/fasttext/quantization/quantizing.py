"""Making a model small: dropping its least useful rows, and storing the rest as codes."""

from dataclasses import replace

import numpy as np

from fasttext_engine.compute.arrays import Bytes, Floats, Ints
from fasttext_engine.compute.threads import map_in_order
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.quantization import kmeans
from fasttext_engine.fasttext.quantization.quantized import QuantizedMatrix
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.features import PRUNED
from fasttext_engine.text.tokens import EOS

OUTPUT_SLICE = 2
ROWS_AT_ONCE = 1 << 14


def _norms(matrix: Floats) -> Floats:
    chunks = (matrix[at : at + ROWS_AT_ONCE] for at in range(0, len(matrix), ROWS_AT_ONCE))
    return np.sqrt(np.concatenate([np.einsum("rd,rd->r", chunk, chunk) for chunk in chunks]))


def prune(model: FastTextModel, cutoff: int) -> FastTextModel:
    """Keep </s> and the longest input rows, `cutoff` in all. The result is still dense."""
    dictionary, n_words = model.dictionary, model.dictionary.n_words
    norms = _norms(np.asarray(model.input))[model.rows_from_file(np.arange(model.n_file_rows))]
    if (eos := dictionary.word_id(EOS)) >= 0:
        norms[eos] = np.inf
    kept = np.argpartition(-norms, cutoff - 1)[:cutoff]
    kept = kept[np.lexsort((kept, -norms[kept]))]
    words, ngrams = np.sort(kept[kept < n_words]), kept[kept >= n_words]
    entries = np.concatenate([words, np.arange(n_words, dictionary.table.size)])
    smaller = replace(
        dictionary,
        table=dictionary.table.select(entries),
        counts=dictionary.counts[entries],
        n_words=len(words),
    )
    bucket_rows = np.full(model.settings.bucket, PRUNED, np.int32)
    bucket_rows[ngrams - n_words] = np.arange(len(words), cutoff)
    rows = model.rows_from_file(np.concatenate([words, ngrams]))
    scores = model.scores[rows] if len(model.scores) else model.scores
    return FastTextModel(
        model.settings, smaller, model.vectors(rows), model.output, bucket_rows, True, scores
    )


def quantize_model(
    model: FastTextModel, dsub: int, qnorm: bool, qout: bool, threads: int, monitor: Monitor
) -> FastTextModel:
    dim = model.settings.dim
    matrix = _quantize(np.asarray(model.input)[:, :dim], min(dsub, dim), qnorm, threads, monitor)
    output = model.output
    if qout:
        output = _quantize(model.output_vectors(), OUTPUT_SLICE, qnorm, threads, Monitor())
    return replace(model, input=matrix, output=output)


def _quantize(
    matrix: Floats, width: int, qnorm: bool, threads: int, monitor: Monitor
) -> QuantizedMatrix:
    """Rows of zeros, which are most of a large model's, keep code 0 and cost no work."""
    norms = _norms(matrix)
    used: Ints = np.flatnonzero(norms)
    scales = 1 / norms[used, None] if qnorm else np.ones((len(used), 1), np.float32)
    starts, done = range(0, matrix.shape[1], width), []
    columns = np.empty((matrix.shape[1], len(used)), np.float32)
    for at in range(0, len(used), 1024):  # small blocks transpose in the cache
        columns[:, at : at + 1024] = (matrix[used[at : at + 1024]] * scales[at : at + 1024]).T

    def code(points: Floats, seed: int) -> tuple[Floats, Bytes]:
        centroids = kmeans.fit(points, np.random.default_rng(seed))
        codes = np.zeros(len(matrix), np.uint8)
        codes[used] = kmeans.assign(points, centroids)
        return centroids.ravel(), codes

    def code_slice(start: int) -> tuple[Floats, Bytes]:
        result = code(columns[start : start + width].T, start)
        done.append(start)
        monitor.report(Progress("quantizing", len(done) / len(starts)))
        return result

    centroids, codes = zip(*map_in_order(code_slice, starts, threads), strict=True)
    norm_centroids, norm_codes = code(norms[used, None], 0) if qnorm else (norms[:0], codes[0][:0])
    parts = np.stack(codes).T.copy(), np.concatenate(centroids), width, norm_codes, norm_centroids
    return QuantizedMatrix.of(*parts)
