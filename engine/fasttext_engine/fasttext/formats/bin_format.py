"""fastText's own container, .bin or .ftz. The layout is described in docs/formats.md."""

import re
import struct
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from fasttext_engine.compute.arrays import Bytes, Floats, Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.errors import InputError, ModelFileError
from fasttext_engine.fasttext.facts import Facts
from fasttext_engine.fasttext.formats.trailer import read_trailer, trailer_bytes
from fasttext_engine.fasttext.model import FastTextModel, Matrix
from fasttext_engine.fasttext.quantization.quantized import CENTROIDS, QuantizedMatrix
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.storage.kinds import BIN_MAGIC
from fasttext_engine.storage.mapped import Cursor
from fasttext_engine.text.dictionary import Dictionary
from fasttext_engine.text.encoding import decode
from fasttext_engine.text.features import PRUNED
from fasttext_engine.text.labels import PREFIX
from fasttext_engine.text.token_table import TokenTable, spans

VERSION = 12
HEADER = "<12id"
HEADER_FIELDS = (
    *("dim", "ws", "epoch", "min_count", "neg", "word_ngrams", "loss", "model", "bucket"),
    *("minn", "maxn", "lr_update_rate", "t"),
)
CODES = {"loss": ("hs", "ns", "softmax", "ova"), "model": ("cbow", "skipgram", "supervised")}
ENTRY_TAIL = np.dtype([("end", "u1"), ("count", "<i8"), ("is_label", "u1")])  # after the text
TAIL_SIZE = ENTRY_TAIL.itemsize
UNPRUNED = -1
# floret has fastText's magic and version, but two more header fields: its mode and hash count.
FLORET_START = struct.Struct("<52x2i12x3i")


def read_bin(cursor: Cursor) -> FastTextModel:
    _, version = cursor.unpack("<ii", "header")
    if version not in (11, VERSION):
        raise ModelFileError(f"{cursor.name} has format version {version}; 11 and 12 can be read.")
    header = dict(zip(HEADER_FIELDS, cursor.unpack(HEADER, "header"), strict=True))
    dictionary, n_pairs = _read_dictionary(cursor)
    settings = _settings(cursor, header | {"label": _infer_prefix(dictionary)}, version)
    pairs = cursor.array("<i4", (max(n_pairs, 0), 2), "list of kept buckets")
    pruned, (is_quantized,) = n_pairs != UNPRUNED, cursor.unpack("<?", "input matrix")
    n_rows = dictionary.n_words + (n_pairs if pruned else settings.bucket)
    matrix = _read_matrix(cursor, is_quantized, (n_rows, settings.dim), "input matrix")
    n_targets = dictionary.n_labels if settings.supervised else dictionary.n_words
    both_quantized = cursor.unpack("<?", "output matrix")[0] and is_quantized
    output = _read_matrix(cursor, both_quantized, (n_targets, settings.dim), "output matrix")
    if n_targets == 0:
        cursor.fail("it has nothing to predict")
    if pruned and not is_quantized:
        cursor.fail("it is pruned but dense")
    bucket_rows = _bucket_rows(cursor, pairs, settings.bucket if pruned else 0, dictionary.n_words)
    facts = Facts.from_json(read_trailer(cursor))
    prefix = (facts.settings or {}).get("label")
    if prefix not in (None, settings.label):
        with suppress(InputError):  # an impossible prefix leaves the inferred one
            settings = replace(settings, label=prefix)
    return FastTextModel(settings, dictionary, matrix, output, bucket_rows, pruned, facts=facts)


def _settings(cursor: Cursor, values: dict, version: int) -> Settings:
    for name, names in CODES.items():
        if not 1 <= values[name] <= len(names):
            cursor.fail(f"its header names an unknown {name}")
        values[name] = names[values[name] - 1]
    if version == 11 and values["model"] == "supervised":
        values["maxn"] = 0  # classifiers had no character n-grams then, whatever the header says
    vectors_lack_buckets = values["bucket"] == 0 and values["model"] != "supervised"
    if values["minn"] > values["maxn"] or vectors_lack_buckets:
        values["maxn"] = 0  # gensim's two ways to turn character n-grams off
    try:
        return Settings(**values)
    except InputError as error:
        cursor.fail(f"in its header, {str(error).rstrip('.')}")


