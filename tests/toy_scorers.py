"""Small scorers whose every output can be listed, and searches written the slow, plain way."""

import itertools
import math
import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np

from fasttext_engine.search.scorer import Prediction, Scorer

END = 0


class RandomScorer(Scorer):
    """Logits and attention are a fixed random function of the source and all earlier tokens."""

    end_tokens = (END,)
    thread_safe = True

    def __init__(self, size=4, limit=4, seed=0, spread=1.5):
        self.vocabulary = ["</s>", *(f"t{token}" for token in range(1, size))]
        self.limit, self.seed, self.spread = limit, seed, spread
        self.predict = cache(self.predict)

    def predict(self, source, tokens):
        rng = np.random.default_rng([self.seed, zlib.crc32(source.encode()), len(tokens), *tokens])
        logits = rng.normal(0, self.spread, len(self.vocabulary)).astype(np.float32)
        return logits, rng.dirichlet(np.full(len(source.split()), 0.5)).astype(np.float32)

    def length_limit(self, source_length):
        return self.limit

    def start(self, sources, width, attention):
        return PathBatch(self, sources)


class TableScorer(RandomScorer):
    """Probabilities come from a table such as {"": {"a": 0.6, "b": 0.4}}; unlisted paths end."""

    def __init__(self, table, limit=6):
        super().__init__(limit=limit)
        words = {word for row in table.values() for word in row} - {"</s>"}
        self.table, self.vocabulary = table, ["</s>", *sorted(words)]

    def predict(self, source, tokens):
        row = self.table.get(" ".join(self.vocabulary[token] for token in tokens), {"</s>": 1})
        logits = np.log([row.get(word, 1e-6) for word in self.vocabulary]).astype(np.float32)
        attention = np.zeros(len(source.split()), np.float32)
        attention[min(len(tokens), len(attention) - 1)] = 1
        return logits, attention


class PathBatch:
    def __init__(self, scorer, sources):
        self.scorer = scorer
        self.source_tokens = [source.split() for source in sources]
        self.rows = [(source, ()) for source in sources]

    def step(self, parents, tokens):
        rows = [self.rows[parent] for parent in parents]
        self.rows = [(s, (*path, int(t))) for (s, path), t in zip(rows, tokens, strict=True)]
        # The padding holds values that would win if the search read them.
        logits = np.full((len(rows), len(self.scorer.vocabulary) + 3), 99, np.float32)
        attention = np.full((len(rows), max(map(len, self.source_tokens))), 0.9, np.float32)
        for row, (source, path) in enumerate(self.rows):
            own_logits, own_attention = self.scorer.predict(source, path[1:])
            logits[row, : len(own_logits)] = own_logits
            attention[row, : len(own_attention)] = own_attention
        return Prediction(logits, attention)


# Greedy search takes "the" and ends with 0.21; "a cat" has 0.36.
GARDEN_PATH = {
    "": {"the": 0.6, "a": 0.4},
    "the": {"dog": 0.35, "cat": 0.33, "end": 0.32},
    "a": {"cat": 0.9, "dog": 0.1},
}


@dataclass
class Oracle:
    """The definitions in docs/beam-search.md, with none of the search's code."""

    scorer: RandomScorer
    source: str
    settings: object

    @property
    def limit(self):
        return self.settings.max_length or self.scorer.limit

    def ended(self, tokens):
        return tokens[-1] in self.scorer.end_tokens or len(tokens) == self.limit

    def log_prob(self, tokens):
        rows = [self.scorer.predict(self.source, tokens[:i])[0] for i in range(len(tokens))]
        pairs = zip(np.array(rows, float), tokens, strict=True)
        return sum(row[token] - math.log(np.exp(row).sum()) for row, token in pairs)

    def score(self, tokens):
        base = len(tokens) if self.settings.rule == "transformers" else (5 + len(tokens)) / 6
        value = self.log_prob(tokens) / base**self.settings.length_penalty
        if self.ended(tokens):
            seen = sum(self.scorer.predict(self.source, tokens[:i])[1] for i in range(len(tokens)))
            value += self.settings.coverage_penalty * np.log(np.clip(seen, 1e-6, 1)).sum()
        return value

    def allows(self, tokens):
        """Whether the last token may follow the others."""
        settings, step, word = self.settings, len(tokens), self.scorer.vocabulary[tokens[-1]]
        if step <= len(settings.prefix):
            return word == settings.prefix[step - 1]
        size = settings.no_repeat
        ngrams = [tokens[i : i + size] for i in range(step - size + 1)] if size else []
        return not (
            word in settings.banned
            or (step, word) in settings.banned_at
            or (tokens[-1] in self.scorer.end_tokens and step <= (settings.min_length or 0))
            or (ngrams and ngrams[-1] in ngrams[:-1])
        )

    def reachable(self, tokens):
        return all(self.allows(tokens[: i + 1]) for i in range(len(tokens)))

    def outputs(self):
        """Return every token sequence that ends, allowed or not."""
        every = range(len(self.scorer.vocabulary))
        return [
            tokens
            for length in range(1, self.limit + 1)
            for tokens in itertools.product(every, repeat=length)
            if self.ended(tokens) and not set(tokens[:-1]) & set(self.scorer.end_tokens)
        ]

    def beam_search(self, width):
        """Return the finished outputs, best first, and each step's candidates, best first."""
        beam, finished, steps = [()], set(), []
        while any(not (tokens and self.ended(tokens)) for tokens in beam):
            candidates = [tokens for tokens in beam if tokens and self.ended(tokens)]
            candidates += [
                (*tokens, token)
                for tokens in set(beam) - set(candidates)
                for token in range(len(self.scorer.vocabulary))
                if self.allows((*tokens, token))
            ]
            steps.append(sorted(candidates, key=self.score, reverse=True))
            beam = steps[-1][:width]
            finished |= set(filter(self.ended, beam))
        return sorted(finished, key=self.score, reverse=True), steps
