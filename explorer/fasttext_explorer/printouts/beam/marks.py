"""The signs and styles that every picture of a search shares."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from rich.cells import cell_len
from rich.text import Text

from fasttext_engine.search.diagnosis import Diagnosis, SearchCheck, Verdict
from fasttext_engine.search.trace import Candidate, Fate, Trace
from fasttext_engine.seq2seq.tokens import JOINER
from fasttext_explorer.safe_text import visible

WINNER, EXPECTED, RIVAL = "green", "magenta", "cyan"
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
    ("★ winner  ", WINNER),
    ("◆ expected  ", EXPECTED),
    ("▲ scores higher  ", RIVAL),
    "✓ finished  ✗ pruned  ⊘ blocked",
)


class Paths:
    """A search, with the paths of its winner, the expected output and a higher-scoring rival."""

    def __init__(
        self, trace: Trace, diagnosis: Diagnosis | None = None, check: SearchCheck | None = None
    ) -> None:
        self.trace, self.diagnosis, self.check = trace, diagnosis, check
        self.expected = trace.follow(diagnosis.tokens) if diagnosis else []
        # Where the search never listed the expected output, this is how it would have gone on.
        forced = diagnosis.forced if diagnosis else ()
        self.unlisted = [token.candidate for token in forced[len(self.expected) :]]
        self.rival: list[Candidate] = []
        # Each unlisted candidate, with its parent among the rows and whose output it is part of.
        self.lost: dict[Candidate, tuple[Candidate | None, Diagnosis]] = {}
        if diagnosis:
            self._add_lost(self.expected, diagnosis)
        if check and check.route and not (diagnosis and diagnosis.tokens == check.route.tokens):
            tokens = check.route.tokens
            shared = [c for c in [*self.expected, *self.unlisted] if c.tokens == tokens[: c.length]]
            self.rival = self._add_lost(max(trace.follow(tokens), shared, key=len), check.route)

    def _add_lost(self, start: list[Candidate], diagnosis: Diagnosis) -> list[Candidate]:
        """Return the whole path of a forced output whose `start` is among the rows already."""
        path = list(start)
        for forced in diagnosis.forced[len(start) :]:
            self.lost[forced.candidate] = path[-1] if path else None, diagnosis
            path.append(forced.candidate)
        return path

    @cached_property
    def _rival(self) -> set[tuple[Candidate | None, int]]:
        return set(map(identity, self.rival))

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

    def is_rival(self, candidate: Candidate) -> bool:
        return identity(candidate) in self._rival

    def is_marked(self, candidate: Candidate) -> bool:
        return self.wins(candidate) or self.is_expected(candidate) or self.is_rival(candidate)

    def style(self, candidate: Candidate) -> str:
        if self.wins(candidate):
            return WINNER
        if self.is_expected(candidate):
            return EXPECTED
        return RIVAL if self.is_rival(candidate) else FATES[candidate.fate][1]

    def signs(self, candidate: Candidate) -> Text:
        """Return two cells, which say whose path a candidate is on without relying on colour."""
        first = ("▲" if self.is_rival(candidate) else " ", RIVAL)
        if self.wins(candidate):
            first = ("★", WINNER)
        return Text.assemble(first, ("◆" if self.is_expected(candidate) else " ", EXPECTED))

    def through(self, candidate: Candidate) -> list[Candidate]:
        """Return its path, and what follows if that is one of the marked outputs."""
        if self.wins(candidate):
            return self.trace.winning_path
        if self.is_expected(candidate):
            return [*self.expected, *self.unlisted]
        return self.rival if self.is_rival(candidate) else candidate.path

    def rows(self, step: int) -> list[Candidate]:
        """Return a step's candidates, and those of the marked outputs that it has lost."""
        lost = [candidate for candidate in self.lost if candidate.length == step]
        return [*self.trace.steps[step - 1].candidates, *lost]


def identity(candidate: Candidate) -> tuple[Candidate | None, int]:
    """The same for a finished output and for its copies in later steps."""
    return candidate.parent, candidate.token


def number(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")


def without_joiners(text: str) -> str:
    """Remove the marks with which the tokenizer records that no space separates two tokens."""
    return text.replace(JOINER, "")


@lru_cache(4096)
def label(text: str) -> str:
    """Return a token safe to show, with its spaces visible and its length bounded."""
    shown = Text(visible(without_joiners(text) or text).replace(" ", "␣"))
    shown.truncate(LONGEST_LABEL, overflow="ellipsis")
    return shown.plain


def spelled(path: Sequence[Candidate], separator: str, cells: int) -> Text:
    """Return the tokens with the newest in bold, dropping the oldest if there is no room."""
    newest, before = label(path[-1].label), ""
    for candidate, after in zip(path[-2::-1], path[::-1], strict=False):
        is_joined = candidate.label.endswith(JOINER) or after.label.startswith(JOINER)
        longer = label(candidate.label) + ("" if is_joined else separator) + before
        if cell_len(_as_text(longer) + newest) > cells - (candidate.length > 1):
            before = f"…{before}"
            break
        before = longer
    text = Text.assemble(_as_text(before), (newest, "bold"))
    text.truncate(cells, overflow="ellipsis", pad=True)
    return text


def _as_text(before: str) -> str:
    """Subwords mark a space with "▁". Only the newest token shows that."""
    return before.replace("▁", " ").lstrip()
