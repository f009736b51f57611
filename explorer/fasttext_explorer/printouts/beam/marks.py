"""The signs and styles that every picture of a search shares."""

import itertools
import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from rich.cells import cell_len
from rich.text import Text

from fasttext_engine.search.diagnosis import Diagnosis, Verdict
from fasttext_engine.search.trace import Candidate, Fate, Trace
from fasttext_engine.seq2seq.tokens import JOINER
from fasttext_explorer.safe_text import visible

WINNER, EXPECTED = "green", "magenta"
JOINT = re.compile(f" ?{JOINER} ?")
LONGEST_LABEL = 24  # cells
# Each fate's sign and style. A sign is one cell wide.
FATES = {
    Fate.LIVE: ("", ""),
    Fate.FINISHED: ("✓", ""),
    Fate.HELD: ("✓", ""),
    Fate.STOPPED: ("■", "dim"),
    Fate.LATE: ("✗", "dim"),
    Fate.PRUNED: ("✗", "dim"),
    Fate.EVICTED: ("✓", "dim"),
    Fate.BLOCKED: ("⊘", "red"),
}
LEGEND = Text.assemble(
    ("★ winner", WINNER), "  ", ("◆ expected", EXPECTED), "  ✓ finished  ✗ pruned  ⊘ blocked"
)


class Paths:
    """A search, with the ways that its winner and the expected output take through it."""

    def __init__(self, trace: Trace, diagnosis: Diagnosis | None = None) -> None:
        self.trace, self.diagnosis = trace, diagnosis
        self.expected = trace.follow(diagnosis.tokens) if diagnosis else []
        # Where the search never listed the expected output, this is how it would have gone on.
        forced = diagnosis.forced if diagnosis else ()
        self.unlisted = [token.candidate for token in forced[len(self.expected) :]]

    @cached_property
    def _winning(self) -> set[tuple[Candidate | None, int]]:
        return set(map(identity, self.trace.winning_path))

    @cached_property
    def _expected(self) -> set[tuple[Candidate | None, int]]:
        return set(map(identity, [*self.expected, *self.unlisted]))

    @property
    def is_lost(self) -> bool:
        """Whether an output was expected and does not win."""
        return self.diagnosis is not None and self.diagnosis.verdict is not Verdict.FOUND

    @cached_property
    def extended(self) -> set[Candidate | None]:
        """The candidates of which some continuation stood above the next cut."""
        return {kept.parent for step in self.trace.steps for kept in step.candidates[: step.cut]}

    def wins(self, candidate: Candidate) -> bool:
        return identity(candidate) in self._winning

    def is_expected(self, candidate: Candidate) -> bool:
        return identity(candidate) in self._expected

    def style(self, candidate: Candidate) -> str:
        if self.wins(candidate):
            return WINNER
        return EXPECTED if self.is_expected(candidate) else FATES[candidate.fate][1]

    def signs(self, candidate: Candidate) -> Text:
        """Return two cells, which say whose path a candidate is on without need of colour."""
        star, diamond = self.wins(candidate), self.is_expected(candidate)
        return Text.assemble(("★" if star else " ", WINNER), ("◆" if diamond else " ", EXPECTED))

    def through(self, candidate: Candidate) -> list[Candidate]:
        """Return its path, and what follows if that is the winner's or the expected output's."""
        if self.wins(candidate):
            return self.trace.winning_path
        return [*self.expected, *self.unlisted] if self.is_expected(candidate) else candidate.path

    def rows(self, step: int) -> list[Candidate]:
        """Return a step's candidates, and the expected output's if the search has lost it."""
        lost = [candidate for candidate in self.unlisted if candidate.length == step]
        return [*self.trace.steps[step - 1].candidates, *lost]


def identity(candidate: Candidate) -> tuple[Candidate | None, int]:
    """The same for a finished output and for its copies in later steps."""
    return candidate.parent, candidate.token


def number(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")


@lru_cache(4096)
def label(text: str) -> str:
    """Return a token safe to show, with its spaces in sight and its length bounded."""
    shown = Text(visible(text).replace(" ", "␣"))
    shown.truncate(LONGEST_LABEL, overflow="ellipsis")
    return shown.plain


def in_runs(pieces: Iterable[tuple[str, str]]) -> Text:
    """Join texts and styles with one span for each run of a style, as drawing costs by the span."""
    runs = itertools.groupby(pieces, lambda piece: piece[1])
    return Text.assemble(*(("".join(text for text, _ in run), style) for style, run in runs))


def spelled(path: Sequence[Candidate], separator: str, cells: int) -> Text:
    """Return the tokens with the newest in bold, dropping the oldest if there is no room."""
    newest, before = label(path[-1].label), ""
    for candidate in path[-2::-1]:
        longer = label(candidate.label) + separator + before
        if cell_len(_as_text(longer, newest) + newest) > cells - (candidate.length > 1):
            before = f"…{before}"
            break
        before = longer
    text = Text.assemble(_as_text(before, newest), (newest, "bold"))
    text.truncate(cells, overflow="ellipsis", pad=True)
    return text


def _as_text(before: str, newest: str) -> str:
    """Tokens mark a space with "▁", or the lack of one with a tie. Only the newest shows that."""
    before = before.removesuffix(" ") if newest.startswith(JOINER) else before
    return JOINT.sub("", before).replace("▁", " ").lstrip()
