"""What a word is made of, and the words that are spelled like it or lie near it."""

import reprlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fasttext_engine.analysis.buckets import (
    BucketEntry,
    Census,
    Load,
    spell_subwords,
    word_ngram_hashes,
)
from fasttext_engine.analysis.spellings import Spellings
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError, counted
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.vectors import WORDS_AT_ONCE, WordVectors
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.normalizing import normalize
from fasttext_engine.text.token_table import TokenTable
from fasttext_engine.text.tokens import split

MOST_CHARACTERS = 2_000
MOST_OTHERS = 20


@dataclass(frozen=True, slots=True)
class Subword:
    text: str
    kind: str  # "word", "subword" or "word n-gram"
    hash: int
    bucket: int | None  # None for a word's own row
    row: int | None  # as fastText numbers it; None if quantizing pruned it
    norm: float
    label: str | None  # that this row would get by itself
    shared_with: int | None  # other n-grams in the bucket; None without a census
    others: tuple[BucketEntry, ...]  # the most frequent of them


@dataclass(frozen=True, slots=True, repr=False)
class Breakdown:
    word: str  # as the model reads it
    known: bool  # in the dictionary; of several words, each
    count: int  # in the training text; 0 for several words
    subwords: tuple[Subword, ...]  # in fastText's order
    pruned: tuple[Subword, ...]
    load: Load | None  # of all the model's buckets; None without a census
    tied_to: tuple[str, ...] = ()  # the words that its row is derived from, if it is not learned

    def __repr__(self) -> str:
        texts = reprlib.repr([part.text for part in self.subwords])
        sharing = sum(bool(part.shared_with) for part in self.subwords)
        rows = counted(len(self.subwords), "row")
        return f"<Breakdown of {reprlib.repr(self.word)}: {rows} {texts}, {sharing:,} shared>"


def break_down(predictor: Predictor, word: str, census: Census | None = None) -> Breakdown:
    """List the rows of a word, or those of a few words and of the word n-grams that they form."""
    model, dictionary = predictor.model, predictor.model.dictionary
    if len(word) > MOST_CHARACTERS:
        raise InputError(f"A word may have at most {MOST_CHARACTERS:,} characters.")
    tokens = split(WordVectors(predictor).spelling(word))
    if not tokens:
        raise InputError("Expected a word, but the text is blank.")
    ids = [dictionary.word_id(decode(token)) for token in tokens]
    parts = _subwords(predictor, [*_features(model, tokens)], census)
    return Breakdown(
        word=decode(b" ".join(tokens)),
        known=min(ids) >= 0,
        count=int(dictionary.counts[ids[0]]) if len(ids) == 1 and ids[0] >= 0 else 0,
        subwords=tuple(part for part in parts if part.row is not None),
        pruned=tuple(part for part in parts if part.row is None),
        load=None if census is None else census.load,
        tied_to=_tied_to(model, tokens[0]) if len(ids) == 1 and ids[0] >= 0 else (),
    )


def _tied_to(model: FastTextModel, token: bytes) -> tuple[str, ...]:
    """See `fasttext.training.ties`."""
    settings = replace(model.settings, optimizer=model.known_settings.get("optimizer", "sgd"))
    pieces = split(normalize(token, settings.label))
    return tuple(map(decode, pieces)) if settings.ties_spellings and pieces != [token] else ()


def _subwords(
    predictor: Predictor, features: list[tuple[str, str, int, int]], census: Census | None
) -> list[Subword]:
    model = predictor.model
    rows = np.array([row for *_, row in features], np.int64)
    buckets = [-1 if row >= 0 else state % model.settings.bucket for *_, state, row in features]
    as_array = np.array(buckets, np.int64)
    rows[as_array >= 0] = rows_of_buckets(model, as_array[as_array >= 0])
    shown = model.file_rows(rows, as_array).tolist()
    norms, labels = describe_rows(predictor, rows)
    subwords = []
    for at, (text, kind, state, _) in enumerate(features):
        shared_with, others = _collisions(census, buckets[at], text)
        subword = Subword(
            text=text,
            kind=kind,
            hash=state,
            bucket=None if buckets[at] < 0 else buckets[at],
            row=None if rows[at] < 0 else shown[at],
            norm=norms[at],
            label=labels[at],
            shared_with=shared_with,
            others=others,
        )
        subwords.append(subword)
    return subwords


