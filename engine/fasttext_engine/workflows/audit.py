"""Faults in labelled data that cost accuracy, or that make a score look better than it is."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.errors import counted
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.label_checks import label_notices
from fasttext_engine.text.labels import PREFIX, display_label, spelling_key
from fasttext_engine.text.origin import LoadedCorpus, line_numbers
from fasttext_engine.workflows.audit_suspects import CrossValidation, find_suspects
from fasttext_engine.workflows.notices import data_notices, refuse_unusable
from fasttext_engine.workflows.profile import profile_of

RARE = 5  # lines; a label with fewer can hardly be learned
SPACING = re.compile(r"[\s_\-\u200b]+")


@dataclass(frozen=True, slots=True)
class Spelling:
    text: str
    count: int
    form: str = ""  # "NFC", "NFD" or "mixed", where the forms are what differs


@dataclass(frozen=True, slots=True)
class Copy:
    labels: tuple[str, ...]
    line: int  # the first with these labels, from 1
    count: int
    file_line: int


@dataclass(frozen=True, slots=True)
class Repeat:
    text: str
    copies: tuple[Copy, ...]  # one for each set of labels, the most frequent first


@dataclass(frozen=True, slots=True)
class Leak:
    text: str
    line: int
    test_line: int
    labels: tuple[str, ...]
    test_labels: tuple[str, ...]
    file_line: int
    test_file_line: int


@dataclass(frozen=True, slots=True)
class Overlap:
    test: str
    test_lines: int
    lines: int  # of them whose text is in the training data too
    examples: tuple[Leak, ...]
    unseen_labels: tuple[Spelling, ...]  # that only the test data has


@dataclass(frozen=True, slots=True, repr=False)
class Audit:
    data: str
    lines: int  # labelled ones
    labels: tuple[Spelling, ...]  # the most frequent first
    rare_labels: int
    duplicate_lines: int  # that repeat an earlier line's text and labels
    conflicting_texts: int
    conflicts: tuple[Repeat, ...]  # the most repeated first
    overlap: Overlap | None
    similar_labels: tuple[tuple[Spelling, ...], ...]  # that differ only by case or spacing
    mixed_words: int
    unicode_forms: tuple[tuple[Spelling, ...], ...]  # words that look alike but differ in bytes
    cross_validation: CrossValidation | None  # None if the data is too small
    notices: tuple[str, ...]

    def __repr__(self) -> str:
        facts = [counted(self.lines, "line"), counted(len(self.labels), "label")]
        if self.cross_validation:
            facts.append(counted(self.cross_validation.doubted, "suspect"))
        facts.append(counted(self.conflicting_texts, "conflict"))
        facts.append(counted(self.duplicate_lines, "duplicate"))
        if self.overlap:
            facts.append(counted(self.overlap.lines, "leaked test line"))
        return f"<Audit of {self.data}: {', '.join(facts)}>"


def audit(
    corpus: Corpus,
    test: Corpus | None = None,
    *,
    as_typed: Corpus | None = None,
    prefix: str = PREFIX,
    most: int | None = None,
    monitor: Monitor | None = None,
) -> Audit:
    """`most` limits each list of examples; the counts cover everything.

    `as_typed` is the corpus before the spellings of its labels were merged, if they were.
    """
    monitor, profile = monitor or Monitor(), profile_of(corpus, prefix)
    settings = Settings(label=prefix, minn=1, maxn=1)  # so that no notice is about settings
    refuse_unusable(corpus, profile, settings)
    monitor.report(Progress("checking", 0.0))
    lines, labels = corpus.labelled_lines(prefix), _labels(corpus, prefix)
    keys = corpus.text_keys(prefix)[lines]
    duplicates, conflicting, conflicts = _repeats(corpus, prefix, lines, keys, most)
    forms = _unicode_forms(corpus)
    notices = list(data_notices(corpus, profile, settings))
    if isinstance(corpus, LoadedCorpus):
        notices += label_notices(corpus, prefix, spellings=False)  # those have their own list
    if empty := int((corpus.sum_in_lines(~corpus.is_label(prefix))[lines] == 1).sum()):
        notices.append(f"Lines with a label and no text: {empty:,}.")
    return Audit(
        data=corpus.name,
        lines=len(lines),
        labels=labels,
        rare_labels=sum(label.count < RARE for label in labels),
        duplicate_lines=duplicates,
        conflicting_texts=conflicting,
        conflicts=conflicts,
        overlap=None if test is None else _overlap(corpus, test, prefix, lines, keys, most),
        similar_labels=_alike(_labels(as_typed or corpus, prefix), _bare_label),
        mixed_words=len(forms),
        unicode_forms=forms[:most],
        cross_validation=find_suspects(corpus, prefix, most, monitor),
        notices=tuple(notices),
    )


def _labels(corpus: Corpus, prefix: str) -> tuple[Spelling, ...]:
    counts = Counter(corpus.label_counts(prefix)).most_common()
    return tuple(Spelling(display_label(label, prefix), count) for label, count in counts)


def _names(corpus: Corpus, line: int, prefix: str) -> tuple[str, ...]:
    return tuple(display_label(label, prefix) for label in corpus.labels(line, prefix))


def label_keys(corpus: Corpus, prefix: str, lines: Ints) -> NDArray[np.uint64]:
    """A hash of each line's set of labels, whatever their order and repeats."""
    size = corpus.types.size
    labels = corpus.pick(np.where(corpus.is_label(prefix), np.arange(size), -1)).select(lines)
    pairs = np.sort(labels.owners * size + labels.values)  # np.unique hashes, many times slower
    owners, types = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], size)
    keys = np.zeros(len(lines), np.uint64)
    np.add.at(keys, owners, np.random.default_rng(0).integers(2**64, size=size, dtype="u8")[types])
    return keys


