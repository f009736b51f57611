"""A whole search of one source, kept so that a person can step through it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from fasttext_engine.compute.arrays import Floats
from fasttext_engine.errors import InputError
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.search.beam import Hypothesis, Search
from fasttext_engine.search.constraints import ALLOWED, BANNED, EXCLUDED, NO_TOKEN, REASONS
from fasttext_engine.search.scorer import Scorer
from fasttext_engine.search.settings import Settings
from fasttext_engine.search.state import (
    EMPTY,
    EVICTED,
    FINISHED,
    HELD,
    LATE,
    LIVE,
    PRUNED,
    STOPPED,
    length_divisor,
)

LISTED_BLOCKED = 3
BANNED_REASON = REASONS[BANNED]
CUT_OFF = "cut off at the maximum length"


class Fate(StrEnum):
    LIVE = "live"
    FINISHED = "finished"
    HELD = "held"
    PRUNED = "pruned"
    EVICTED = "evicted"
    LATE = "late"
    STOPPED = "stopped"
    BLOCKED = "blocked"


FATES = {
    LIVE: (Fate.LIVE, "goes on"),
    FINISHED: (Fate.FINISHED, "finished"),
    HELD: (Fate.HELD, "finished earlier, and keeps its slot"),
    PRUNED: (Fate.PRUNED, "below the cut"),
    EVICTED: (Fate.EVICTED, "finished earlier; loses its slot but is remembered"),
    LATE: (Fate.LATE, "would end, but is not among the top candidates"),
    STOPPED: (Fate.STOPPED, "the search stopped, having enough finished outputs"),
}
ABOVE_CUT = (Fate.LIVE, Fate.FINISHED, Fate.HELD, Fate.LATE, Fate.STOPPED)


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """An output so far: score = (parent's log_prob + token_log_prob) / divisor + coverage."""

    parent: "Candidate | None" = field(repr=False)
    token: int
    label: str
    length: int
    token_log_prob: float
    log_prob: float
    divisor: float
    coverage: float
    score: float
    fate: Fate
    reason: str
    attention: Floats | None = field(repr=False)  # over the source, as the token was chosen

    @property
    def probability(self) -> float:
        """Of its last token."""
        return math.exp(min(self.token_log_prob, 0))

    @property
    def path(self) -> list["Candidate"]:
        """Return the candidates that led here, first token first."""
        path = [self]
        while (parent := path[-1].parent) is not None:
            path.append(parent)
        return path[::-1]

    @property
    def tokens(self) -> tuple[int, ...]:
        return tuple(candidate.token for candidate in self.path)


@dataclass(frozen=True, slots=True)
class Step:
    """The best candidates in order, then the best of those that a constraint blocked."""

    number: int  # from 1
    candidates: tuple[Candidate, ...]
    cut: int  # how many stand above the cut


@dataclass(frozen=True)
class Trace:
    source: str
    source_tokens: tuple[str, ...]
    settings: Settings
    length_limit: int
    separator: str  # between labels
    warnings: tuple[str, ...]
    steps: tuple[Step, ...]
    hypotheses: tuple[Hypothesis, ...]  # best first; none if the constraints allow no output

    @cached_property
    def winning_path(self) -> list[Candidate]:
        return self.follow(self.hypotheses[0].tokens) if self.hypotheses else []

    @cached_property
    def _children(self) -> dict[tuple[Candidate | None, int], Candidate]:
        new = (c for step in self.steps for c in step.candidates if c.length == step.number)
        return {(candidate.parent, candidate.token): candidate for candidate in new}

    def follow(self, tokens: tuple[int, ...]) -> list[Candidate]:
        """Return the listed candidates along `tokens`, as far as there are any."""
        path: list[Candidate] = []
        for token in tokens:
            if (child := self._children.get((path[-1] if path else None, token))) is None:
                break
            path.append(child)
        return path

    def first_difference(self, other: "Trace") -> int | None:
        """Return the first step at which the two searches keep different outputs."""
        numbers: dict[tuple[int, int], int] = {}  # each output's, by its parent's and its token
        number_of: dict[Candidate | None, int] = {None: -1}

        def kept(step: Step) -> set[int]:
            for c in step.candidates[: step.cut]:
                number_of[c] = numbers.setdefault((number_of[c.parent], c.token), len(numbers))
            return {number_of[c] for c in step.candidates[: step.cut]}

        for mine, theirs in zip(self.steps, other.steps, strict=False):
            if kept(mine) != kept(theirs):
                return mine.number
        shorter, longer = sorted([len(self.steps), len(other.steps)])
        return shorter + 1 if shorter < longer else None


def trace_search(
    scorer: Scorer, source: str, settings: Settings | None = None, monitor: Monitor | None = None
) -> Trace:
    if not source.strip():
        raise InputError("The source is empty.")
    search = Search(scorer, [source], settings or scorer.defaults, inspected=True)
    limit, steps = int(search.constraints.limits[0]), []
    for step in record(search):
        steps.append(step)
        if monitor:
            monitor.report(Progress("searching", step.number / limit))
    return Trace(
        source=source,
        source_tokens=tuple(search.source_tokens[0]),
        settings=search.settings,
        length_limit=limit,
        separator=scorer.separator,
        warnings=(*scorer.notes, *scorer.warnings(source)),
        steps=tuple(steps),
        hypotheses=tuple(search.hypotheses(0)),
    )


def record(search: Search) -> Iterator[Step]:
    """Run an inspected search of one source, and yield each step as it is taken."""
    before: tuple[Candidate, ...] = ()
    while not search.done:
        search.advance()
        step = _StepReader(search, before).read()
        before = step.candidates
        yield step


class _StepReader:
    """Turns the arrays of a search's last step into candidates."""

    def __init__(self, search: Search, before: tuple[Candidate, ...]) -> None:
        self.search, self.before = search, before
        self.parents: list[Candidate | None] = [c for c in before if c.fate is Fate.LIVE] or [None]
        self.divisor = length_divisor(search.step, search.rule)
        self.attention = search.attention[:, : len(search.source_tokens[0])].copy()

    def read(self) -> Step:
        search, listed = self.search, []
        nodes = search.state.nodes[search.step, 0].tolist()
        at_limit = search.step == search.constraints.limits[0]
        end_is_forced = at_limit and search.scorer.forced_end is not None
        for place, code, row, token, focus, log_prob, score in nodes:
            if code == EMPTY:
                break
            fate, reason = FATES[code]
            if token == NO_TOKEN:
                listed.append(replace(self.before[place], fate=fate, reason=reason))
                continue
            if fate is Fate.FINISHED and (token not in search.scorer.end_tokens or end_is_forced):
                reason = CUT_OFF
            candidate = self._candidate(row, token, log_prob, score, fate, reason)
            if focus != NO_TOKEN:
                copied = f"{candidate.label}→{search.source_tokens[0][focus]}"
                candidate = replace(candidate, label=copied)
            listed.append(candidate)
        cut = sum(candidate.fate in ABOVE_CUT for candidate in listed)
        threshold = listed[cut - 1].score if cut >= search.rule.width else -np.inf
        return Step(search.step, (*listed, *self._blocked(threshold)), cut)

    def _blocked(self, threshold: float) -> Iterator[Candidate]:
        """Yield the best candidates that would have stood above the cut but for a constraint."""
        search = self.search
        reasons = search.state.reasons[: len(self.parents)]
        blocked = np.flatnonzero((reasons != ALLOWED) & (reasons != EXCLUDED))
        rows, tokens = np.divmod(blocked, reasons.shape[1])
        scores, log_probs = search.scores(rows, tokens), search.log_probs(rows, tokens)
        for best in np.argsort(-scores)[:LISTED_BLOCKED].tolist():
            row, token, score = rows.item(best), tokens.item(best), scores.item(best)
            if score > threshold:
                log_prob = self._log_prob_before(row) + log_probs.item(best)
                reason = REASONS[reasons.item(row, token)]
                yield self._candidate(row, token, log_prob, score, Fate.BLOCKED, reason)

    def _log_prob_before(self, row: int) -> float:
        return parent.log_prob if (parent := self.parents[row]) else 0.0

    def _candidate(
        self, row: int, token: int, log_prob: float, score: float, fate: Fate, reason: str
    ) -> Candidate:
        search = self.search
        ends = token in search.scorer.end_tokens or search.step == search.constraints.limits[0]
        return Candidate(
            parent=self.parents[row],
            token=token,
            label=search.scorer.label(token),
            length=search.step,
            token_log_prob=log_prob - self._log_prob_before(row),
            log_prob=log_prob,
            divisor=self.divisor,
            coverage=search.coverage.item(row) if ends else 0.0,
            score=score,
            fate=fate,
            reason=reason,
            attention=self.attention[row] if self.attention.size else None,
        )
