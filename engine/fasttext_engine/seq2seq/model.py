"""A trained encoder-decoder: using it, looking inside it, saving and loading it."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fasttext_engine.autodiff.report import GraphReport, describe
from fasttext_engine.errors import InputError, ModelFileError
from fasttext_engine.search.generation import generate
from fasttext_engine.search.settings import Settings
from fasttext_engine.seq2seq.architecture import Architecture, Weights, weight_shapes
from fasttext_engine.seq2seq.network import Network
from fasttext_engine.seq2seq.options import Options
from fasttext_engine.seq2seq.scorer import ModelScorer
from fasttext_engine.seq2seq.tokens import MAX_TOKENS, SPECIALS, Vocabulary, split
from fasttext_engine.storage.atomic import PathLike, atomic_write
from fasttext_engine.storage.ftx import write_ftx
from fasttext_engine.storage.model_files import SEQ2SEQ, open_model_file

Pair = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Unfinished:
    """How far the run that made a model had come, so that another can finish it."""

    fraction: float
    options: Options


@dataclass(eq=False, repr=False)
class Seq2SeqModel:
    architecture: Architecture
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    weights: Weights
    longest_target: int  # tokens, in training
    examples: tuple[Pair, ...] = ()
    unfinished: Unfinished | None = None
    updates: int = 0  # raise it after changing the weights, so that `scorer` copies them again
    _scorer: tuple[int, ModelScorer] | None = field(default=None, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_scorer": None}

    @property
    def parameters(self) -> int:
        return sum(weight.size for weight in self.weights.values())

    def scorer(self) -> ModelScorer:
        """Return the model as it is now, for `fasttext_engine.search`."""
        updates, scorer = self._scorer or (None, None)
        if scorer is None or updates != self.updates:
            updates, sides = self.updates, (self.source_vocabulary, self.target_vocabulary)
            scorer = ModelScorer(self.architecture, self.weights, *sides, self.longest_target)
            self._scorer = updates, scorer
        return scorer

    def generate(
        self, texts: Iterable[str], threads: int | None = None, **settings: Any
    ) -> list[str]:
        """Return the best output for each text. `settings` are the search's, such as `width`."""
        if isinstance(texts, str):
            raise InputError("generate takes a list of texts. Put the one text in a list.")
        found = generate(self.scorer(), list(texts), Settings(**settings), threads)
        return [hypothesis.text for hypothesis in found]

    def warnings(self, text: str) -> tuple[str, ...]:
        """Say what the model cannot read in a source."""
        return self.scorer().warnings(text)

    def inspect(self, source: str, target: str) -> GraphReport:
        """Describe the graph of the loss on one pair, after its backward pass."""
        design = self.architecture
        sources = [self.source_vocabulary.encode(split(source, design.source_tokens)[:MAX_TOKENS])]
        targets = [self.target_vocabulary.encode(split(target, design.target_tokens)[:MAX_TOKENS])]
        if not len(sources[0]):
            raise InputError("There is no source text to read.")
        with Network(design, self.scorer().weights) as network:
            return describe(network.loss(sources, targets))

    def save(self, path: PathLike) -> None:
        meta = {
            "architecture": dataclasses.asdict(self.architecture),
            "source_vocabulary": self.source_vocabulary.tokens,
            "target_vocabulary": self.target_vocabulary.tokens,
            "longest_target": self.longest_target,
            "examples": self.examples,
            "unfinished": self.unfinished and dataclasses.asdict(self.unfinished),
        }
        with atomic_write(path) as file:
            write_ftx(file, SEQ2SEQ, meta, self.weights)


def load(path: PathLike) -> Seq2SeqModel:
    archive = open_model_file(path).archive
    if archive is None or archive.kind != SEQ2SEQ:
        raise ModelFileError(
            f"{path} is not a seq2seq model. A classifier takes `predict`, and word vectors `nn`."
        )
    try:
        model = _from_meta(archive.meta)
    except (LookupError, TypeError, ValueError, OverflowError):
        archive.source.fail("its description of the model is not valid")
    sizes = len(model.source_vocabulary), len(model.target_vocabulary)
    for name, shape in weight_shapes(model.architecture, *sizes).items():
        model.weights[name] = np.array(archive.array(name, np.float32, shape))
        if not np.isfinite(model.weights[name]).all():
            archive.source.fail(f"its {name} holds NaN or infinity")
    return model


def _from_meta(meta: dict[str, Any]) -> Seq2SeqModel:
    design = Architecture(**meta["architecture"])
    source, target = (Vocabulary(meta[f"{side}_vocabulary"]) for side in ("source", "target"))
    examples = tuple((left, right) for left, right in meta["examples"])
    texts = [*source.tokens, *target.tokens, *(text for pair in examples for text in pair)]
    unfinished = None
    if (stored := meta["unfinished"]) is not None:
        unfinished = Unfinished(float(stored["fraction"]), Options(**stored["options"]))
    if not (
        all(isinstance(text, str) for text in texts)
        and source.tokens[: len(SPECIALS)] == target.tokens[: len(SPECIALS)] == SPECIALS
        and (source.tokens == target.tokens or not design.shared_embeddings)
        and 0 < meta["longest_target"] <= MAX_TOKENS
        and (unfinished is None or 0 <= unfinished.fraction < 1)
    ):
        raise ValueError
    longest = int(meta["longest_target"])
    return Seq2SeqModel(design, source, target, {}, longest, examples, unfinished)
