"""Training with a teacher: which lines and words the encoder reads, and reading them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain

import numpy as np

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError, MissingExtraError, counted
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.teaching.student import Lessons
from fasttext_engine.fasttext.teaching.teacher import Teacher
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.text.encoding import decode, encode, encode_lines
from fasttext_engine.text.normalizing import pieces_of, split_into_pieces
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.text.token_table import TokenTable
from fasttext_engine.workflows.decoders import hf_name
from fasttext_engine.workflows.held_out import key_finder
from fasttext_engine.workflows.profile import Profile, profile_of
from fasttext_engine.workflows.recipe import MANY_LABELS, Decision

ENGLISH_TEACHER = "hf:sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_TEACHER = "hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FEW_LINES = 3000  # labelled; up to so many, a teacher is worth suggesting
GOOD_PRECISION = 0.95
ENGLISH_NON_ASCII = 0.01  # the largest share of such characters that English text has
READ_WORDS = 100  # of a line, which is about what the encoder reads
# With more labelled lines than these, the teacher would be slow and the student needs it least.
MOST_LABELLED, MOST_LABELLED_WORDS = 10_000, 400_000
MOST_UNLABELLED, MOST_UNLABELLED_WORDS = 12_000, 300_000
MOST_VOCABULARY_WORDS, MOST_DATA_WORDS = 25_000, 10_000
# A word of the data that only a held-out line has must stay as unknown as a new line's would.
FEWEST_OCCURRENCES = 3
HALF_WEIGHT_SHARE = 0.002  # of the data's words
TEXTS_AT_ONCE = 500  # between reports

Lines = tuple[Corpus, Ints]


def _can_learn_from_teacher(settings: Settings) -> bool:
    """Word vectors fold into the rows of a linear model, with one output row for each label."""
    return settings.ties_spellings and settings.loss != "hs"


def require_teachable(settings: Settings, profile: Profile) -> None:
    if not _can_learn_from_teacher(settings):
        raise InputError(
            "A teacher needs the recipe's own kind of model. Leave out --optimizer, --pooling, "
            "--normalize, --damping, --pretrained-vectors and --loss hs."
        )
    if profile.labels > MANY_LABELS:
        raise InputError(f"A teacher takes up to {MANY_LABELS:,} labels, not {profile.labels:,}.")


def suggest_teacher(settings: Settings, profile: Profile, precision: float | None) -> str | None:
    """Return a teacher for a run that has none, if the data is small enough to gain from one."""
    is_small = profile.lines <= FEW_LINES and 1 < profile.labels <= MANY_LABELS
    is_good_already = precision is not None and precision > GOOD_PRECISION
    if settings.teacher or is_good_already or not (is_small and _can_learn_from_teacher(settings)):
        return None
    return ENGLISH_TEACHER if profile.non_ascii <= ENGLISH_NON_ASCII else MULTILINGUAL_TEACHER


def one_blas_thread() -> AbstractContextManager[object]:
    """Folds already run side by side, and BLAS's own threads would spin while they wait."""
    try:
        from threadpoolctl import threadpool_limits
    except ModuleNotFoundError:
        raise MissingExtraError("hf") from None
    return threadpool_limits(1, user_api="blas")


