"""Scoring a decoder on a test set, and diagnosing each sentence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.search.beam import Hypothesis
from fasttext_engine.search.generation import generate
from fasttext_engine.search.metrics import (
    CorpusScores,
    References,
    is_exact,
    is_repeating,
    suitable_measure,
)
from fasttext_engine.search.rivals import (
    Effect,
    Rival,
    best_rival,
    force_texts,
    wide_width,
    wide_winners,
)
from fasttext_engine.search.scorer import Scorer
from fasttext_engine.search.settings import Settings

FIRST_CHUNK = 8  # sources; chunks then double, so that the first results come at once


class Fault(StrEnum):
    """What can be wrong with a sentence. It may have several."""

    MODEL_ERROR = "model error"
    SEARCH_BETTER = "search error, better if mended"
    SEARCH_WORSE = "search error, worse if mended"
    SEARCH_SAME = "search error, no change if mended"
    EMPTY = "empty"
    CUT_OFF = "cut off"
    REPEATING = "repeating"
    UNKNOWN_WORD = "unknown word in the reference"
    UNREACHABLE = "unreachable reference"
    MISREAD = "source not fully read"


SEARCH_FAULTS = {
    Effect.BETTER: Fault.SEARCH_BETTER,
    Effect.WORSE: Fault.SEARCH_WORSE,
    Effect.SAME: Fault.SEARCH_SAME,
}


class PairSet:
    """Distinct sources, in the order of the file, each with all of its references."""

    is_sample = False

    def __init__(self, pairs: Iterable[tuple[str, str]], notices: Sequence[str] = ()) -> None:
        self.notices = tuple(notices)  # from reading the file
        grouped: dict[str, list[str]] = {}
        for source, target in pairs:
            grouped.setdefault(source, []).append(target)
        self.sources = list(grouped)
        self.references = References(list(grouped.values()))
        self.measure = suitable_measure([targets[0] for targets in grouped.values()])

    def sample(self, most: int) -> "PairSet":
        """Return at most so many sources, evenly spaced."""
        count = len(self.sources)
        if count <= most:
            return self
        numbers = (place * count // most for place in range(most))
        answers = self.references.answers
        pairs = ((self.sources[n], target) for n in numbers for target in answers[n])
        sample = PairSet(pairs, self.notices)
        sample.is_sample = True
        return sample


@dataclass(frozen=True, slots=True)
class SentenceResult:
    number: int  # among the distinct sources, from 1
    source: str
    references: tuple[str, ...]  # first the one that was written, or else the likeliest
    output: Hypothesis
    chrf: float
    faults: tuple[Fault, ...]
    rival: Rival | None
    unknown: tuple[str, ...]  # words of the first reference that the model cannot write
    warnings: tuple[str, ...]  # about the source


@dataclass(frozen=True, repr=False)
class DecoderReport:
    """The first sentences of a test set, or all of them."""

    settings: Settings
    wide_width: int  # of the beam that looked for search errors
    measure: str  # BLEU or exact match, whichever suits the references
    scores: CorpusScores
    mended: CorpusScores  # if each search error's output replaced the winner
    signatures: dict[str, str]
    sentences: tuple[SentenceResult, ...]
    total: int  # sources in the test set

    def __repr__(self) -> str:
        return f"DecoderReport({len(self.sentences):,} sentences, {self.scores})"

    @property
    def search_errors(self) -> int:
        return sum(sentence.rival is not None for sentence in self.sentences)

    @cached_property
    def worst(self) -> dict[Fault, list[SentenceResult]]:
        """The sentences with each fault: by how much mending changes them, or else by chrF."""
        by_chrf = sorted(self.sentences, key=lambda sentence: sentence.chrf)
        found = {fault: [each for each in by_chrf if fault in each.faults] for fault in Fault}
        for fault in SEARCH_FAULTS.values():
            found[fault].sort(key=lambda each: -_chrf_change(each))
        return found


def _chrf_change(sentence: SentenceResult) -> float:
    return abs(sentence.rival.chrf_change or 0) if sentence.rival else 0


class _Outputs(NamedTuple):
    winner: Hypothesis
    wide: Hypothesis
    wide_width: int
    references: dict[str, Hypothesis]


def evaluate_in_parts(
    scorer: Scorer, pairs: PairSet, settings: Settings, threads: int | None, monitor: Monitor
) -> Iterator[DecoderReport]:
    """Yield a report on more and more of the sources, and last on all of them."""
    # A source that the model refuses should stop the work before it starts.
    warnings = [scorer.warnings(source) for source in pairs.sources]
    done: list[SentenceResult] = []
    total, began = len(pairs.sources), monitor.clock()
    monitor.report(Progress("decoding", 0))
    while len(done) < total:
        largest = max(256, len(done) // 4) if scorer.thread_safe else 32
        size = min(max(len(done), FIRST_CHUNK), largest)
        numbers = range(len(done), min(len(done) + size, total))
        sources = [pairs.sources[number] for number in numbers]
        winners = generate(scorer, sources, settings, threads, monitor)
        wide = wide_winners(scorer, sources, settings, threads, monitor)
        answers = pairs.references.answers
        wanted = [(pairs.sources[number], text) for number in numbers for text in answers[number]]
        forced = dict(zip(wanted, force_texts(scorer, wanted, settings, monitor), strict=True))
        for number, winner, wider in zip(numbers, winners, wide, strict=True):
            references = {text: forced[pairs.sources[number], text] for text in answers[number]}
            found = _Outputs(winner, wider, wide_width(scorer, settings), references)
            done.append(_judge(scorer, pairs, number, found, warnings[number]))
        seconds_left = (monitor.clock() - began) * (total / len(done) - 1)
        monitor.report(Progress("decoding", len(done) / total, seconds_left=seconds_left))
        yield _report(scorer, pairs, settings, done)


def _judge(
    scorer: Scorer, pairs: PairSet, number: int, found: _Outputs, warnings: tuple[str, ...]
) -> SentenceResult:
    source, winner, forced = pairs.sources[number], found.winner, found.references
    references = sorted(
        forced, key=lambda text: (not is_exact(winner.text, [text]), -forced[text].score)
    )
    likeliest, is_right = forced[references[0]], is_exact(winner.text, references)
    rival = best_rival(winner, found.wide, found.wide_width, list(forced.values()))
    if rival:
        rival = rival.judged(winner, pairs.references, number)
    unknown = [] if is_right else _unknown_words(scorer, source, references[0], likeliest)
    best_known = rival.output if rival else winner
    is_unreachable = not is_right and not likeliest.tokens
    has_fault = {
        Fault.MODEL_ERROR: not (
            is_right or is_unreachable or is_exact(best_known.text, references)
        ),
        Fault.EMPTY: not winner.text.strip(),
        Fault.CUT_OFF: winner.cut_off,
        Fault.REPEATING: is_repeating(winner.text, references),
        Fault.UNKNOWN_WORD: bool(unknown),
        Fault.UNREACHABLE: is_unreachable,
        Fault.MISREAD: bool(warnings),
    }
    if rival and rival.effect:
        has_fault[SEARCH_FAULTS[rival.effect]] = True
    return SentenceResult(
        number=number + 1,
        source=source,
        references=tuple(references),
        output=winner,
        chrf=pairs.references.sentence_chrf(number, winner.text),
        faults=tuple(fault for fault in Fault if has_fault.get(fault)),
        rival=rival,
        unknown=tuple(unknown),
        warnings=warnings,
    )


def _unknown_words(scorer: Scorer, source: str, reference: str, forced: Hypothesis) -> list[str]:
    """Return the words outside the vocabulary, except those that were copied from the source."""
    copied = scorer.split(forced.text, source) if scorer.unknown_token is not None else []
    words = dict.fromkeys(scorer.split(reference, source))
    lacking = [word for word in words if word not in scorer.token_ids and word not in copied]
    return [scorer.join([word]).strip() for word in lacking]


def _report(
    scorer: Scorer, pairs: PairSet, settings: Settings, done: Sequence[SentenceResult]
) -> DecoderReport:
    mended = [(each.rival.output if each.rival else each.output).text for each in done]
    return DecoderReport(
        settings=settings,
        wide_width=wide_width(scorer, settings),
        measure=pairs.measure,
        scores=pairs.references.scores([each.output.text for each in done]),
        mended=pairs.references.scores(mended),
        signatures=pairs.references.signatures,
        sentences=tuple(done),
        total=len(pairs.sources),
    )
