"""Quantizing a classifier, and measuring what that cost. Every front end comes here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fasttext_engine.analysis.data import was_trained_on
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.workflows.quantize import (
    QuantizeOptions,
    quantize_classifier,
    quantize_for_shipping,
)
from fasttext_engine.workflows.quantizing_cost import QuantizingCost, estimate_cost, measure_cost


@dataclass(frozen=True, slots=True)
class Quantized:
    core: FastTextModel
    cost: QuantizingCost | None  # None without labelled lines


def quantize(
    model: FastTextModel,
    corpus: Corpus | None = None,
    valid: Corpus | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    retrain: bool = False,
    changes: Mapping[str, Any] | None = None,
    monitor: Monitor | None = None,
) -> Quantized:
    """`options` are cutoff, dsub, qnorm and qout. Without them, it chooses for itself.

    `corpus` is the training data. The cost is measured on `valid`, or else estimated from that.
    """
    model.require_classifier()
    if model.is_quantized:
        raise InputError("This model is already quantized.")
    monitor = monitor or Monitor()
    # Choose rows only by the training data. Choosing by test lines would inflate the score on them.
    learned = corpus if corpus is not None and (retrain or was_trained_on(model, corpus)) else None

    def shrink(whole: FastTextModel, data: Corpus | None) -> FastTextModel:
        if options is None and data is not None:
            return quantize_for_shipping(whole, data, monitor)
        how = QuantizeOptions(qnorm=True) if options is None else QuantizeOptions(**options)
        return quantize_classifier(whole, how, data if retrain else None, changes, monitor)

    small, cost = shrink(model, learned), None
    if valid is not None:
        cost = measure_cost(model, small, valid, None, "line")
    elif learned is not None:
        cost = estimate_cost(model, learned, shrink, monitor)
        cost = cost or measure_cost(model, small, learned, None, "training line")
    elif corpus is not None:
        cost = measure_cost(model, small, corpus, None, "line")
    return Quantized(small, cost)
