"""Finding the centroids and codes of a matrix."""

import numpy as np

from fasttext_engine.compute.arrays import Bytes, Floats, Ints
from fasttext_engine.compute.threads import map_in_order
from fasttext_engine.fasttext.quantization import kmeans
from fasttext_engine.fasttext.quantization.quantized import QuantizedMatrix
from fasttext_engine.runs.monitor import Monitor, Progress

ROWS_AT_ONCE = 1 << 14


def row_norms(matrix: Floats) -> Floats:
    chunks = (matrix[at : at + ROWS_AT_ONCE] for at in range(0, len(matrix), ROWS_AT_ONCE))
    return np.sqrt(np.concatenate([np.einsum("rd,rd->r", chunk, chunk) for chunk in chunks]))


def quantize_matrix(
    matrix: Floats, width: int, qnorm: bool, threads: int, monitor: Monitor
) -> QuantizedMatrix:
    """Rows of zeros, which are most of a large model's, keep code 0 and cost no work."""
    norms = row_norms(matrix)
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
    return QuantizedMatrix.of(
        codes=np.stack(codes).T.copy(),
        centroids=np.concatenate(centroids),
        slice_width=width,
        norm_codes=norm_codes,
        norms=norm_centroids,
    )
