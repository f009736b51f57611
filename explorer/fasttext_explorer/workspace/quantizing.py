"""Saving a quantized copy of a run's classifier. The run keeps its whole model."""

import os

from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.storage.atomic import check_writable
from fasttext_explorer.workspace.fasttext_run import FastTextRun


def save_quantized(run: FastTextRun, path: str) -> str:
    """Return its size, and what quantizing cost if the run has labelled lines."""
    from fasttext_engine.api.model import Model
    from fasttext_engine.api.quantizing import held_out_cost, quantize

    check_writable(path)
    core, scored = run.model.core, run.evaluation_set
    is_other_file = scored is not None and scored.corpus is not run.corpus
    small = quantize(core, run.corpus, scored.corpus if scored and is_other_file else None)
    Model(small.core).save_model(path)
    cost = small.cost
    if scored is not None and scored.lines is not None:
        earlier = scored.model.core if scored.held_out else None
        cost = held_out_cost(core, small.core, scored.corpus, scored.lines, earlier, Monitor())
    size = f"It takes {os.path.getsize(path) / 1e6:,.1f} MB."
    return f"{size} {cost.describe()[0]}" if cost else size
