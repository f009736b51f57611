"""Which n-grams share a bucket. A model file holds only hashes, so the n-grams are made again.

G = distinct n-grams, W = words.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.analysis.data import as_model_reads, spread
from fasttext_engine.analysis.spellings import Spellings
from fasttext_engine.compute.arrays import Ints
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.corpus import Corpus, LineLists
from fasttext_engine.text.encoding import SEPARATORS, decode, encode
from fasttext_engine.text.features import WORD_NGRAM_FACTOR, Hashing, rows_of_words
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.text.token_table import TokenTable, empty_slots, starts_of

Hashes = NDArray[np.uint64]
STAGE = "listing n-grams"
BYTES_AT_ONCE = 1 << 15
MOST_TOKENS = 4_000_000  # of a larger corpus, evenly spaced lines are counted
SIZE_FACTORS = (0.1, 0.25, 0.5, 1, 2, 4, 10)
ID_BITS = 32
UNNAMED = "Word n-grams share these buckets too. Naming them needs the training data."
PRUNED_WORDS = "Pruned words share these buckets too. Naming their n-grams needs the training data."


@dataclass(frozen=True, slots=True)
class BucketEntry:
    text: str
    kind: str  # "subword" or "word n-gram"
    count: int  # occurrences in the training text
    word: str | None = None  # the most frequent one that has this subword


@dataclass(frozen=True, slots=True)
class Sizing:
    buckets: int
    collision_rate: float  # share of the distinct n-grams that are not alone in their bucket
    bytes: int  # that the buckets' rows take in a .bin


@dataclass(frozen=True, slots=True)
class Load:
    ngrams: int
    buckets: int
    used: int
    collision_rate: float
    histogram: tuple[int, ...]  # how many buckets hold 0, 1, 2, ... n-grams
    sizes: tuple[Sizing, ...]
    missing: str | None  # which n-grams could not be listed


def spell_subwords(hashing: Hashing, words: TokenTable) -> tuple[Ints, bytes]:
    """Return where each word's n-grams start, and all of them, each followed by a space."""
    unpruned = hashing._replace(bucket_rows=np.zeros(0, np.int32))
    starts, _, origins = rows_of_words(unpruned, words, np.full(words.size, -1), trace=True)
    wrapped = Spellings(words)
    cuts = (origins[:, 2:4] + np.repeat(wrapped.starts[:-1], np.diff(starts))[:, None]).ravel()
    spans = TokenTable(wrapped.text.tobytes(), cuts, words.hashes, words.slots)  # every other one
    return starts, spans.join(np.arange(0, len(cuts), 2), b" ").tobytes()


def word_ngram_hashes(hashes: NDArray[np.uint32], firsts: Ints, size: int) -> Hashes:
    """Return the whole 64-bit hashes, of which the kernels keep only the remainder."""
    states = np.zeros(len(firsts), np.uint64)
    for offset in range(size):
        widened = hashes[firsts + offset].view(np.int32).astype(np.uint64)
        states = states * WORD_NGRAM_FACTOR + widened
    return states


