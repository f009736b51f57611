"""Where an output falls behind the winner, and whether a length penalty would make that up."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from fasttext_engine.search.scorer import Scorer
from fasttext_engine.search.settings import Settings
from fasttext_engine.search.state import penalised_length, score
from fasttext_engine.search.trace import Candidate

PENALTIES = [tenths / 10 for tenths in range(21)]  # those that are worth suggesting
Path = Sequence[Candidate]


@dataclass(frozen=True, slots=True)
class Gap:
    """A stretch of an output, beside what the winner has there. Either may be empty."""

    step: int  # of the stretch's least likely token, or where it would begin
    text: str
    winner_text: str
    size: float  # its part of the difference in score; all sum to that, less the coverage penalty


def find_gaps(scorer: Scorer, path: Path, winner: Path) -> tuple[Gap, ...]:
    """Align the two outputs, and share the difference in score among the parts, largest first."""
    gaps = []
    for (start, other), (stop, other_stop) in pairwise(_boundaries(path, winner)):
        own, theirs = path[start:stop], winner[other:other_stop]
        size = _share(theirs, winner) - _share(own, path)
        worst = min(own, key=lambda candidate: candidate.token_log_prob, default=None)
        step = worst.length if worst else min(start + 1, len(path))
        gaps.append(Gap(step, _text(scorer, own), _text(scorer, theirs), size))
    return tuple(sorted(gaps, key=lambda gap: -gap.size))


def _boundaries(path: Path, winner: Path) -> list[tuple[int, int]]:
    """Return the places in both where they part or meet. One shared token midway is chance."""
    tokens, others = ([candidate.token for candidate in each] for each in (path, winner))
    first, last = (0, 0), (len(tokens), len(others))
    places = {first, last}
    for start, other, size in SequenceMatcher(None, tokens, others, False).get_matching_blocks():
        ends = {(start, other), (start + size, other + size)}
        if size > 1 or ends & {first, last}:
            places |= ends
    return sorted(places)


def _share(part: Path, whole: Path) -> float:
    return sum(candidate.token_log_prob for candidate in part) / whole[-1].divisor


def _text(scorer: Scorer, part: Path) -> str:
    """Return readable text, or the labels of tokens that have none, such as the end token."""
    names = [_name(scorer, each) for each in part if each.token not in scorer.end_tokens]
    return scorer.join(names).strip() or " ".join(candidate.label for candidate in part)


def _name(scorer: Scorer, candidate: Candidate) -> str:
    """An unknown token's label ends with the word that it copies."""
    if candidate.token == scorer.unknown_token:
        return candidate.label.split("→", 1)[-1]
    return scorer.vocabulary[candidate.token]


def turning_penalty(last: Candidate, winner: Candidate, settings: Settings) -> float | None:
    """Return the nearest usual length penalty at which an output would outscore the winner."""

    def rescored(ending: Candidate, penalty: float) -> float:
        divisor = penalised_length(ending.length, settings.rule == "transformers", penalty)
        return score(ending.log_prob, divisor, ending.coverage)

    turning = [each for each in PENALTIES if rescored(last, each) > rescored(winner, each)]
    return min(turning, key=lambda each: abs(each - settings.length_penalty), default=None)
