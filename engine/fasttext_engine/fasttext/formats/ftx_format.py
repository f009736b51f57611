"""A fastText-style model in a .ftx, which holds all that a .bin cannot. See docs/formats.md."""

from dataclasses import asdict
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.facts import MACHINE_SETTINGS, Facts
from fasttext_engine.fasttext.model import FastTextModel, Matrix
from fasttext_engine.fasttext.quantization.quantized import CENTROIDS, QuantizedMatrix
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.storage.ftx import Archive, write_ftx
from fasttext_engine.storage.model_files import FASTTEXT
from fasttext_engine.text.dictionary import Dictionary
from fasttext_engine.text.features import PRUNED
from fasttext_engine.text.token_table import TokenTable

# Version 1 of the format has no `rivals` among its settings, so only `facts` holds that.
UNSAVED_SETTINGS = (*MACHINE_SETTINGS, "rivals")


def write_model_ftx(file: BinaryIO, model: FastTextModel) -> None:
    dictionary = model.dictionary
    settings = {k: v for k, v in asdict(model.settings).items() if k not in UNSAVED_SETTINGS}
    meta: dict[str, Any] = {"settings": settings, "pruned": model.pruned}
    meta |= {"n_words": dictionary.n_words, "n_tokens": dictionary.n_tokens}
    meta["facts"] = model.facts.to_json(model.known_settings)
    arrays: dict[str, NDArray[Any]] = {
        "entries": np.frombuffer(dictionary.table.text, np.uint8),
        "offsets": dictionary.table.offsets,
        "counts": dictionary.counts,
        "bucket_rows": model.bucket_rows,
        "scores": model.scores,
    }
    for name, matrix in (("input", model.input), ("output", model.output)):
        if isinstance(matrix, QuantizedMatrix):
            arrays |= {
                f"{name}_{part}": np.asarray(value) for part, value in matrix._asdict().items()
            }
        else:
            arrays[name] = matrix[:, : model.settings.dim]
    write_ftx(file, FASTTEXT, meta, arrays)


def read_model_ftx(archive: Archive) -> FastTextModel:
    source, meta = archive.source, archive.meta
    try:
        settings = Settings(**meta["settings"])
        n_words, n_tokens = int(meta["n_words"]), int(meta["n_tokens"])
        pruned = bool(meta["pruned"])
    except (InputError, KeyError, TypeError, ValueError, OverflowError):
        source.fail("its settings are incomplete or impossible")
    dictionary = _read_dictionary(archive, n_words, n_tokens)
    n_targets = dictionary.n_labels if settings.supervised else n_words
    matrix = _read_matrix(archive, "input", None, settings.dim)
    output = _read_matrix(archive, "output", n_targets, settings.dim)
    n_rows, bucket_rows = matrix.shape[0], archive.array("bucket_rows", np.int32, (None,)).copy()
    if len(bucket_rows):
        lowest = PRUNED if pruned else 0
        fits = len(bucket_rows) == settings.bucket and bucket_rows.min() >= lowest
        fits = fits and n_rows >= max(n_words, int(bucket_rows.max()) + 1)
    else:
        fits = n_rows == n_words + settings.bucket
    if not fits or n_targets == 0 or n_rows >= 2**31:
        source.fail("its rows do not match its words and buckets")
    scores = archive.array("scores", np.float32, (0 if settings.pooling == "mean" else n_rows,))
    facts = Facts.from_json(meta.get("facts", {"settings": meta["settings"]}))
    return FastTextModel(settings, dictionary, matrix, output, bucket_rows, pruned, scores, facts)


def _read_dictionary(archive: Archive, n_words: int, n_tokens: int) -> Dictionary:
    text = archive.array("entries", np.uint8, (None,)).tobytes()
    counts = archive.array("counts", np.int64, (None,)).copy()
    offsets = archive.array("offsets", np.int64, (len(counts) + 1,)).copy()
    ordered = offsets[0] == 0 and offsets[-1] == len(text) and (offsets[1:] >= offsets[:-1]).all()
    if not ordered or not 0 <= n_words <= len(counts) or not 0 <= n_tokens < 2**63:
        archive.source.fail("the sizes in its dictionary do not add up")
    if not Dictionary.plausible(counts):
        archive.source.fail("its dictionary has an impossible count")
    return Dictionary(TokenTable.build(text, offsets), counts, n_words, n_tokens)


def _read_matrix(archive: Archive, name: str, n_rows: int | None, dim: int) -> Matrix:
    if name in archive.arrays:
        return archive.array(name, np.float32, (n_rows, dim))
    width = int(archive.array(f"{name}_slice_width", np.int64, ()))
    if not 1 <= width < 2**31:
        archive.source.fail(f"the quantiser of its {name} does not fit")
    codes = archive.array(f"{name}_codes", np.uint8, (n_rows, -(-dim // width)))
    centroids = archive.array(f"{name}_centroids", np.float32, (CENTROIDS * dim,))
    has_norms = len(archive.array(f"{name}_norms", np.float32, (None,))) > 0
    norms = archive.array(f"{name}_norms", np.float32, (CENTROIDS if has_norms else 0,))
    norm_codes = archive.array(f"{name}_norm_codes", np.uint8, (len(codes) if has_norms else 0,))
    return QuantizedMatrix.of(codes, centroids, width, norm_codes, norms)