class Census:
    """Every distinct n-gram of a model's dictionary and, if given, of its data, by bucket.

    Character n-grams are numbered first, and then word n-grams.
    """

    def __init__(
        self, model: FastTextModel, corpus: Corpus | None = None, monitor: Monitor | None = None
    ) -> None:
        self.model, hashing, monitor = model, model.hashing, monitor or Monitor()
        # Word vectors learn nothing from words outside their dictionary.
        corpus = corpus if corpus and model.settings.supervised else None
        missing = _missing(model, corpus)
        if corpus is not None:
            corpus = as_model_reads(model, corpus, spread(corpus, MOST_TOKENS))
        self.corpus = corpus
        self._spellings, word_counts = _words(model, corpus)
        found = _count_subwords(hashing, self._spellings, word_counts, monitor)
        self._subwords, subword_counts, self._examples = found
        hashes, counts = [self._subwords.hashes.astype(np.uint64)], [subword_counts]
        self._words: Ints = np.zeros(0, np.int32)  # the corpus's tokens, without its labels
        self._spans = np.zeros((0, 2), np.int64)  # of each word n-gram, in `_words`
        if hashing.word_ngrams > 1 and corpus is not None:
            lines = corpus.pick(np.where(_is_word(model, corpus), np.arange(corpus.types.size), -1))
            self._words, token_hashes = lines.values, corpus.types.hashes[lines.values]
            for size, firsts, copies in _count_word_ngrams(lines, hashing.word_ngrams):
                monitor.report(Progress(STAGE, 0.8))
                hashes.append(word_ngram_hashes(token_hashes, firsts, size))
                counts.append(copies)
                self._spans = np.concatenate([self._spans, firsts[:, None] + [0, size]])
        everything, self._counts = np.concatenate(hashes), np.concatenate(counts)
        buckets = (everything % np.uint64(max(hashing.bucket, 1))).astype(np.int64)
        self._keys = np.sort(buckets << ID_BITS | np.arange(len(buckets)))
        self.load = _load(model, everything, missing, monitor)

    def loads(self, buckets: Ints) -> Ints:
        """Return how many n-grams each of some buckets holds."""
        first, last = self._bounds(buckets)
        return last - first

    def size_of(self, bucket: int) -> int:
        return len(self._ids(bucket))

    def _bounds(self, buckets: Ints | int) -> Ints:
        return np.searchsorted(self._keys, np.add.outer([0, 1], buckets) << ID_BITS)

    def _ids(self, bucket: int) -> Ints:
        return self._keys[slice(*self._bounds(bucket))] & (1 << ID_BITS) - 1

    def entries(self, bucket: int, most: int | None = None) -> tuple[BucketEntry, ...]:
        """Return a bucket's n-grams, the most frequent first."""
        ids = self._ids(bucket)
        return tuple(map(self._entry, ids[np.argsort(-self._counts[ids], kind="stable")[:most]]))

    def holds(self, bucket: int, text: str) -> bool:
        """Whether an n-gram, whose bucket this is, occurs in the dictionary or the data."""
        ids, spelled = self._ids(bucket), encode(text)
        if b" " in spelled:
            return any(self._entry(n).text == text for n in ids[ids >= self._subwords.size])
        ids = ids[ids < self._subwords.size]
        alike = ids[self._subwords.hashes[ids] == TokenTable.of([spelled]).hashes[0]]
        return any(self._subwords.token(ngram) == spelled for ngram in alike)

    def most_used(self, most: int) -> tuple[Ints, Ints]:
        """Return the buckets of the `most` commonest n-grams, and how often those occur in each."""
        counts = self._counts[self._keys & (1 << ID_BITS) - 1]
        ids = np.argpartition(-counts, most)[:most] if most < len(counts) else slice(None)
        buckets, places = np.unique(self._keys[ids] >> ID_BITS, return_inverse=True)
        return buckets, np.bincount(places, counts[ids]).astype(np.int64)

    def _entry(self, ngram: int) -> BucketEntry:
        count = int(self._counts[ngram])
        if ngram < self._subwords.size or self.corpus is None:
            word = decode(self._spellings.token(self._examples[ngram]))
            return BucketEntry(decode(self._subwords.token(ngram)), "subword", count, word)
        words = self._words[slice(*self._spans[ngram - self._subwords.size])]
        return BucketEntry(
            decode(b" ".join(map(self.corpus.types.token, words))), "word n-gram", count
        )


def _missing(model: FastTextModel, corpus: Corpus | None) -> str | None:
    if corpus is None:
        if model.hashing.word_ngrams > 1:
            return UNNAMED
        return PRUNED_WORDS if model.pruned else None
    step = len(corpus.tokens) // MOST_TOKENS + 1
    return f"The data's n-grams are counted in one line in {step}." if step > 1 else None


def _is_word(model: FastTextModel, corpus: Corpus) -> NDArray[np.bool_]:
    ids = model.dictionary.table.ids_of(corpus.types)
    return np.where(ids < 0, ~corpus.is_label(model.settings.label), ids < model.dictionary.n_words)


