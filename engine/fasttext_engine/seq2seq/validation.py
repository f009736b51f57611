"""Scoring a model on held-out pairs while it learns, and keeping its best weights."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fasttext_engine.compute.threads import in_parallel
from fasttext_engine.search.metrics import BLEU, References, is_exact
from fasttext_engine.seq2seq.architecture import Weights
from fasttext_engine.seq2seq.corpus import PairCorpus
from fasttext_engine.seq2seq.model import Pair, Seq2SeqModel
from fasttext_engine.seq2seq.network import Network
from fasttext_engine.seq2seq.recipe import Plan
from fasttext_engine.seq2seq.tokens import split

PATIENCE = 5  # validations with no new lowest loss


class Score(NamedTuple):
    loss: float
    exact_match: float  # the share of sources whose greedy output is one of their targets
    quality: float  # exact match or BLEU, whichever suits the targets, from 0 to 1


def _clearly_worse(loss: float, best: float) -> bool:
    """The lowest of many scores is partly luck, so a small gap from it means nothing."""
    return loss > 1.02 * best + 0.03


class Validator:
    def __init__(
        self, model: Seq2SeqModel, pairs: Sequence[Pair], plan: Plan, measure: str
    ) -> None:
        design = model.architecture
        self.model = model
        self.plan = plan
        self.corpus = PairCorpus(pairs, design.source_tokens, design.target_tokens)
        self.corpus.sources.renumber(model.source_vocabulary)
        self.corpus.targets.renumber(model.target_vocabulary)
        self.answers: dict[str, list[str]] = {}
        usable = (pairs[number] for number in self.corpus.usable.tolist())
        for source, target in sorted(usable, key=lambda pair: len(pair[0])):
            self.answers.setdefault(source, []).append(target)
        self.references = References(list(self.answers.values())) if measure == BLEU else None
        self.history: list[Score] = []
        self._best: tuple[Score, float, Weights] | None = None

    def score(self, epoch: float, poll: Callable[[], None]) -> Score:
        """Score the model as it is. `poll` is called often, and may wait or raise."""
        outputs = self._greedy_outputs(poll)
        exact = sum(map(is_exact, outputs, self.answers.values())) / len(outputs)
        quality = self.references.bleu(outputs) / 100 if self.references else exact
        score = Score(self._loss(poll), exact, quality)
        self.history.append(score)
        if self._best is None or score.loss < self._best[0].loss:
            self._best = score, epoch, self.model.scorer().weights
        return score

    def _loss(self, poll: Callable[[], None]) -> float:
        model, corpus, threads = self.model, self.corpus, self.plan.threads
        batches = list(corpus.batches(self.plan.batch, np.random.default_rng(0)))

        def summed(thread: int) -> float:
            total = 0.0
            for batch in batches[thread::threads]:
                with Network(model.architecture, model.weights) as network:
                    loss = network.loss(*corpus.take(batch), draws=1)
                    total += float(loss.value) * corpus.predictions(batch)
                if thread == 0:
                    poll()
            return total

        return sum(in_parallel(summed, threads)) / corpus.predictions(corpus.usable)

    def _greedy_outputs(self, poll: Callable[[], None]) -> list[str]:
        unit, sources = self.model.architecture.target_tokens, list(self.answers)
        size, outputs = 2 * self.plan.batch, []
        for first in range(0, len(sources), size):
            some = sources[first : first + size]
            # An output longer than every answer is wrong however it goes on, but BLEU counts it.
            longest = max(
                len(split(each, unit)) for source in some for each in self.answers[source]
            )
            limit = None if self.references else longest + 2
            outputs += self.model.generate(some, self.plan.threads, width=1, max_length=limit)
            poll()
        return outputs

    def overfitting(self) -> bool:
        """Whether the loss has long stood well above its best, with no gain in quality."""
        earlier, recent = self.history[:-PATIENCE], self.history[-PATIENCE:]
        if self._best is None or not earlier:
            return False
        worse = _clearly_worse(min(score.loss for score in recent), self._best[0].loss)
        return worse and max(s.quality for s in recent) <= max(s.quality for s in earlier)

    def keep_best(self) -> tuple[Score, float | None]:
        """Go back to the weights of lowest loss if the last are worse on both counts.

        Return the score that now holds, and the epoch gone back to, if any.
        """
        last = self.history[-1]
        if self._best is None or self._best[0] is last:
            return last, None
        best, epoch, weights = self._best
        if not _clearly_worse(last.loss, best.loss) or last.quality > best.quality:
            return last, None
        for name, weight in weights.items():
            self.model.weights[name][:] = weight
        self.model.updates += 1
        return best, epoch
