"""Losses, each a mean over its examples. N = examples, V = classes."""

import numpy as np

from fasttext_engine.autodiff.graph import Operand, Result, Tensor, apply
from fasttext_engine.autodiff.ops import check_indices
from fasttext_engine.autodiff.shapes import Shape, agree, signature
from fasttext_engine.compute.arrays import Floats, Ints


def mean_squared_error(prediction: Tensor, target: Operand, name: str | None = None) -> Tensor:
    def rule(a: Shape, b: Shape) -> Shape | None:
        return () if agree(a, b) else None  # broadcasting (N, 1) against (N,) is never meant

    def forward(prediction: Floats, target: Floats) -> Result:
        error = prediction - target
        slope = 2 * error / error.size
        return np.asarray((error * error).mean()), lambda d: (d * slope, -d * slope)

    return apply("mean_squared_error", (prediction, target), rule, forward, name)


def cross_entropy(logits: Tensor, labels: Operand, name: str | None = None) -> Tensor:
    """Return the mean of -ln softmax(logits)[label], for logits (N, V) and labels (N,)."""

    def forward(logits: Floats, labels: Ints) -> Result:
        check_indices("cross_entropy", labels, logits.shape[1])
        right = np.arange(len(labels)), labels
        shifted = logits - logits.max(1, keepdims=True)
        errors = np.exp(shifted)
        sums = errors.sum(1)
        errors /= sums[:, None]
        errors[right] -= 1
        loss = (np.log(sums) - shifted[right]).mean()
        return loss, lambda d: (errors * (d / len(labels)), None)

    rule = signature("nv, n ->")
    return apply("cross_entropy", (logits, labels), rule, forward, name, integers=(1,))