def _repeats(
    corpus: Corpus, prefix: str, lines: Ints, keys: NDArray[np.uint64], most: int | None
) -> tuple[int, int, tuple[Repeat, ...]]:
    """Return the number of exact duplicates, that of texts with several labellings, and those."""
    labellings = label_keys(corpus, prefix, lines)
    order = np.lexsort((labellings, keys))
    new_text = np.append(True, np.diff(keys[order]) != 0)
    firsts = np.flatnonzero(new_text | np.append(True, np.diff(labellings[order]) != 0))
    counts, first_lines = np.diff(firsts, append=len(lines)), lines[order[firsts]]
    starts = np.append(np.flatnonzero(new_text[firsts]), len(firsts))  # of each text's labellings
    disputed = np.flatnonzero(np.diff(starts) > 1)
    totals = np.add.reduceat(counts, starts[:-1])[disputed]
    conflicts = []
    for text in disputed[np.lexsort((first_lines[starts[disputed]], -totals))[:most]]:
        own = sorted(
            range(starts[text], starts[text + 1]), key=lambda at: (-counts[at], first_lines[at])
        )
        copies = []
        for at in own:
            line, file_line = line_numbers(corpus, first_lines[at])
            labels = _names(corpus, first_lines[at], prefix)
            copies.append(Copy(labels, line=line, count=int(counts[at]), file_line=file_line))
        conflicts.append(Repeat(corpus.text(first_lines[own[0]], prefix), tuple(copies)))
    return len(lines) - len(firsts), len(disputed), tuple(conflicts)


def _overlap(
    corpus: Corpus,
    test: Corpus,
    prefix: str,
    lines: Ints,
    keys: NDArray[np.uint64],
    most: int | None,
) -> Overlap:
    test_lines = np.flatnonzero(test.lines.lengths > 1)
    test_keys = test.text_keys(prefix)[test_lines]
    distinct, firsts = np.unique(keys, return_index=True)
    places = np.searchsorted(distinct, test_keys).clip(max=len(distinct) - 1)
    shared = np.flatnonzero(distinct[places] == test_keys)
    train_lines = lines[firsts[places[shared[:most]]]].tolist()
    examples = []
    for in_train, in_test in zip(train_lines, test_lines[shared[:most]].tolist(), strict=True):
        line, file_line = line_numbers(corpus, in_train)
        test_line, test_file_line = line_numbers(test, in_test)
        leak = Leak(
            text=test.text(in_test, prefix),
            line=line,
            test_line=test_line,
            labels=_names(corpus, in_train, prefix),
            test_labels=_names(test, in_test, prefix),
            file_line=file_line,
            test_file_line=test_file_line,
        )
        examples.append(leak)
    known = {label.text for label in _labels(corpus, prefix)}
    unseen = tuple(label for label in _labels(test, prefix) if label.text not in known)
    return Overlap(test.name, len(test_lines), len(shared), tuple(examples), unseen)


def _alike(
    spellings: Iterable[Spelling], key: Callable[[str], str]
) -> tuple[tuple[Spelling, ...], ...]:
    groups = defaultdict(list)
    for spelling in sorted(spellings, key=lambda each: -each.count):
        groups[key(spelling.text)].append(spelling)
    return tuple(tuple(group) for group in groups.values() if len(group) > 1)


def _bare_label(label: str) -> str:
    """Drop case and spacing, but not the sign of a number: -1 and 1 are two labels."""
    plain = spelling_key(unicodedata.normalize("NFKC", label)).casefold()
    return plain[:1] + SPACING.sub("", plain[1:]) if SPACING.sub("", plain) else plain


def _unicode_forms(corpus: Corpus) -> tuple[tuple[Spelling, ...], ...]:
    return _alike(_decomposed_and_twins(corpus), lambda word: unicodedata.normalize("NFC", word))


def _decomposed_and_twins(corpus: Corpus) -> Iterator[Spelling]:
    types, twins = corpus.types, set()
    if unicodedata.is_normalized("NFC", decode(types.join(np.arange(types.size), b" ").tobytes())):
        return
    for word, count in zip(map(decode, types.tokens()), corpus.counts.tolist(), strict=True):
        if (composed := unicodedata.normalize("NFC", word)) != word:
            yield Spelling(
                word, count, "NFD" if unicodedata.is_normalized("NFD", word) else "mixed"
            )
            twins.add(composed)
    for word in sorted(twins):
        if (found := types.id_of(encode(word))) >= 0:
            yield Spelling(word, int(corpus.counts[found]), "NFC")
