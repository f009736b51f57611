"""Reverse-mode automatic differentiation: tensors, a graph, ops and optimisers."""

from fasttext_engine.autodiff.attention import attend
from fasttext_engine.autodiff.check import gradient_errors
from fasttext_engine.autodiff.graph import Graph, Tensor, apply
from fasttext_engine.autodiff.losses import cross_entropy, mean_squared_error
from fasttext_engine.autodiff.ops import (
    add,
    concat,
    dropout,
    exp,
    linear,
    log,
    lookup,
    matmul,
    mean,
    multiply,
    normalize,
    relu,
    scale,
    sigmoid,
    softmax,
    subtract,
    tanh,
    total,
    transpose,
)
from fasttext_engine.autodiff.optimizers import SGD, Adam
from fasttext_engine.autodiff.recurrent import rnn
from fasttext_engine.autodiff.report import GraphReport, NodeReport, describe
from fasttext_engine.autodiff.sequences import Ragged, sequence_max, sequence_mean
from fasttext_engine.autodiff.shapes import ShapeError, signature
from fasttext_engine.autodiff.soap import Soap
from fasttext_engine.autodiff.vocabulary import vocabulary_loss

__all__ = [
    "SGD", "Adam", "Graph", "GraphReport", "NodeReport", "Ragged", "ShapeError", "Soap", "Tensor",
    "add", "apply", "attend", "concat", "cross_entropy", "describe", "dropout", "exp",
    "gradient_errors", "linear", "log", "lookup", "matmul", "mean", "mean_squared_error",
    "multiply", "normalize", "relu", "rnn", "scale", "sequence_max", "sequence_mean", "sigmoid",
    "signature", "softmax", "subtract", "tanh", "total", "transpose", "vocabulary_loss",
]  # fmt: skip
