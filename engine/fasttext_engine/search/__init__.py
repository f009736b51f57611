"""Beam search over any scorer, with a trace to step through and a diagnosis of what went wrong."""

from typing import TYPE_CHECKING

from fasttext_engine.compute.lazy import lazy_names

if TYPE_CHECKING:
    from fasttext_engine.search.beam import Hypothesis, Search
    from fasttext_engine.search.diagnosis import (
        Diagnosis,
        Verdict,
        check_search,
        diagnose,
        sweep_widths,
    )
    from fasttext_engine.search.generation import generate
    from fasttext_engine.search.scorer import Prediction, Scorer
    from fasttext_engine.search.settings import Settings
    from fasttext_engine.search.trace import Trace, trace_search

__all__ = [
    "Diagnosis", "Hypothesis", "Prediction", "Scorer", "Search", "Settings", "Trace", "Verdict",
    "check_search", "diagnose", "generate", "sweep_widths", "trace_search",
]  # fmt: skip
__getattr__ = lazy_names(
    __name__,
    {
        **dict.fromkeys(["Hypothesis", "Search"], "beam"),
        **dict.fromkeys(["Diagnosis", "Verdict"], "diagnosis"),
        **dict.fromkeys(["check_search", "diagnose", "sweep_widths"], "diagnosis"),
        **dict.fromkeys(["Prediction", "Scorer"], "scorer"),
        **dict.fromkeys(["Trace", "trace_search"], "trace"),
        "Settings": "settings",
        "generate": "generation",
    },
)
