"""A model's parts. D = dim; a matrix in memory may be padded with zeros past it."""

import difflib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fasttext_engine.compute.arrays import Floats, Ints, aligned_zeros, read_only
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.facts import MACHINE_SETTINGS, RUN_SETTINGS, Facts
from fasttext_engine.fasttext.huffman import Tree
from fasttext_engine.fasttext.quantization.quantized import QuantizedMatrix
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.storage.lease import Lease
from fasttext_engine.text.dictionary import Dictionary
from fasttext_engine.text.features import Hashing
from fasttext_engine.text.labels import display_label, label_tokens

Matrix = Floats | QuantizedMatrix
CHUNK_FLOATS = 1 << 17  # so that a chunk is still in the cache when it is written
MOST_LISTED_LABELS = 10  # in a message


@dataclass(frozen=True, eq=False)
class FastTextModel:
    """Words have the first input rows. Bucket b has row `bucket_rows[b]`, or else n_words + b.

    A model that was trained here keeps rows only for the buckets that occurred, so it numbers
    rows differently from its file. `file_rows` gives the numbers to show to users.
    """

    settings: Settings
    dictionary: Dictionary
    input: Matrix
    output: Matrix  # a row for each label, or for each word if unsupervised
    bucket_rows: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    pruned: bool = False  # quantising has removed buckets; their row is -1
    scores: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # for attention
    facts: Facts = field(default=Facts())  # a class default, so older pickles have it too
    lease: Lease | None = None  # on the file that the matrices are mapped from

    def require_intact(self) -> None:
        """Refuse what has just been read from the matrices, if their file was lost meanwhile."""
        if self.lease is not None:
            self.lease.require_intact()

    @cached_property
    def known_settings(self) -> dict[str, Any]:
        """The settings of the run, without those for which `settings` only has a default."""
        known = asdict(self.settings)
        if self.facts.settings is None:
            return known
        for name in (*RUN_SETTINGS, *MACHINE_SETTINGS):
            del known[name]
        return {**known, **self.facts.settings, "label": self.settings.label}

    @property
    def is_quantized(self) -> bool:
        return isinstance(self.input, QuantizedMatrix)

    @property
    def is_stock(self) -> bool:
        """Whether fastText itself would predict correctly with this model."""
        return self.settings.is_stock

    @property
    def suffix(self) -> str:
        if not self.is_stock:
            return ".ftx"
        return ".ftz" if self.is_quantized else ".bin"

    @property
    def is_compact(self) -> bool:
        return len(self.bucket_rows) > 0 and not self.pruned

    @property
    def n_file_rows(self) -> int:
        if self.is_compact:
            return self.dictionary.n_words + self.settings.bucket
        return self.input.shape[0]

    @cached_property
    def hashing(self) -> Hashing:
        return hashing_for(self.settings, self.dictionary, self.bucket_rows)

    @property
    def target_counts(self) -> Ints:
        dictionary = self.dictionary
        return dictionary.label_counts if self.settings.supervised else dictionary.word_counts

    @cached_property
    def tree(self) -> Tree:
        """The tree that the counts imply, whether or not the head uses it."""
        return Tree.build(self.target_counts)

    @cached_property
    def label_names(self) -> list[str]:
        """The labels as people read them, without their prefix."""
        return [display_label(label, self.settings.label) for label in self.dictionary.labels]

    def require_classifier(self) -> None:
        if not self.settings.supervised:
            raise InputError(f"This model holds {self.settings.model} word vectors, not labels.")

    def find_label(self, label: str) -> int:
        """Return the id of a label typed with or without its prefix.

        Its letter case matters only where two labels differ in nothing else.
        """
        self.require_classifier()
        prefix = self.settings.label
        tokens = (label, prefix + label, *label_tokens(label, prefix))
        for token in tokens:
            if (found := self.dictionary.label_id(token)) >= 0:
                return found
        folded = {token.casefold() for token in tokens}
        alike = [n for n, own in enumerate(self.dictionary.labels) if own.casefold() in folded]
        if len(alike) == 1:
            return alike[0]
        nearest = [self.label_names[n] for n in alike]
        nearest = nearest or difflib.get_close_matches(label, self.label_names, n=1, cutoff=0.4)
        hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
        if len(self.label_names) <= MOST_LISTED_LABELS:
            hint += f" Its labels are {', '.join(self.label_names)}."
        raise InputError(f"The model has no label {label}.{hint}")

    def find_labels(self, names: str) -> list[int]:
        """Return the ids of labels joined by commas. A label's own name may hold commas too."""
        parts, ids = names.split(","), []
        known = {*self.label_names, *self.dictionary.labels}
        while parts:
            size = next((n for n in range(len(parts), 1, -1) if ",".join(parts[:n]) in known), 1)
            ids.append(self.find_label(",".join(parts[:size]).strip()))
            parts = parts[size:]
        return ids

    def vectors(self, rows: Ints) -> Floats:
        """(len(rows), D) input rows."""
        if isinstance(self.input, QuantizedMatrix):
            vectors = self.input.decode(rows)[:, : self.settings.dim]
        else:
            # View each row as one opaque item, which NumPy gathers several times as fast.
            dim, dtype = self.settings.dim, self.input.dtype
            whole_rows = self.input[:, :dim].view(f"V{dim * dtype.itemsize}")[:, 0]
            vectors = whole_rows[rows].view(dtype).reshape(len(rows), dim)
        self.require_intact()
        return vectors

    def output_vectors(self) -> Floats:
        self.require_intact()
        output = self.output
        if isinstance(output, QuantizedMatrix):
            output = output.decode(np.arange(output.shape[0]))
        return output[:, : self.settings.dim]

    def file_rows(self, rows: Ints, buckets: Ints) -> Ints:
        """Return rows as fastText numbers them. A word's bucket is -1."""
        moved = (buckets >= 0) & self.is_compact
        return np.where(moved, self.dictionary.n_words + buckets, rows)

    def rows_from_file(self, file_rows: Ints) -> Ints:
        if not self.is_compact:
            return file_rows
        buckets = file_rows - self.dictionary.n_words
        return np.where(buckets < 0, file_rows, self.bucket_rows[np.maximum(buckets, 0)])

    def file_chunks(self) -> Iterator[Floats]:
        """Yield the input matrix as a file holds it, a chunk at a time."""
        step = max(CHUNK_FLOATS // self.settings.dim, 1)
        for start in range(0, self.n_file_rows, step):
            rows = np.arange(start, min(start + step, self.n_file_rows))
            yield self.vectors(self.rows_from_file(rows))

    def file_size(self) -> int:
        """Return roughly the bytes that saving would write."""
        sizes = [len(self.dictionary.table.text), 10 * self.dictionary.table.size]
        for matrix, rows in ((self.input, self.n_file_rows), (self.output, self.output.shape[0])):
            if isinstance(matrix, QuantizedMatrix):
                sizes += [part.nbytes for part in matrix if isinstance(part, np.ndarray)]
            else:
                sizes.append(4 * rows * self.settings.dim)
        if self.pruned:
            sizes.append(8 * int((self.bucket_rows >= 0).sum()))
        return sum(sizes)

    def as_in_file(self) -> "FastTextModel":
        """Return the same model with a row for every bucket, as fastText's files have."""
        self.require_intact()
        if not self.is_compact:
            return self
        rows, matrix = self.rows_from_file(np.arange(self.n_file_rows)), self.input
        if isinstance(matrix, QuantizedMatrix):
            norm_codes = matrix.norm_codes[rows] if len(matrix.norms) else matrix.norm_codes
            matrix = matrix._replace(
                codes=read_only(matrix.codes[rows]), norm_codes=read_only(norm_codes)
            )
        else:
            matrix = matrix[rows]
        scores = self.scores[rows] if len(self.scores) else self.scores
        return replace(self, input=matrix, bucket_rows=self.bucket_rows[:0], scores=scores)

    def snapshot(self) -> "FastTextModel":
        """Return a copy that further training leaves alone."""
        matrix, output = _copy(self.input), _copy(self.output)
        return replace(self, input=matrix, output=output, scores=self.scores.copy())


def hashing_for(settings: Settings, dictionary: Dictionary, bucket_rows: Ints) -> Hashing:
    return Hashing(
        minn=settings.minn,
        maxn=settings.maxn,
        word_ngrams=max(settings.word_ngrams, 1) if settings.supervised else 1,
        bucket=settings.bucket,
        n_words=dictionary.n_words,
        bucket_rows=bucket_rows,
    )


def _copy(matrix: Matrix) -> Matrix:
    if isinstance(matrix, QuantizedMatrix):
        return matrix
    copy = aligned_zeros(matrix.shape, matrix.dtype)
    copy[:] = matrix
    return copy