class Teaching:
    """Making one is quick, and chooses the lines. `lessons` loads the encoder and runs it."""

    def __init__(
        self, teacher: str, corpus: Corpus, extra: Corpus | None, valid: Corpus | None, prefix: str
    ) -> None:
        """`extra` has further unlabelled lines. No text of `valid` is learned from."""
        self._name, self._prefix = hf_name(teacher, ENGLISH_TEACHER), prefix
        self._labelled = labelled = corpus.labelled_lines(prefix)
        offered = [(corpus, corpus.unlabelled_lines(prefix))]
        if extra is not None:
            offered.append((extra, _filled_lines(extra)))
        self._n_offered = sum(len(lines) for _, lines in offered)
        offered_words = sum(_read_words(each, lines).sum() for each, lines in offered)
        self._is_sampled = (
            self._n_offered > MOST_UNLABELLED or offered_words > MOST_UNLABELLED_WORDS
        )
        words = _read_words(corpus, labelled).sum()
        self._has_few_labels = len(labelled) <= MOST_LABELLED and words <= MOST_LABELLED_WORDS
        chosen = [(corpus, labelled[:0])]
        if self._has_few_labels:
            taken = [(corpus, labelled)]
            if valid is not None:
                taken.append((valid, _filled_lines(valid)))
            chosen = list(_sample(offered, taken, prefix))
        self.unused = np.setdiff1d(offered[0][1], chosen[0][1])  # unlabelled lines of `corpus`
        texts = [each.text(line, prefix) for each, lines in chosen for line in lines.tolist()]
        blocks = chain(corpus.blocks(labelled), [encode_lines(texts)] if texts else [])
        self.corpus = corpus_of(blocks, corpus.name)
        # Of all the lines that the student learns.
        self.profile = replace(
            profile_of(self.corpus, prefix), lines=len(self.corpus), taught_lines=len(texts)
        )

    @property
    def decision(self) -> Decision:
        if taught := self.profile.taught_lines:
            lines = counted(self._n_offered, "unlabelled line")
            if taught < self._n_offered:
                cause = "a sample" if self._is_sampled else "copies are left out"
                lines = f"{taught:,} of the {lines} ({cause})"
            why = f"it labels {lines}, and lends its word vectors"
        elif self._has_few_labels:
            why = "it lends its word vectors; unlabelled lines would help more"
        else:
            why = "with so many labelled lines, it only lends its word vectors"
        return Decision("a teacher", why)

    def lessons(self, threads: int, monitor: Monitor) -> Lessons:
        monitor.report(Progress("loading the teacher", 0.0))
        from fasttext_engine.hf.encoder import centred
        from fasttext_engine.hf.loading import load_encoder
        from fasttext_engine.hf.vector_cache import CachedEncoder

        encoder = load_encoder(self._name)
        cached, corpus, teacher = CachedEncoder(encoder), self.corpus, None

        def vectors_of(texts: list[str], stage: str) -> Floats:
            parts = []
            for start in range(0, len(texts), TEXTS_AT_ONCE):
                monitor.report(Progress(stage, start / len(texts)))
                parts.append(cached.encode(texts[start : start + TEXTS_AT_ONCE], threads))
            return centred(np.concatenate(parts))

        if self.profile.taught_lines:
            texts = [corpus.text(line, self._prefix) for line in range(len(corpus))]
            teacher = Teacher(vectors_of(texts, "encoding lines"), threads)
        words, weights = self._lent_words(encoder.words()[:MOST_VOCABULARY_WORDS])
        vectors = vectors_of([decode(word) for word in words.tokens()], "encoding words")
        vectors *= weights[:, None]
        return Lessons(corpus, self._labelled, teacher, words, vectors)

    def _lent_words(self, vocabulary: list[str]) -> tuple[TokenTable, Floats]:
        """Return these words and the data's commonest, with smooth inverse frequency weights."""
        pieces = pieces_of(self.corpus, self._prefix)
        counts = pieces.counts(self.corpus.counts)
        order = np.argsort(-counts, kind="stable")[:MOST_DATA_WORDS]
        common = pieces.table.select(order[counts[order] >= FEWEST_OCCURRENCES])
        # Other spellings get their rows from these; see `ties`.
        listed = split_into_pieces(TokenTable.of([encode(w) for w in vocabulary]), self._prefix)
        words = listed.table.extend(common)
        words = words.select(np.flatnonzero([decode(word).isalpha() for word in words.tokens()]))
        ids = pieces.table.ids_of(words)
        shares = np.where(ids >= 0, counts[ids], 0) / counts.sum()
        return words, HALF_WEIGHT_SHARE / (HALF_WEIGHT_SHARE + shares)


def _read_words(corpus: Corpus, lines: Ints) -> Ints:
    return np.minimum(corpus.lines.lengths[lines] - 1, READ_WORDS)


def _filled_lines(corpus: Corpus) -> Ints:
    return np.flatnonzero(corpus.lines.lengths > 1)


def _sample(offered: list[Lines], taken: list[Lines], prefix: str) -> Iterator[Lines]:
    """Yield a random sample of each of the `offered`, with no text twice and none of `taken`.

    A copy of a held-out line would let the student learn that line.
    """
    seen = {key for corpus, lines in taken for key in key_finder(corpus, prefix)(lines).tolist()}
    total, random = sum(len(lines) for _, lines in offered), np.random.default_rng(0)
    for corpus, lines in offered:
        share = len(lines) / max(total, 1)
        lines = random.permutation(lines)[: round(share * MOST_UNLABELLED)]
        lines = lines[np.cumsum(_read_words(corpus, lines)) <= share * MOST_UNLABELLED_WORDS]
        keys, is_new = key_finder(corpus, prefix)(lines).tolist(), []
        for key in keys:
            is_new.append(key not in seen)
            seen.add(key)
        yield corpus, np.sort(lines[np.flatnonzero(is_new)])
