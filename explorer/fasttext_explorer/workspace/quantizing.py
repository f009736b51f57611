"""Saving a quantized copy of a run's classifier. The run keeps its whole model."""

from fasttext_engine.storage.atomic import check_writable
from fasttext_explorer.figures import file_size
from fasttext_explorer.workspace.fasttext_run import FastTextRun


def save_quantized(run: FastTextRun, path: str) -> str:
    """Return its size, and what quantizing cost if the run has labelled lines."""
    from fasttext_engine.api.model import Model
    from fasttext_engine.api.quantizing import quantize

    check_writable(path)
    scored, valid = run.evaluation_set, None
    if scored is not None and scored.corpus is not run.corpus:
        valid = scored.corpus
    elif scored is not None and scored.lines is not None and not scored.held_out:
        valid = scored.corpus.select(scored.lines)  # the model has not learned these since
    small = quantize(run.model.core, run.corpus, valid)
    Model(small.core).save_model(path)
    size = f"It takes {file_size(path)}."
    return f"{size} {small.cost.describe()[0]}" if small.cost else size
