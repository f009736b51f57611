"""One update of a model, with each thread taking part of the batch."""

import numpy as np

from fasttext_engine.autodiff.optimizers import Adam
from fasttext_engine.autodiff.soap import Soap
from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.threads import map_in_order
from fasttext_engine.seq2seq.corpus import PairCorpus
from fasttext_engine.seq2seq.model import Seq2SeqModel
from fasttext_engine.seq2seq.network import Network
from fasttext_engine.seq2seq.recipe import Plan

CLIP = 1.0
BETAS = (0.9, 0.98)
DECAY = 0.05


class Learner:
    def __init__(self, model: Seq2SeqModel, corpus: PairCorpus, plan: Plan) -> None:
        self.model = model
        self.corpus = corpus
        self.plan = plan
        optimizer = Soap if plan.optimizer == "soap" else Adam
        self.optimizer = optimizer(plan.lr, clip=CLIP, betas=BETAS, decay=DECAY)
        self._rngs = np.random.default_rng([plan.seed, 1]).spawn(plan.threads)

    def update(self, batch: Ints, rate: float) -> float:
        """Learn from the pairs of these numbers, and return their mean loss on a token."""
        model, corpus = self.model, self.corpus
        threads, tokens = min(self.plan.threads, len(batch)), corpus.predictions(batch)
        networks = [
            Network(model.architecture, model.weights, self.plan.dropout, rng)
            for rng in self._rngs[:threads]
        ]

        def differentiate(thread: int) -> float:
            part = batch[thread::threads]
            weight = corpus.predictions(part) / tokens
            with np.errstate(all="ignore"):  # the optimiser names whatever overflows
                loss = networks[thread].loss(*corpus.take(part), self.plan.draws)
                loss.graph.backward(loss, weight, keep=False)
            return weight * float(loss.value)

        loss = sum(map_in_order(differentiate, range(threads)))
        self.optimizer.rate = rate
        self.optimizer.step(*(network.graph for network in networks))
        model.updates += 1
        for network in networks:
            network.graph.clear()
        return loss
