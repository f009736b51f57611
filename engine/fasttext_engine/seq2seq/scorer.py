"""The model as the beam search sees it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fasttext_engine.autodiff.ops import check_indices
from fasttext_engine.autodiff.sequences import Ragged
from fasttext_engine.compute.arrays import Ints
from fasttext_engine.errors import InputError
from fasttext_engine.search.scorer import Prediction, Scorer, unknown_warning
from fasttext_engine.seq2seq import tokens as text
from fasttext_engine.seq2seq.architecture import Architecture, Weights
from fasttext_engine.seq2seq.decoder import DecoderState, Panels, memory_of, new_tape
from fasttext_engine.seq2seq.network import STEP_WEIGHTS, Network, attention_spans
from fasttext_engine.seq2seq.stepping import Projections, take_step
from fasttext_engine.seq2seq.tokens import END, MAX_TOKENS, START, UNKNOWN, Vocabulary

ENCODED_AT_ONCE = 4096  # source tokens, which bounds the encoder's memory


class ModelScorer(Scorer):
    """Holds its own copy of the weights, so training may go on beside it."""

    end_tokens = (END,)
    start_token = START
    unknown_token = UNKNOWN
    excluded_tokens = (START,)
    thread_safe = True

    def __init__(
        self,
        design: Architecture,
        weights: Weights,
        source: Vocabulary,
        target: Vocabulary,
        longest: int,
    ) -> None:
        self.design = design
        self.weights = own = {name: weight.copy() for name, weight in weights.items()}
        self.source = source
        self.vocabulary = target.tokens
        self.token_ids = target.ids
        self.separator = " " if design.target_tokens == "word" else ""
        self.longest = longest
        self.panels = Panels.of(
            {part: own[name] for part, name in STEP_WEIGHTS.items() if name in own}
        )
        self.projections = Projections.of(own, design.dim)
        # More rows amortise Python's overhead, until logits or long sources outgrow the cache.
        self.batch_rows = 1280 if len(target) < 2000 and longest * design.pace < 100 else 240

    def start(self, sources: Sequence[str], width: int, attention: bool) -> "Decoding":
        return Decoding(self, sources)

    def length_limit(self, source_length: int) -> int:
        """Leave room for the longest target in training, and for a source longer than any there."""
        expected = math.ceil(1.5 * source_length / self.design.pace)
        return min(max(self.longest, expected), MAX_TOKENS) + 5

    def split(self, output: str, source: str) -> list[str]:
        return text.split(output, self.design.target_tokens)

    def join(self, tokens: Sequence[str]) -> str:
        return text.join(tokens, self.design.target_tokens)

    def label(self, token: int) -> str:
        return "␣" if self.vocabulary[token] == " " else self.vocabulary[token]

    def warnings(self, source: str) -> tuple[str, ...]:
        tokens = text.split(source, self.design.source_tokens)
        unknown = [token for token in tokens[:MAX_TOKENS] if token not in self.source.ids]
        found = []
        if len(tokens) > MAX_TOKENS:
            found.append(f"Only the first {MAX_TOKENS:,} of its {len(tokens):,} tokens are read.")
        if unknown and len(unknown) == min(len(tokens), MAX_TOKENS):
            found.append("The model knows none of its tokens, so the output is a guess.")
        elif unknown:
            found.append(unknown_warning([token.strip(text.JOINER) for token in unknown]))
        return tuple(found)


def _chunks(sources: list[Ints]) -> Iterator[list[Ints]]:
    size = max(1, ENCODED_AT_ONCE // max(map(len, sources)))
    return (sources[first : first + size] for first in range(0, len(sources), size))


class Decoding:
    """The decoder's state for the live hypotheses of some sources."""

    def __init__(self, scorer: ModelScorer, sources: Sequence[str]) -> None:
        unit = scorer.design.source_tokens
        self.source_tokens = [text.split(source, unit)[:MAX_TOKENS] for source in sources]
        if not (sources and all(self.source_tokens)):
            raise InputError("There is no source text to read.")
        ids = [scorer.source.encode(tokens) for tokens in self.source_tokens]
        chunks = []
        for chunk in _chunks(ids):
            with Network(scorer.design, scorer.weights) as network:
                chunks.append({name: part.value for name, part in network.encode(chunk)[0].items()})
        arrays = chunks[0] | {
            name: np.concatenate([chunk[name] for chunk in chunks])
            for name in ("state", "keys", "values")
        }
        self._scorer = scorer
        self._sources = Ragged([len(tokens) for tokens in ids])
        self._memory = memory_of(arrays)
        self._state = DecoderState.first(arrays["state"])
        self._owners: Ints = np.arange(len(ids))
        self._time = 0

    def step(self, parents: Ints, tokens: Ints) -> Prediction:
        scorer, (parents, tokens) = self._scorer, np.array([parents, tokens], np.int64)
        check_indices("step", parents, len(self._owners))
        check_indices("step", tokens, len(scorer.vocabulary))
        self._owners = self._owners[parents]
        times = np.full(len(parents), self._time)
        spans = attention_spans(scorer.design, self._sources, self._owners, times)
        columns = int(self._sources.lengths.max())
        cells, tape = new_tape(len(parents), columns, scorer.panels, self._memory)
        model = scorer.panels, scorer.projections, self._memory
        logits = take_step(*model, self._state, parents, tokens, spans, cells, tape)
        self._state = DecoderState(cells.hidden, cells.carry, tape.vectors)
        self._time += 1
        return Prediction(logits, tape.weights)