def _infer_prefix(dictionary: Dictionary) -> str:
    """fastText does not store the label prefix, so take the mark that all labels start with."""
    labels = dictionary.table.tokens(dictionary.n_words)
    first, last = min(labels, default=b""), max(labels, default=b"")
    size = next((n for n, byte in enumerate(first) if byte != last[n]), len(first))
    common = decode(first[:size], "ignore")
    mark = re.match(r"([\W_]+)[^\W_]+\1|[\W_]+|[^\W_]+[\W_]+", common)
    if common.startswith(PREFIX) or not mark or mark[0].split() != [mark[0]]:
        return PREFIX
    return mark[0]


def _read_dictionary(cursor: Cursor) -> tuple[Dictionary, int]:
    size, n_words, n_labels, n_tokens, n_pairs = cursor.unpack("<3i2q", "dictionary")
    if min(n_words, n_labels) < 0 or size != n_words + n_labels or n_pairs < UNPRUNED:
        _refuse_floret(cursor)
        cursor.fail("the sizes in its dictionary do not add up")
    start = cursor.skip(size * TAIL_SIZE, "dictionary")  # the least that the entries can take
    data, offsets = np.frombuffer(cursor.data, np.uint8)[start:], np.zeros(size + 1, np.int64)
    cursor.skip(_find_entries(data, offsets), "dictionary")
    text, tails = np.empty(offsets[-1], np.uint8), np.empty(size, ENTRY_TAIL)
    _split_entries(data, offsets, text, tails.view(np.uint8))
    counts = tails["count"].astype(np.int64)
    if (tails["is_label"] != (np.arange(size) >= n_words)).any():
        cursor.fail("its dictionary mixes words and labels")
    if not Dictionary.plausible(counts):
        cursor.fail("its dictionary has an impossible count")
    return Dictionary(TokenTable.build(text.tobytes(), offsets), counts, n_words, n_tokens), n_pairs


def _refuse_floret(cursor: Cursor) -> None:
    mode, hashes, size, n_words, n_labels = FLORET_START.unpack_from(cursor.data)
    if mode in (1, 2) and 1 <= hashes <= 4 and size == n_words + n_labels:
        raise ModelFileError(
            f"{cursor.name} was written by floret, whose format is not fastText's. "
            "Open it with floret, or give its .vec to -pretrainedVectors."
        )


@kernel
def _find_entries(data: Bytes, offsets: Ints) -> int:
    """Return the bytes of text in all entries; more than there are, if the data ends early."""
    at = 0
    for entry in range(len(offsets) - 1):
        while at < len(data) and data[at] != 0:
            at += 1
        offsets[entry + 1] = at - entry * TAIL_SIZE
        at += TAIL_SIZE
    return offsets[len(offsets) - 1]


@kernel
def _split_entries(data: Bytes, offsets: Ints, text: Bytes, tails: Bytes) -> None:
    for entry in range(len(offsets) - 1):
        at, shift = offsets[entry], entry * TAIL_SIZE
        while at < offsets[entry + 1]:
            text[at] = data[at + shift]
            at += 1
        for n in range(TAIL_SIZE):
            tails[shift + n] = data[at + shift + n]


def _bucket_rows(cursor: Cursor, pairs: Ints, buckets: int, n_words: int) -> Ints:
    if ((pairs < 0) | (pairs >= (buckets, len(pairs)))).any():
        cursor.fail("its list of kept buckets points outside the matrix")
    rows = np.full(buckets, PRUNED, np.int32)
    rows[pairs[:, 0]] = n_words + pairs[:, 1]
    return rows


def _read_matrix(cursor: Cursor, quantized: bool, shape: tuple[int, int], section: str) -> Matrix:
    has_norms = quantized and cursor.unpack("<?", section)[0]
    if (found := cursor.unpack("<2q", section)) != shape or shape[0] >= 2**31:
        cursor.fail(f"its {section} has shape {found}, not {shape}")
    if not quantized:
        return cursor.array("<f4", shape, section)
    codes = cursor.array(np.uint8, cursor.unpack("<i", section), section)
    centroids, pieces, width = _read_centroids(cursor, shape[1], section)
    if len(codes) != shape[0] * pieces:
        cursor.fail(f"its {section} has the wrong number of codes")
    norm_codes = cursor.array(np.uint8, (shape[0] if has_norms else 0,), section)
    norms = _read_centroids(cursor, 1, section)[0] if has_norms else centroids[:0]
    return QuantizedMatrix.of(codes.reshape(shape[0], pieces), centroids, width, norm_codes, norms)


