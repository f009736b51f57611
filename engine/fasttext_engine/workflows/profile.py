"""The statistics of a data file that the recipe and the notices go by."""

from dataclasses import dataclass

import numpy as np

from fasttext_engine.text.corpus import EOS_ID, Corpus

SAMPLE_TOKENS = 20_000


@dataclass(frozen=True, slots=True)
class Profile:
    lines: int  # labelled ones, or if there are none, all that are not blank
    labels: int
    words: int
    distinct_words: int
    characters_a_word: float
    non_ascii: float  # share of the characters
    ideographic: float  # share that take three bytes, as those of Chinese, Japanese and Thai do
    majority: float  # share of the lines that have the most frequent label
    taught_lines: int = 0  # of `lines`, those that a teacher labels

    @property
    def words_a_line(self) -> float:
        return self.words / max(self.lines, 1)

    @property
    def is_mostly_taught(self) -> bool:
        return self.taught_lines > self.lines / 2

    @property
    def is_unspaced(self) -> bool:
        return self.ideographic > 0.5 and self.characters_a_word > 6

    @property
    def mixes_scripts(self) -> bool:
        return 0.2 < self.non_ascii < 0.8 and self.distinct_words > 0.2 * self.words


def profile_of(corpus: Corpus, prefix: str) -> Profile:
    is_label = corpus.is_label(prefix)
    is_word = ~is_label & (corpus.counts > 0)
    is_word[EOS_ID] = False
    lines = len(corpus.labelled_lines(prefix)) or int((corpus.lines.lengths > 1).sum())
    words = int(corpus.counts[is_word].sum())
    # Evenly spaced occurrences, so that the figures do not depend on blank lines or line order.
    ends = np.cumsum(corpus.counts * is_word)
    sample = np.searchsorted(ends, np.linspace(1, words, min(words, SAMPLE_TOKENS)))
    text = corpus.types.join(sample)
    leads = text[text & 0xC0 != 0x80]  # one byte for each character
    characters = max(len(leads), 1)
    return Profile(
        lines=lines,
        labels=int((is_label & (corpus.counts > 0)).sum()),
        words=words,
        distinct_words=int(is_word.sum()),
        characters_a_word=characters / max(len(sample), 1),
        non_ascii=float((leads >= 0x80).sum() / characters),
        ideographic=float((leads >> 4 == 0xE).sum() / characters),
        majority=min(float(corpus.counts[is_label].max(initial=0) / max(lines, 1)), 1.0),
    )
