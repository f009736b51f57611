"""How near outputs come to their references. BLEU and chrF are sacrebleu's own."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mean
from typing import Any

BLEU, EXACT_MATCH = "BLEU", "exact match"
HAN, KANA_AND_THAI = "\u3400-\u9fff", "\u3040-\u30ff\u0e00-\u0e7f"
WORD = re.compile(rf"[{HAN}{KANA_AND_THAI}]|[^\W{HAN}{KANA_AND_THAI}]+")
SAMPLE = 2000  # references, from which their language and their kind are judged
ALPHABET = 90  # so few tokens are letters or phonemes, even with spaces between them
LONGEST_LOOP = 20  # words


@dataclass(frozen=True, slots=True)
class CorpusScores:
    bleu: float  # 0 to 100
    chrf: float  # 0 to 100
    exact: float  # the share of outputs that equal one of their references
    length_ratio: float  # as in BLEU: the outputs' words over the nearest references'

    def points(self, measure: str) -> float:
        """Return BLEU or exact match, from 0 to 100."""
        return self.bleu if measure == BLEU else 100 * self.exact


def suitable_measure(targets: Sequence[str]) -> str:
    """Return BLEU for sentences, which have many right answers, and otherwise exact match."""
    sample = [WORD.findall(target) for target in targets[:: len(targets) // SAMPLE + 1]]
    counts = Counter(word for words in sample for word in words)
    seen_once = sum(count == 1 for count in counts.values())
    is_open_vocabulary = len(counts) > ALPHABET and seen_once > len(counts) / 4
    return BLEU if is_open_vocabulary and mean(map(len, sample)) >= 4 else EXACT_MATCH


def is_exact(output: str, references: Iterable[str]) -> bool:
    return any(output.split() == reference.split() for reference in references)


def is_repeating(output: str, references: Iterable[str]) -> bool:
    """Whether it says a phrase twice running, or a word three times, and no reference does."""
    return _has_loop(output) and not any(map(_has_loop, references))


def _has_loop(text: str) -> bool:
    words = WORD.findall(text.lower())
    for period in range(1, min(len(words) // 2, LONGEST_LOOP) + 1):
        run = 0
        for word, later in zip(words, words[period:], strict=False):
            run = run + 1 if word == later else 0
            if run >= max(period, 2):
                return True
    return False


class References:
    """The right answers for some sources, against which outputs are scored by source number.

    Each output's n-gram statistics are kept, since most recur across searches. A corpus score is
    computed from their sums, with the two methods that sacrebleu's significance tests use.
    """

    def __init__(self, answers: Sequence[Sequence[str]]) -> None:
        from sacrebleu import metrics

        self.answers = answers
        self._bleu = metrics.BLEU(tokenize=self._tokenizer(), force=True)
        self._chrf = metrics.CHRF()
        self._known: dict[tuple[Any, int, str], list[int]] = {}

    def _tokenizer(self) -> str:
        """The usual tokenizer would take a sentence without spaces for one word."""
        text = "".join(each[0] for each in self.answers[:SAMPLE])
        if len(re.findall(f"[{KANA_AND_THAI}]", text)) > len(text) / 5:
            return "char"
        return "zh" if len(re.findall(f"[{HAN}]", text)) > len(text) / 5 else "13a"

    def _score(self, metric: Any, outputs: Iterable[tuple[int, str]]) -> Any:
        rows = []
        for number, output in outputs:
            if (key := (metric, number, output)) not in self._known:
                columns = [[reference] for reference in self.answers[number]]
                (self._known[key],) = metric._extract_corpus_statistics([output], columns)
            rows.append(self._known[key])
        return metric._compute_score_from_stats([sum(each) for each in zip(*rows, strict=True)])

    def sentence_chrf(self, number: int, output: str) -> float:
        return self._score(self._chrf, [(number, output)]).score

    def bleu(self, outputs: Sequence[str]) -> float:
        return self._score(self._bleu, enumerate(outputs)).score

    def chrf(self, outputs: Sequence[str]) -> float:
        return self._score(self._chrf, enumerate(outputs)).score

    def scores(self, outputs: Sequence[str]) -> CorpusScores:
        """Score the outputs of the first sources, of which there must be one or more."""
        bleu = self._score(self._bleu, enumerate(outputs))
        return CorpusScores(
            bleu=bleu.score,
            chrf=self.chrf(outputs),
            exact=sum(map(is_exact, outputs, self.answers)) / len(outputs),
            length_ratio=bleu.ratio,
        )

    @cached_property
    def signatures(self) -> dict[str, str]:
        """What a paper quotes so that its BLEU and chrF can be reproduced."""
        counts = set(map(len, self.answers))
        found = {}
        for name, metric in (("bleu", self._bleu), ("chrf", self._chrf)):
            metric.num_refs = min(counts) if len(counts) == 1 else -1
            found[name] = str(metric.get_signature())
        return found