def _quantizer_sizes(dim: int, width: int) -> tuple[int, int, int, int]:
    return dim, -(-dim // width), width, dim % width or width


def _read_centroids(cursor: Cursor, dim: int, section: str) -> tuple[Floats, int, int]:
    sizes = cursor.unpack("<4i", section)
    if sizes[2] < 1 or sizes != _quantizer_sizes(dim, sizes[2]):
        cursor.fail(f"the quantiser of its {section} does not fit")
    return cursor.array("<f4", (CENTROIDS * dim,), section), sizes[1], sizes[2]


def write_bin(file: BinaryIO, model: FastTextModel) -> None:
    model = model.as_in_file() if model.is_quantized else model  # dense rows are streamed
    settings, dictionary = model.settings, model.dictionary
    header = {name: getattr(settings, name) for name in HEADER_FIELDS}
    header |= {name: names.index(header[name]) + 1 for name, names in CODES.items()}
    file.write(BIN_MAGIC + struct.pack("<i", VERSION) + struct.pack(HEADER, *header.values()))
    kept = np.flatnonzero(model.bucket_rows >= 0) if model.pruned else np.zeros(0, np.int64)
    sizes = dictionary.table.size, dictionary.n_words, dictionary.n_labels, dictionary.n_tokens
    file.write(struct.pack("<3i2q", *sizes, len(kept) if model.pruned else UNPRUNED))
    file.write(_entries(dictionary))
    pairs = np.stack([kept, model.bucket_rows[kept] - dictionary.n_words], 1)
    file.write(pairs.astype("<i4").tobytes())
    _write_matrix(file, model.input, (model.n_file_rows, settings.dim), model.file_chunks())
    shape = model.output.shape[0], settings.dim
    _write_matrix(file, model.output, shape, [model.output_vectors()])
    facts = model.facts.to_json(model.known_settings)
    if facts and settings.supervised:  # gensim refuses word vectors that have bytes after them
        file.write(trailer_bytes(facts))


def _entries(dictionary: Dictionary) -> bytes:
    table = dictionary.table
    tails = np.zeros(table.size, ENTRY_TAIL)
    tails["count"], tails["is_label"][dictionary.n_words :] = dictionary.counts, 1
    entries = np.empty(len(table.text) + tails.nbytes, np.uint8)
    is_tail = np.zeros(len(entries), bool)
    tail_starts = table.offsets[1:] + TAIL_SIZE * np.arange(table.size)
    is_tail[spans(tail_starts, np.full(table.size, TAIL_SIZE))] = True
    entries[is_tail], entries[~is_tail] = tails.view(np.uint8), np.frombuffer(table.text, np.uint8)
    return entries.tobytes()


def _write_matrix(
    file: BinaryIO, matrix: Matrix, shape: tuple[int, int], chunks: Iterable[Floats]
) -> None:
    if not isinstance(matrix, QuantizedMatrix):
        file.write(struct.pack("<?2q", False, *shape))
        for chunk in chunks:
            file.write(np.ascontiguousarray(chunk, "<f4").data)
        return
    if matrix.codes.size >= 2**31:
        raise InputError("A .ftz holds at most 2 GB of codes. Use a cutoff or a larger dsub.")
    file.write(struct.pack("<??2qi", True, len(matrix.norms) > 0, *shape, matrix.codes.size))
    file.write(matrix.codes.tobytes())
    file.write(struct.pack("<4i", *_quantizer_sizes(shape[1], matrix.slice_width)))
    file.write(matrix.centroids.tobytes())
    if len(matrix.norms):
        file.write(matrix.norm_codes.tobytes() + struct.pack("<4i", *_quantizer_sizes(1, 1)))
        file.write(matrix.norms.tobytes())
