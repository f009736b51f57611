"""Beam search over any scorer, one step a call. The shape letters are those of `state`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import Cancelled, InputError
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.search.constraints import ALLOWED, NO_TOKEN, resolve
from fasttext_engine.search.scorer import Prediction, Scorer
from fasttext_engine.search.selection import BAD_LOGITS, BLOCK, advance
from fasttext_engine.search.settings import Settings
from fasttext_engine.search.state import LIVE, NODE, Rule, State, length_divisor, score

ATTENTION_FLOOR = 1e-6
LISTED_BELOW_CUT = 8


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """A finished output."""

    text: str
    score: float
    log_prob: float
    tokens: tuple[int, ...]  # with the end token, unless it was cut off at the length limit
    cut_off: bool = False  # it ended only because it reached that limit


NOTHING = Hypothesis("", -np.inf, -np.inf, ())  # where there is no output


def _make_rule(scorer: Scorer, settings: Settings, best_only: bool, prune_early: bool) -> Rule:
    pooled = settings.rule == "transformers"
    return Rule(
        width=int(settings.width),
        length_penalty=float(settings.length_penalty),
        pooled=pooled,
        # At width 1 transformers runs a greedy search, which stops at its first output.
        stop_when_full=pooled and (settings.early_stopping is True or settings.width == 1),
        never_stop_early=settings.early_stopping == "never",
        best_only=bool(best_only and not pooled and settings.length_penalty >= 0),
        prune_early=bool(prune_early),
        normalised=bool(scorer.normalised),
        unknown_token=NO_TOKEN if scorer.unknown_token is None else int(scorer.unknown_token),
    )


class Search:
    """The beams of some sources. An `inspected` search keeps each step's details for a trace.

    With `best_only` it finds just the winners. `prune_early` also drops candidates far behind the
    best one, so the winners that are `in_doubt` may be wrong. `guides` gives each source the
    one output that it may write, which is forced decoding.
    """

    def __init__(
        self,
        scorer: Scorer,
        sources: Sequence[str],
        settings: Settings,
        *,
        inspected: bool = False,
        best_only: bool = False,
        prune_early: bool = False,
        guides: Sequence[Sequence[int]] = (),
    ) -> None:
        if isinstance(sources, str) or not sources:
            raise InputError("Expected a list of one or more sources.")
        self.scorer, self.settings, self.inspected = scorer, settings, inspected
        attends = inspected or settings.coverage_penalty > 0 or scorer.unknown_token is not None
        self.batch = scorer.start(sources, settings.width, attends)
        self.source_tokens = self.batch.source_tokens
        lengths = [len(tokens) for tokens in self.source_tokens]
        if len(lengths) != len(sources):
            raise InputError(
                f"The scorer gave tokens for {len(lengths)} of {len(sources)} sources."
            )
        self.constraints = resolve(scorer, settings, sources, lengths, guides)
        self.rule = _make_rule(scorer, settings, best_only, prune_early)
        self.state = self._first_state(lengths)
        self.step = 0
        self.rows = len(sources)  # how many the next step will have
        self.coverage: Floats = np.zeros(len(self.state.parents))
        self._attended: Floats = np.zeros((len(sources), max(lengths)))

    def _first_state(self, lengths: list[int]) -> State:
        count, width, size = len(lengths), self.rule.width, len(self.scorer.vocabulary)
        steps = int(self.constraints.limits.max())
        # Each beam may offer every end token, and transformers' rule must still find K live ones.
        listed = width * (1 + len(self.scorer.end_tokens) if self.rule.pooled else 1)
        if self.inspected:
            listed += LISTED_BELOW_CUT
        nodes = np.zeros((steps + 1, count, listed), NODE)
        nodes["fate"][0, :, 0] = LIVE
        return State(
            nodes=nodes,
            pool_scores=np.full((count, width), -np.inf),
            pool_nodes=np.zeros((count, width), np.int64),
            pruned_bounds=np.full(count, -np.inf),
            source_lengths=np.array(lengths, np.int64),
            active=np.ones(count, np.int64),
            parents=np.arange(count * width, dtype=np.int64),
            tokens=np.full(count * width, self.scorer.start_token, np.int64),
            normalisers=np.zeros(count * width),
            reasons=np.zeros((count * width if self.inspected else 1, size), np.uint8),
            logits=np.full(-(-size // BLOCK) * BLOCK, -np.inf, np.float32),
            history=np.zeros(self.constraints.contexts.shape[1] + steps, np.int64),
        )

    @property
    def done(self) -> bool:
        return self.rows == 0

    def advance(self) -> None:
        """Extend every live output by one token, and keep the best."""
        if self.done:
            raise InputError("The search has ended.")
        state = self.state
        parents, tokens = state.parents[: self.rows].copy(), state.tokens[: self.rows].copy()
        self.logits, self.attention = self._checked(self.batch.step(parents, tokens))
        if self.settings.coverage_penalty:
            self._update_coverage(parents)
        if self.inspected:
            state.reasons[: self.rows] = ALLOWED
        self.step += 1
        self.rows = advance(
            state,
            self.step,
            self.logits,
            self.attention,
            self.coverage,
            self.rule,
            self.constraints,
        )
        if self.rows == BAD_LOGITS:
            self.rows = 0
            raise InputError(f"The model gave NaN or infinity at step {self.step}.")

    def run(self, monitor: Monitor | None = None) -> "Search":
        while not self.done:
            if monitor and monitor.cancelled:
                raise Cancelled
            self.advance()
        return self

    def _checked(self, prediction: Prediction) -> tuple[Floats, Floats]:
        logits, attention = prediction
        if attention is None and self.settings.coverage_penalty:
            raise InputError("A coverage penalty needs attention, which this model does not give.")
        wanted = [("logits", logits, len(self.scorer.vocabulary))]
        if attention is None:
            attention = np.empty((self.rows, 0), np.float32)
        else:
            wanted.append(("attention", attention, self._attended.shape[1]))
        for name, array, columns in wanted:
            shape = np.shape(array)
            if len(shape) != 2 or shape[0] != self.rows or shape[1] < columns:
                raise InputError(f"The scorer gave {name} of {shape}, not {(self.rows, columns)}.")
        return np.ascontiguousarray(logits, np.float32), np.ascontiguousarray(attention, np.float32)

    def _update_coverage(self, parents: Ints) -> None:
        """Compute the coverage penalty that each row would get if it ended now."""
        columns = self._attended.shape[1]
        self._attended = self._attended[parents] + self.attention[:, :columns]
        real = np.arange(columns) < np.repeat(self.state.source_lengths, self.state.active)[:, None]
        logs = np.log(self._attended.clip(ATTENTION_FLOOR, 1))
        self.coverage = self.settings.coverage_penalty * logs.sum(1, where=real)

    def winners(self) -> list[Hypothesis]:
        """Return each source's best output."""
        sources = np.arange(len(self.source_tokens))
        return self._read_pool(sources, np.zeros_like(sources))

    def in_doubt(self) -> list[bool]:
        """For each source, whether an early-pruned candidate could have won."""
        bounds = self.state.pruned_bounds
        return ((bounds > -np.inf) & (bounds >= self.state.pool_scores[:, 0])).tolist()

    def hypotheses(self, source: int) -> list[Hypothesis]:
        """Return a source's finished outputs, best first."""
        ranks = np.flatnonzero(self.state.pool_scores[source] > -np.inf)
        return self._read_pool(np.full_like(ranks, source), ranks)

    def _read_pool(self, sources: Ints, ranks: Ints) -> list[Hypothesis]:
        """Follow the parent pointers of several finished outputs at once."""
        nodes = self.state.nodes
        lengths, places = np.divmod(self.state.pool_nodes[sources, ranks], nodes.shape[2])
        last = nodes[lengths, sources, places]
        tokens = np.empty((len(sources), lengths.max(initial=0)), np.int32)
        foci = np.empty_like(tokens)
        for step in range(tokens.shape[1], 0, -1):
            taken = nodes[step, sources, places]
            tokens[:, step - 1], foci[:, step - 1] = taken["token"], taken["focus"]
            places = np.where(step <= lengths, taken["parent"], places)
        copies = ((foci != NO_TOKEN) & (np.arange(tokens.shape[1]) < lengths[:, None])).any(1)
        columns = (tokens, lengths, copies, last["score"], last["log_prob"])
        found, vocabulary = [], self.scorer.vocabulary
        forces_end = self.scorer.forced_end is not None
        forced_ends = np.where(forces_end, self.constraints.limits[sources], 0).tolist()
        for row, (path, length, copied, value, log_prob) in enumerate(
            zip(*(column.tolist() for column in columns), strict=True)
        ):
            path = path[:length]
            words = [vocabulary[token] for token in path]
            if copied:
                for step in np.flatnonzero(foci[row, :length] != NO_TOKEN).tolist():
                    words[step] = self.source_tokens[sources[row]][foci[row, step]]
            if not path:
                found.append(NOTHING)
                continue
            if ended := path[-1] in self.scorer.end_tokens:
                words.pop()
            cut_off = not ended or length == forced_ends[row]
            found.append(Hypothesis(self.scorer.join(words), value, log_prob, tuple(path), cut_off))
        return found

    def log_probs(self, rows: Ints | int, tokens: Ints) -> Floats:
        """Return these tokens' log-probabilities at the last step, before any constraint."""
        return self.logits[rows, tokens] - self.state.normalisers[rows]

    def scores(self, rows: Ints, tokens: Ints) -> Floats:
        """Return the scores of these candidates of the last step, for a search of one source."""
        before = self.state.nodes[self.step - 1, 0]
        totals = before["log_prob"][before["fate"] == LIVE][rows] + self.log_probs(rows, tokens)
        ends = np.isin(tokens, self.constraints.ends) | (self.step == self.constraints.limits[0])
        coverage = np.where(ends, self.coverage[rows], 0)
        return score(totals, length_divisor(self.step, self.rule), coverage)