def _features(model: FastTextModel, tokens: list[bytes]) -> Iterator[tuple[str, str, int, int]]:
    """Yield the text, kind and hash of each feature, and the row if it is a word."""
    words, hashing = TokenTable.of(tokens), model.hashing
    starts, text = spell_subwords(hashing, words)
    ngrams = TokenTable.of(split(text))
    for at, word in enumerate(map(decode, tokens)):
        if (row := model.dictionary.word_id(word)) >= 0:
            yield word, "word", int(words.hashes[at]), row
        for ngram in range(starts[at], starts[at + 1]):
            yield decode(ngrams.token(ngram)), "subword", int(ngrams.hashes[ngram]), -1
    for first in range(len(tokens)):
        for size in range(2, min(hashing.word_ngrams, len(tokens) - first) + 1):
            state = word_ngram_hashes(words.hashes, np.array([first]), size)[0]
            yield decode(b" ".join(tokens[first:][:size])), "word n-gram", int(state), -1


def _collisions(
    census: Census | None, bucket: int, text: str
) -> tuple[int | None, tuple[BucketEntry, ...]]:
    if census is None or bucket < 0:
        return None, ()
    others = [entry for entry in census.entries(bucket, MOST_OTHERS + 1) if entry.text != text]
    shared = census.size_of(bucket) - census.holds(bucket, text)
    return shared, tuple(others[:MOST_OTHERS])


def rows_of_buckets(model: FastTextModel, buckets: Ints) -> Ints:
    """Return rows for `FastTextModel.vectors`, and -1 for a bucket that was pruned."""
    mapped = len(model.bucket_rows) > 0
    return model.bucket_rows[buckets] if mapped else model.dictionary.n_words + buckets


def describe_rows(predictor: Predictor, rows: Ints) -> tuple[list[float], list[str | None]]:
    """Return each row's norm, and the label that it would get by itself. A row may be -1."""
    model = predictor.model
    vectors = model.vectors(np.maximum(rows, 0)) * (rows >= 0)[:, None]
    norms = np.linalg.norm(vectors, axis=1)
    if not model.settings.supervised:
        return norms.tolist(), [None] * len(rows)
    best = np.where(norms > 0, predictor.rank(vectors).ids[:, 0], -1)
    return norms.tolist(), [None if label < 0 else model.label_names[label] for label in best]


class WordSearch:
    """Finds words by a part of them. As in n-grams, < and > stand for a word's ends."""

    def __init__(self, model: FastTextModel) -> None:
        self._dictionary = dictionary = model.dictionary
        self._spellings = Spellings(dictionary.table.part(0, dictionary.n_seen_words))

    def holding(self, part: str, most: int) -> list[tuple[str, int]]:
        """Return words and their counts, the most frequent first."""
        table, counts = self._dictionary.table, self._dictionary.counts
        words = self._spellings.holding(encode(part), most).tolist()
        return [(decode(table.token(word)), int(counts[word])) for word in words]


class WordVectorIndex(WordVectors):
    """Word vectors that are ready to search, and report while they are worked out."""

    def __init__(self, predictor: Predictor, monitor: Monitor) -> None:
        super().__init__(predictor)
        self._monitor = monitor
        self.unit_vectors  # noqa: B018

    def of_dictionary(self) -> Iterator[Floats]:
        for number, chunk in enumerate(super().of_dictionary()):
            done = number * WORDS_AT_ONCE / self.model.dictionary.n_words
            self._monitor.report(Progress("measuring words", done))
            yield chunk
