"""Finite differences, to test an op or a whole model."""

from collections.abc import Callable, Mapping

import numpy as np

from fasttext_engine.autodiff.graph import Graph, Tensor
from fasttext_engine.compute.arrays import Floats

STEP = 1e-6
NOISE = 1e-3  # slopes much smaller than this are compared absolutely


def gradient_errors(
    build: Callable[[dict[str, Tensor]], Tensor], values: Mapping[str, Floats], seed: int = 0
) -> dict[str, float]:
    """Return each variable's relative error along a random direction, in float64.

    `build` makes the loss from variables of these names and values. A right gradient scores
    under 1e-5.
    """

    def run(arrays: Mapping[str, Floats]) -> Tensor:
        graph = Graph(np.float64)
        return build({name: graph.variable(name, array) for name, array in arrays.items()})

    loss = run(values)
    loss.graph.backward(loss)
    rng = np.random.default_rng(seed)
    errors = {}
    for name in values:
        variable = loss.graph[name]
        direction = rng.normal(size=variable.value.shape)
        above, below = (
            run({**values, name: variable.value + step * direction}).value.item()
            for step in (STEP, -STEP)
        )
        slope = (above - below) / (2 * STEP)
        errors[name] = abs(float((variable.grad * direction).sum()) - slope) / (abs(slope) + NOISE)
    return errors
