"""Keeping the ranking, the score and the suspects up to date, one piece of work at a time."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from fasttext_engine.compute.arrays import Flags, Ints
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.workflows.labelling import models
from fasttext_engine.workflows.labelling.models import Ranking, Score
from fasttext_engine.workflows.labelling.rows import Changes, DistinctRows

Task = Callable[[Monitor], None]
# Decisions after which the score and the audit go before more learning.
SCORE_EVERY, AUDIT_EVERY = 10, 50


class Learner:
    def __init__(self, rows: DistinctRows, changes: Callable[[], Changes], is_seen: Flags) -> None:
        """Another thread goes on deciding, which replaces the `changes` and marks `is_seen`."""
        self._rows, self._changes, self._is_seen = rows, changes, is_seen
        self._file_labelled = rows.tally({}).labelled
        self._doubted: Ints = np.zeros(0, np.int64)  # by the last audit
        self._done_for: dict[Task, Changes] = {}  # the changes that each last ran with
        self.ranking: Ranking | None = None
        self.score: Score | None = None

    @property
    def has_learned(self) -> bool:
        return self.learn in self._done_for

    @property
    def has_measured(self) -> bool:
        return self.measure in self._done_for

    @property
    def is_up_to_date(self) -> bool:
        return self._due_task() is None

    def _due_task(self) -> Task | None:
        changes = self._changes()

        def lag(task: Task) -> float:
            done = self._done_for.get(task)
            return math.inf if done is None else abs(len(changes) - len(done))

        if not self.has_learned:
            return self.learn
        if lag(self.measure) >= SCORE_EVERY:
            return self.measure
        if lag(self.audit) >= max(AUDIT_EVERY, self._file_labelled / 10):
            return self.audit
        stale = (task for task in (self.learn, self.measure) if self._done_for[task] is not changes)
        return next(stale, None)

    def catch_up(self, monitor: Monitor) -> None:
        """Do the one piece of work that is due, if any is."""
        changes = self._changes()
        if task := self._due_task():
            try:
                task(monitor)
            finally:  # rows can be labelled without it, so a failure is not retried at once
                self._done_for[task] = changes

    def learn(self, monitor: Monitor) -> None:
        changes, unlabelled = self._changes(), self._rows.unlabelled[False]
        open_lines = unlabelled[~self._is_seen[unlabelled]]
        doubted = self._doubted[~np.isin(self._doubted, list(changes))]
        ranking = models.rank(self._rows, changes, open_lines, doubted, monitor)
        if ranking is not None:  # so that no question waits for its kernels to be compiled
            ranking.guesser.predict_one("", -1, 0.0)
        self.ranking = ranking

    def measure(self, monitor: Monitor) -> None:
        """Compare with the file's own labels or, if it has too few, with half of the decisions."""
        changes, earlier = self._changes(), {}
        if self._file_labelled < models.FEWEST_SCORED:
            earlier = dict(itertools.islice(changes.items(), len(changes) // 2))
        self.score = models.score(self._rows, changes, earlier, monitor)

    def audit(self, monitor: Monitor) -> None:
        self._doubted = models.doubted_lines(self._rows, self._changes(), monitor)
        self.learn(monitor)
