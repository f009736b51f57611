"""A place in a search: a step, and one of its rows."""

from dataclasses import dataclass

from fasttext_engine.search.trace import Candidate
from fasttext_explorer.printouts.beam.marks import Paths


@dataclass(frozen=True)
class BeamCursor:
    paths: Paths
    step: int
    row: int

    @classmethod
    def along(cls, paths: Paths, step: int, tokens: tuple[int, ...]) -> "BeamCursor":
        """Return the row at `step` that follows `tokens`, else the winner's, else the best."""
        step = min(max(step, 1), len(paths.trace.steps))

        def preference(candidate: Candidate) -> tuple[bool, bool, bool]:
            own = candidate.tokens
            follows = own[: len(tokens)] == tokens[: len(own)]
            return follows, follows and paths.is_expected(candidate), paths.wins(candidate)

        preferences = list(map(preference, paths.rows(step)))
        return cls(paths, step, preferences.index(max(preferences)) if preferences else 0)

    @classmethod
    def at_failure(cls, paths: Paths) -> "BeamCursor | None":
        """Return where the expected output loses most to the winner, fell or was ruled out."""
        if (diagnosis := paths.diagnosis) is None:
            return None
        if diagnosis.gaps and diagnosis.gaps[0].size > 0:
            step = diagnosis.gaps[0].step
        elif diagnosis.fall:
            step = diagnosis.fall.step
        elif diagnosis.obstacle:
            step = len(diagnosis.forced) + 1
        elif diagnosis.losses:
            step = diagnosis.losses[0].candidate.length
        else:
            return None
        return cls.along(paths, step, diagnosis.tokens)

    @classmethod
    def at_rival(cls, paths: Paths) -> "BeamCursor | None":
        """Return where the search lost an output that scores higher than its winner."""
        route = paths.check.route if paths.check else None
        return cls.along(paths, route.fall.step, route.tokens) if route and route.fall else None

    @property
    def candidate(self) -> Candidate | None:
        """None only where the constraints leave a step with no candidate at all."""
        rows = self.paths.rows(self.step)
        return rows[self.row] if rows else None

    @property
    def tokens(self) -> tuple[int, ...]:
        return self.candidate.tokens if self.candidate else ()

    @property
    def at_end(self) -> bool:
        return self.step == len(self.paths.trace.steps)

    def stepped(self, steps: int) -> "BeamCursor":
        return self.along(self.paths, self.step + steps, self.tokens)

    def at(self, row: int) -> "BeamCursor":
        last = len(self.paths.rows(self.step)) - 1
        return BeamCursor(self.paths, self.step, max(min(row, last), 0))
