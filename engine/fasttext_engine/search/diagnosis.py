"""Whether the search or the model is to blame for one source's winner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.search.beam import NOTHING, Hypothesis, Search
from fasttext_engine.search.constraints import ALLOWED, REASONS
from fasttext_engine.search.gaps import Gap, find_gaps, turning_penalty
from fasttext_engine.search.generation import generate
from fasttext_engine.search.metrics import References
from fasttext_engine.search.rivals import (
    Rival,
    beats,
    best_rival,
    force_texts,
    wide_width,
    wide_winners,
)
from fasttext_engine.search.scorer import Scorer
from fasttext_engine.search.state import FINISHED, LIVE
from fasttext_engine.search.trace import Candidate, Fate, Trace, record

WIDEST_RESCUE = 64
SWEPT_WIDTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)


class Verdict(StrEnum):
    FOUND = "found"
    SEARCH_ERROR = "search error"  # the model prefers the expected output, and the search lost it
    MODEL_ERROR = "model error"  # the model prefers the winner, so no search would help
    BOTH = "search and model error"  # it beats the winner, and a wider beam's winner beats it
    UNREACHABLE = "unreachable"


@dataclass(frozen=True, slots=True)
class ForcedToken:
    """One token of the expected output, beside what the model would rather have written."""

    candidate: Candidate
    favourite: str
    loss: float  # the favourite's log-probability less this token's


@dataclass(frozen=True, slots=True)
class Fall:
    """Where the expected output left the beam. With no rank, the search had stopped by then."""

    step: int
    rank: int | None = None  # among all of that step's candidates, from 1
    gap: float | None = None  # how far its score was below the last one kept


@dataclass(frozen=True, slots=True)
class WidthResult:
    """What wins at some width."""

    width: int
    winner: Hypothesis


@dataclass(frozen=True)
class Diagnosis:
    text: str
    verdict: Verdict
    forced: tuple[ForcedToken, ...] = ()  # as far as the expected output can be written
    obstacle: str | None = None  # why it is unreachable
    fall: Fall | None = None
    rescue: WidthResult | None = None  # after a search error, the narrowest beam that finishes it
    beaten_by: WidthResult | None = None  # with both errors, the output that the model prefers
    unknown: tuple[str, ...] = ()  # its words outside the vocabulary, scored as the unknown token
    gaps: tuple[Gap, ...] = ()  # after a model error, where it falls behind the winner
    turning_penalty: float | None = None  # and a length penalty at which it would be ahead

    @property
    def tokens(self) -> tuple[int, ...]:
        return tuple(forced.candidate.token for forced in self.forced)

    @property
    def score(self) -> float | None:
        return None if self.obstacle else self.forced[-1].candidate.score

    @property
    def log_prob(self) -> float | None:
        return None if self.obstacle else self.forced[-1].candidate.log_prob

    @property
    def losses(self) -> list[ForcedToken]:
        """Return the tokens where the model wanted something else, worst first."""
        return sorted((f for f in self.forced if f.loss > 0), key=lambda forced: -forced.loss)


@dataclass(frozen=True)
class SearchCheck:
    """What a much wider beam and the expected output show about a search."""

    width: int  # of that beam
    rival: Rival | None = None  # None if nothing is known to beat the winner
    route: Diagnosis | None = None  # the rival's tokens, and where the search lost it


def diagnose(
    scorer: Scorer,
    trace: Trace,
    expected: str,
    monitor: Monitor | None = None,
    *,
    rescue: bool = True,
) -> Diagnosis:
    """Force `expected` through the scorer, and compare it with the winner of `trace`.

    A rescue takes up to 65 more searches; `find_rescue` can add it later.
    """
    words = scorer.split(expected, trace.source)
    found = _same_text(scorer, trace, words)
    if found is None:
        result = _force_words(scorer, trace, expected, words)
    else:
        result = _force(scorer, trace, expected, found.tokens)
    if (score := result.score) is None:
        return result
    winner = trace.hypotheses[0] if trace.hypotheses else NOTHING
    if result.tokens == winner.tokens and not result.unknown:
        return replace(result, verdict=Verdict.FOUND)
    result = replace(result, fall=_find_fall(scorer, trace, result))
    if result.fall is None or score <= winner.score:
        path = [forced.candidate for forced in result.forced]
        return replace(
            result,
            gaps=find_gaps(scorer, path, trace.winning_path),
            turning_penalty=turning_penalty(path[-1], trace.winning_path[-1], trace.settings),
        )
    result = replace(result, verdict=Verdict.SEARCH_ERROR)
    return find_rescue(scorer, trace, result, monitor) if rescue else result


def _same_text(scorer: Scorer, trace: Trace, words: list[str]) -> Hypothesis | None:
    """A text can have several spellings in tokens. If the search found one, that one counts."""
    text = scorer.join(words)
    if scorer.split(text, trace.source) != words:  # it has tokens that the text leaves out
        return None
    return next((each for each in trace.hypotheses if each.text.strip() == text.strip()), None)


def _force_words(scorer: Scorer, trace: Trace, expected: str, words: list[str]) -> Diagnosis:
    tokens: list[int] = []

    def unreachable(obstacle: str) -> Diagnosis:
        start = _force(scorer, trace, expected, tuple(tokens))
        return replace(start, verdict=Verdict.UNREACHABLE, obstacle=start.obstacle or obstacle)

    for word in words:
        if len(tokens) == (limit := trace.length_limit):
            return unreachable(f"its {len(words)} tokens are over the maximum length, {limit}")
        if (token := scorer.token_ids.get(word, scorer.stand_in())) is None:
            return unreachable(f"“{word}” is not in the model's vocabulary")
        tokens.append(token)
    ended = len(tokens) == trace.length_limit or (tokens and tokens[-1] in scorer.end_tokens)
    spellings = [tokens] if ended else [[*tokens, end] for end in scorer.end_tokens]
    if not spellings:
        return unreachable(f"this model has no end token, and writes {trace.length_limit} tokens")
    results = [_force(scorer, trace, expected, tuple(spelling)) for spelling in spellings]
    best = max(results, key=lambda result: -np.inf if result.score is None else result.score)
    unknown = [
        scorer.join([word]).strip()
        for word, forced in zip(words, best.forced, strict=False)
        if word not in scorer.token_ids and not forced.candidate.label.endswith(f"→{word}")
    ]
    return replace(best, unknown=tuple(dict.fromkeys(unknown)))


def _force(scorer: Scorer, trace: Trace, expected: str, tokens: tuple[int, ...]) -> Diagnosis:
    """Score `tokens` by forced decoding, with the same search and constraints."""
    search = Search(scorer, [trace.source], trace.settings, inspected=True, guides=[tokens])
    forced: list[ForcedToken] = []
    obstacle = None
    for token, step in zip(tokens, record(search), strict=False):
        if step.cut == 0:
            reason = REASONS.get(search.state.reasons.item(0, token), "given no probability")
            obstacle = f"“{scorer.label(token)}” at step {step.number} is {reason}"
            break
        allowed = np.flatnonzero(search.state.reasons[0] == ALLOWED)
        favourite = int(allowed[search.log_probs(0, allowed).argmax()])
        best, own = search.log_probs(0, np.array([favourite, token])).tolist()
        forced.append(ForcedToken(step.candidates[0], scorer.label(favourite), best - own))
    if obstacle is None and len(forced) < len(tokens):
        obstacle = f"it goes on after the end token at step {len(forced)}"
    verdict = Verdict.UNREACHABLE if obstacle else Verdict.MODEL_ERROR
    return Diagnosis(expected, verdict, tuple(forced), obstacle)


def _find_fall(scorer: Scorer, trace: Trace, diagnosis: Diagnosis) -> Fall | None:
    tokens = diagnosis.tokens
    path = trace.follow(tokens)
    kept = [c for c in path if c.fate in (Fate.LIVE, Fate.FINISHED, Fate.STOPPED)]
    if len(kept) == len(tokens):
        return None
    if kept and kept[-1].fate is Fate.STOPPED:
        return Fall(len(kept) + 1)
    step = trace.steps[len(kept)]
    ends = len(kept) + 1 == len(tokens)
    # An ending must be among the top K, also where the cut is lower to make room for live ones.
    last_kept = step.candidates[min(trace.settings.width, step.cut) - 1 if ends else step.cut - 1]
    if len(path) > len(kept):
        rank = step.candidates.index(path[-1]) + 1
        return Fall(step.number, rank=rank, gap=last_kept.score - path[-1].score)
    # It is too far down for the trace to list, so take that step again and count.
    search = Search(scorer, [trace.source], trace.settings, inspected=True)
    for _ in range(step.number):
        search.advance()
    before = trace.steps[len(kept) - 1].candidates if kept else ()
    live = [candidate for candidate in before if candidate.fate is Fate.LIVE]
    row = live.index(kept[-1]) if kept else 0
    own = search.scores(np.array([row]), np.array([tokens[len(kept)]])).item()
    rivals = search.scores(*np.nonzero(search.state.reasons[: len(search.logits)] == ALLOWED))
    ahead = np.count_nonzero(rivals > own)
    if not search.rule.pooled:
        ahead += sum(c.fate in (Fate.FINISHED, Fate.HELD) and c.score > own for c in before)
    return Fall(step.number, rank=int(ahead) + 1, gap=last_kept.score - own)


def find_rescue(
    scorer: Scorer, trace: Trace, diagnosis: Diagnosis, monitor: Monitor | None = None
) -> Diagnosis:
    """Add the narrowest beam that finishes the expected output, if one of up to 64 does.

    A wider beam can lose what a narrower one keeps, so every width is tried in turn. If the
    winner there or at a much wider beam beats the expected output, the model is to blame too.
    """
    rescue = None
    for width in range(1, WIDEST_RESCUE + 1):
        if monitor:
            monitor.report(Progress("trying other widths", width / WIDEST_RESCUE))
        search = Search(scorer, [trace.source], replace(trace.settings, width=width))
        if _finishes(search, diagnosis.tokens):
            rescue = WidthResult(width, search.run(monitor).winners()[0])
            break
    (wide,) = wide_winners(scorer, [trace.source], trace.settings, monitor=monitor)
    own = _as_output(scorer, diagnosis)
    for other in (rescue, WidthResult(wide_width(scorer, trace.settings), wide)):
        if other and other.winner.tokens != own.tokens and beats(other.winner, own):
            return replace(diagnosis, verdict=Verdict.BOTH, rescue=rescue, beaten_by=other)
    return replace(diagnosis, rescue=rescue)


def _as_output(scorer: Scorer, diagnosis: Diagnosis) -> Hypothesis:
    if diagnosis.score is None or diagnosis.log_prob is None:
        return NOTHING
    text = diagnosis.text
    if diagnosis.unknown:
        tokens = (token for token in diagnosis.tokens if token not in scorer.end_tokens)
        text = scorer.join([scorer.vocabulary[token] for token in tokens])
    return Hypothesis(text, diagnosis.score, diagnosis.log_prob, diagnosis.tokens)


def check_search(
    scorer: Scorer,
    trace: Trace,
    diagnosis: Diagnosis | None = None,
    monitor: Monitor | None = None,
    *,
    references: Sequence[str] = (),
) -> SearchCheck:
    """Look for any output that the model scores higher than the winner. It needs no reference.

    The expected output and any other `references` may supply it, and judge whether it is better.
    """
    winner = trace.hypotheses[0] if trace.hypotheses else NOTHING
    width = wide_width(scorer, trace.settings)
    (wide,) = wide_winners(scorer, [trace.source], trace.settings, monitor=monitor)
    if diagnosis and diagnosis.beaten_by and beats(diagnosis.beaten_by.winner, wide):
        wide, width = diagnosis.beaten_by.winner, diagnosis.beaten_by.width
    texts = list(dict.fromkeys([diagnosis.text, *references] if diagnosis else references))
    forced = force_texts(scorer, [(trace.source, text) for text in texts], trace.settings, monitor)
    if (rival := best_rival(winner, wide, width, forced)) is None:
        return SearchCheck(width)
    if texts:
        rival = rival.judged(winner, References([texts]), 0)
    route = _force(scorer, trace, rival.output.text, rival.output.tokens)
    route = replace(route, verdict=Verdict.SEARCH_ERROR, fall=_find_fall(scorer, trace, route))
    return SearchCheck(width, rival, route)


def _finishes(search: Search, tokens: tuple[int, ...]) -> bool:
    """Advance only for as long as `tokens` stays in the beam."""
    place, fate = 0, LIVE
    for token in tokens:
        if fate != LIVE:
            return False
        search.advance()
        nodes = search.state.nodes[search.step, 0]
        places = np.flatnonzero((nodes["parent"] == place) & (nodes["token"] == token))
        if len(places) == 0:
            return False
        place, fate = places[0], nodes["fate"][places[0]]
    return fate == FINISHED


def sweep_widths(
    scorer: Scorer, trace: Trace, diagnosis: Diagnosis | None = None
) -> Iterator[WidthResult]:
    """Yield the winner at the usual widths, the trace's own and a rescue's, narrowest first."""
    rescues = [diagnosis.rescue.width] if diagnosis and diagnosis.rescue else []
    for width in sorted({*SWEPT_WIDTHS, trace.settings.width, *rescues}):
        settings = replace(trace.settings, width=width)
        yield WidthResult(width, generate(scorer, [trace.source], settings)[0])
