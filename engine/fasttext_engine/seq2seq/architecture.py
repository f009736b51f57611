"""The choices that fix a model's weights, and those weights' shapes and first values."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttext_engine.autodiff.cells import GATES
from fasttext_engine.compute.arrays import Floats
from fasttext_engine.compute.matrix import aligned_empty
from fasttext_engine.runs.settings import check_settings, setting
from fasttext_engine.seq2seq.options import FIELDS

DIRECTIONS = ("forward", "backward")
Weights = dict[str, Floats]


def _like(option: str, default: Any) -> Any:
    """Return a field that allows what the option of that name does."""
    return setting(default, **FIELDS[option].metadata)


@dataclass(frozen=True, slots=True)
class Architecture:
    source_tokens: str = _like("tokens", "word")
    target_tokens: str = _like("tokens", "word")
    cell: str = _like("cell", "gru")
    bridge: str = _like("bridge", "average")
    attention: str = _like("attention", "normalized")
    window: int = _like("window", 0)
    pace: float = setting(1.0, "source tokens to a target token: the window's slope", (1e-3, 1e3))
    input_feeding: bool = _like("input_feeding", True)
    shared_embeddings: bool = _like("shared_embeddings", False)
    dim: int = _like("dim", 128)
    hidden: int = _like("hidden", 256)
    layers: int = _like("layers", 1)

    def __post_init__(self) -> None:
        check_settings(self)

    @property
    def source_table(self) -> str:
        return "embeddings" if self.shared_embeddings else "source_embeddings"


def weight_shapes(design: Architecture, sources: int, targets: int) -> dict[str, tuple[int, ...]]:
    """Return each weight's shape, for vocabularies of these sizes."""
    dim, hidden, gates = design.dim, design.hidden, GATES[design.cell]
    shapes: dict[str, tuple[int, ...]] = {design.source_table: (sources, dim)}

    def add_cell(name: str, inputs: int, width: int) -> None:
        shapes[f"{name}.input"] = (inputs, gates * width)
        shapes[f"{name}.bias"] = (gates * width,)
        shapes[f"{name}.recurrent"] = (width, gates * width)

    for layer in range(design.layers):
        for direction in DIRECTIONS:
            add_cell(f"encoder{layer + 1}.{direction}", hidden if layer else dim, hidden // 2)
    if design.bridge == "self-attention":
        shapes["bridge.query"] = (1, hidden)
    shapes |= {"bridge.weight": (hidden, hidden), "bridge.bias": (hidden,)}
    shapes["attention.keys"] = (hidden, hidden if design.attention == "luong" else dim)
    if design.attention != "luong":
        shapes |= {"attention.query": (hidden, dim), "attention.v": (dim,)}
    if design.attention == "normalized":
        shapes |= {"attention.gain": (1,), "attention.bias": (dim,)}
    shapes["embeddings"] = (targets, dim)  # of the target, read going in and coming out
    add_cell("decoder", dim, hidden)
    if design.input_feeding:
        shapes["decoder.feed"] = (dim, gates * hidden)
    shapes |= {"vector.output": (hidden, dim), "vector.context": (hidden, dim)}
    return shapes | {"logits.bias": (targets,)}


def initial_weights(design: Architecture, sources: int, targets: int, seed: int) -> Weights:
    rng = np.random.default_rng(seed)
    weights = {}
    for name, shape in weight_shapes(design, sources, targets).items():
        weight = weights[name] = aligned_empty(shape, np.float32)
        if name.endswith(".bias"):
            weight.fill(0)
        else:
            inputs = design.dim if name.endswith("embeddings") else shape[0]
            weight[:] = rng.uniform(-1, 1, shape) * math.sqrt(3 / inputs)
    for name, weight in weights.items():
        if name.endswith(".recurrent"):  # a cell starts out keeping its state
            width = len(weight)
            first = width if design.cell == "lstm" else 0
            weights[name.replace(".recurrent", ".bias")][first : 2 * width] = 1
    if "attention.gain" in weights:
        weights["attention.gain"].fill(math.sqrt(design.dim) / 2)
    if "bridge.query" in weights:
        weights["bridge.query"].fill(0)
    return weights