def _words(model: FastTextModel, corpus: Corpus | None) -> tuple[TokenTable, Ints]:
    """Return the words that have character n-grams, and their counts."""
    dictionary = model.dictionary
    words = dictionary.table.part(0, dictionary.n_seen_words if model.settings.maxn > 0 else 0)
    # A dictionary from another program may hold phrases, which no text can reach.
    is_separator = np.isin(np.frombuffer(words.text, np.uint8), list(SEPARATORS), kind="table")
    phrases = np.searchsorted(words.offsets, np.flatnonzero(is_separator), "right") - 1
    ids = np.setdiff1d(np.arange(words.size), phrases, assume_unique=True)
    words, counts = words.select(ids), dictionary.counts[ids]
    if corpus is None or model.settings.maxn == 0:
        return words, counts
    is_new = _is_word(model, corpus) & (words.ids_of(corpus.types) < 0) & (corpus.counts > 0)
    new = corpus.types.select(np.flatnonzero(is_new))
    return words.extend(new), np.concatenate([counts, corpus.counts[is_new]])


def _count_subwords(
    hashing: Hashing, words: TokenTable, counts: Ints, monitor: Monitor
) -> tuple[TokenTable, Ints, Ints]:
    """Return the distinct n-grams, their counts, and the first word that has each.

    The n-grams are tokenised as a text, since a token's hash is also its hash as an n-gram.
    """
    marks = np.arange(0, words.offsets[-1], BYTES_AT_ONCE)
    cuts, sizes = np.unique([*np.searchsorted(words.offsets, marks), words.size]), []

    def lines() -> Iterator[bytes]:
        for first, last in pairwise(cuts):
            monitor.report(Progress(STAGE, 0.7 * first / words.size))
            starts, text = spell_subwords(hashing, words.part(first, last))
            sizes.append(np.diff(starts))
            yield text

    spelled = corpus_of(lines(), "")
    totals = np.zeros(spelled.types.size, np.int64)
    examples = np.full(spelled.types.size, words.size)
    for line, (first, size) in enumerate(zip(cuts, sizes, strict=False)):
        ngrams, owners = spelled.lines[line][:-1], np.repeat(first + np.arange(len(size)), size)
        np.add.at(totals, ngrams, counts[owners])
        np.minimum.at(examples, ngrams, owners)
    # Every corpus has the type </s>, but it is an n-gram only of a word such as "/s".
    occurs = np.flatnonzero(examples < words.size)
    types = spelled.types
    offsets = starts_of(np.diff(types.offsets)[occurs])
    table = TokenTable(types.join(occurs).tobytes(), offsets, types.hashes[occurs], empty_slots(0))
    return table, totals[occurs], examples[occurs].astype(np.int32)


def _count_word_ngrams(lines: LineLists, longest: int) -> Iterator[tuple[int, Ints, Ints]]:
    """Yield each size, where each distinct n-gram of it first starts, and how often it occurs."""
    words, ends = lines.values, lines.starts[1:][lines.owners]
    firsts, ids = np.arange(len(words)), words.astype(np.int64)
    for size in range(2, longest + 1):
        fits = firsts + size <= ends[firsts]
        firsts = firsts[fits]
        keys = ids[fits] << ID_BITS | words[firsts + size - 1]
        _, where, ids, copies = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        yield size, firsts[where], copies


def _occupancy(hashes: Hashes, buckets: int) -> Ints:
    """Return how many n-grams each bucket in use would hold."""
    return np.unique(hashes % np.uint64(buckets), return_counts=True)[1]


def _load(model: FastTextModel, hashes: Hashes, missing: str | None, monitor: Monitor) -> Load:
    buckets = model.settings.bucket if model.settings.has_ngrams else 0
    if buckets == 0 or len(hashes) == 0:
        return Load(
            ngrams=0,
            buckets=buckets,
            used=0,
            collision_rate=0.0,
            histogram=(buckets,),
            sizes=(),
            missing=missing,
        )
    sizes = {}
    for number, factor in enumerate(SIZE_FACTORS):
        monitor.report(Progress(STAGE, 0.8 + 0.2 * number / len(SIZE_FACTORS)))
        size = max(round(buckets * factor), 1)
        loads = _occupancy(hashes, size)
        rate = 1 - int((loads == 1).sum()) / len(hashes)
        sizes[size] = Sizing(size, collision_rate=rate, bytes=4 * size * model.settings.dim)
        if factor == 1:
            used, histogram = len(loads), np.bincount(loads).tolist()
    return Load(
        ngrams=len(hashes),
        buckets=buckets,
        used=used,
        collision_rate=sizes[buckets].collision_rate,
        histogram=(buckets - used, *histogram[1:]),
        sizes=tuple(sizes.values()),
        missing=missing,
    )
