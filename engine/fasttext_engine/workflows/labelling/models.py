"""The models behind the labelling: one guesses, one chooses rows, and others give the score.

A third of the rows are reserved: the model that chooses neither learns them nor chooses them.
If it learned a row, it would not choose similar ones, and the score on that row would be too low:
by about ten points on banking77.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.analysis.intervals import interval
from fasttext_engine.analysis.scores import find_hits, gold_labels
from fasttext_engine.compute.arrays import Ints
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.workflows.audit_suspects import find_suspects
from fasttext_engine.workflows.calibration import HeldOutScorer, calibrate
from fasttext_engine.workflows.held_out import HeldOut
from fasttext_engine.workflows.labelling.rows import Changes, DistinctRows
from fasttext_engine.workflows.profile import profile_of
from fasttext_engine.workflows.recipe import choose_recipe

# These keep a round of learning to a few seconds, however large the file is.
MOST_LEARNED_TOKENS = 300_000
MOST_RANKED_TOKENS = 300_000
FEWEST_LINES = 2000  # that are learned and ranked, however long they are
MOST_DOUBTED = 5000
MOST_SCORED = 1000
FEWEST_SCORED = 10
FOLDS = 4
WORTH_FOLDS = 0.1  # the share of the labelled rows that are scored


@dataclass(frozen=True, slots=True)
class Ranking:
    guesser: Predictor  # has learned the reserved rows too
    unsure: list[int]  # unlabelled lines, those whose two best labels are closest first
    suspects: list[int]  # doubted lines whose labels the guesser disputes too


@dataclass(frozen=True, slots=True)
class Score:
    """Precision at 1 on reserved rows, by models that did not learn them."""

    rows: int
    labelled: int  # distinct rows
    precision: float
    earlier_labelled: int
    earlier_precision: float | None  # on the same rows, with fewer labels

    @property
    def interval(self) -> tuple[float, float]:
        return interval(self.precision, self.rows)


def labelled_lines(rows: DistinctRows, changes: Changes) -> Ints:
    """Return them in random order, but for the changed ones, which come first."""
    is_changed = np.isin(rows.shuffled, list(changes))
    others = rows.shuffled[~is_changed & (rows.label_counts[rows.shuffled] > 0)]
    return np.concatenate([rows.shuffled[is_changed], others])


def rank(
    rows: DistinctRows, changes: Changes, open_lines: Ints, doubted: Ints, monitor: Monitor
) -> Ranking | None:
    """Rank a sample of the `open_lines`. Return None until there are two labels.

    The `doubted` lines are not learned, or the guesses for them would be their own labels.
    """
    lines = _affordable(rows, labelled_lines(rows, changes), MOST_LEARNED_TOKENS)
    corpus, is_trusted = rows.select(lines, changes), ~np.isin(lines, doubted)
    if (guesser := _trainer(corpus, rows.prefix, np.flatnonzero(is_trusted))) is None:
        return None
    guesser.run(monitor)
    chooser, is_scored = guesser, np.isin(lines, _scored_lines(rows, changes))
    if is_scored.any() and len(learned := np.flatnonzero(is_trusted & ~is_scored)):
        chooser = guesser.restarted(learned)
        chooser.run(monitor)
        held_out = HeldOut(corpus, np.flatnonzero(is_scored), is_separate_file=False)
        guesser.scale_logits(calibrate([HeldOutScorer(chooser, held_out, calibrated=True)]))
    pool = np.random.default_rng(len(changes)).permutation(open_lines)
    pool = _affordable(rows, pool, MOST_RANKED_TOKENS)
    found = Predictor(chooser.model).predict(rows.corpus.blocks(pool), 2, threads=1)
    best, second = found.probabilities.T
    unsure = pool[np.argsort(best / (second + 1e-30), kind="stable")]
    predictor = Predictor(guesser.model)
    is_disputed = ~_hits(predictor, rows.select(doubted, changes))
    return Ranking(predictor, unsure.tolist(), doubted[is_disputed].tolist())


def score(rows: DistinctRows, changes: Changes, earlier: Changes, monitor: Monitor) -> Score | None:
    """Score the labels with the `changes` and with the `earlier` ones, against the former."""
    scored = _scored_lines(rows, changes)
    if len(scored) < FEWEST_SCORED:
        return None
    count = rows.tally(changes).labelled
    # With few labels, a model that lacked all of the scored rows would be clearly worse.
    n_folds = FOLDS if len(scored) > WORTH_FOLDS * count else 1
    folds = [scored[rows.hashes[scored] % np.uint64(n_folds) == n] for n in range(n_folds)]
    tests = [(fold, rows.select(fold, changes)) for fold in folds if len(fold)]
    if (precision := _precision(rows, changes, tests, monitor)) is None:
        return None
    return Score(
        rows=len(scored),
        labelled=count,
        precision=precision,
        earlier_labelled=rows.tally(earlier).labelled,
        earlier_precision=None if earlier == changes else _precision(rows, earlier, tests, monitor),
    )


def doubted_lines(rows: DistinctRows, changes: Changes, monitor: Monitor) -> Ints:
    """Return the lines whose labels the audit doubts, the worst first."""
    lines = labelled_lines(rows, changes)
    if len(lines) == 0:
        return lines
    found = find_suspects(rows.select(lines, changes), rows.prefix, MOST_DOUBTED, monitor)
    return lines[[each.line - 1 for each in found.suspects]] if found else lines[:0]


def _hits(predictor: Predictor, corpus: Corpus) -> NDArray[np.bool_]:
    found = predictor.predict(corpus.blocks(), threads=1)
    return find_hits(found, gold_labels(predictor, corpus))[:, 0]


def _scored_lines(rows: DistinctRows, changes: Changes) -> Ints:
    lines = labelled_lines(rows, changes)
    lines = lines[rows.is_reserved[lines]]
    return lines[np.argsort(rows.hashes[lines], kind="stable")][:MOST_SCORED]


def _affordable(rows: DistinctRows, lines: Ints, most_tokens: int) -> Ints:
    tokens = np.cumsum(rows.corpus.lines.lengths[lines], dtype=np.int64)
    return lines[: max(int(np.searchsorted(tokens, most_tokens)), FEWEST_LINES)]


def _trainer(corpus: Corpus, prefix: str, lines: Ints | None = None) -> Trainer | None:
    """It has one thread, which leaves a core for the screen."""
    profile = profile_of(corpus, prefix)
    if profile.labels < 2 or (lines is not None and len(lines) == 0):
        return None
    return Trainer(corpus, choose_recipe(profile, {"label": prefix, "thread": 1}).settings, lines)


def _precision(
    rows: DistinctRows, changes: Changes, tests: list[tuple[Ints, Corpus]], monitor: Monitor
) -> float | None:
    """Each test is some lines to leave out, and those with their right labels."""
    lines = _affordable(rows, labelled_lines(rows, changes), MOST_LEARNED_TOKENS)
    if len(lines) == 0 or (whole := _trainer(rows.select(lines, changes), rows.prefix)) is None:
        return None
    hits = 0
    for left_out, test in tests:
        learned = np.flatnonzero(~np.isin(lines, left_out))
        if len(learned):
            trainer = whole.restarted(learned)
            trainer.run(monitor)
            hits += int(_hits(Predictor(trainer.model), test).sum())
    return hits / sum(len(left_out) for left_out, _ in tests)
