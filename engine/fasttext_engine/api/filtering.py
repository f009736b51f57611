"""Filtering a corpus, for Python and for the `filter` command."""

import numbers
import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from fasttext_engine.analysis.filter_preview import CorpusSample
from fasttext_engine.api.arguments import opening_files, warn
from fasttext_engine.api.model import Model
from fasttext_engine.errors import InputError
from fasttext_engine.runs.monitor import Callback, Monitor
from fasttext_engine.runs.settings import require_threshold
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.storage.urls import is_url
from fasttext_engine.text.readers.options import OPTION_NAMES
from fasttext_engine.text.source import Source
from fasttext_engine.workflows.filtering.run import CorpusFilter, FilesFailed, Filtered
from fasttext_engine.workflows.filtering.sample import draw_sample
from fasttext_engine.workflows.scoring_inputs import output_folder
from fasttext_engine.workflows.scoring_job import Options
from fasttext_engine.workflows.scoring_runner import open_runner

__all__ = ["FilesFailed", "Filtered"]  # for the command

PREVIEW_BYTES = 1 << 29  # of text, which takes about a second to unpack


def filter_corpus(
    model: PathLike,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    keep: str,
    top: float | None = None,
    threshold: float | None = None,
    score_column: str | None = None,
    threads: int = 0,
    scheduler: str | None = None,
    callback: Callback | None = None,
    **reading: Any,
) -> Filtered:
    """Write the documents that score highest for the label `keep` to the folder `output`.

    Give either `top`, a share of the whole corpus such as 0.1, or `threshold`, a probability.
    `inputs` are files, folders or URLs. Keywords such as `text_column` say how to read them.
    `callback` gets a `Progress`, and cancels the run by returning False.
    """
    check_cut(top, threshold)
    if not isinstance(model, str | os.PathLike):
        raise InputError("Give the model's path, which workers can open. Save the model first.")
    if unknown := [name for name in reading if name not in OPTION_NAMES or "label" in name]:
        raise TypeError(f"unexpected keyword argument '{unknown[0]}'")
    options = Options(labels=(str(keep),), **reading)
    options.reading()  # so that a wrong option is told once, and not for each file
    if not (paths := _listed_paths(inputs)):
        raise InputError("There are no files to filter.")
    with opening_files(), open_runner(threads, scheduler, Monitor(callback)) as runner:
        run = CorpusFilter(model, paths, output, options, score_column)
        if top is not None:
            result = run.keep_top(runner, float(top))
        else:
            result = run.keep_above(runner, float(threshold or 0))
    warn(result.notices)
    return result


def sample_corpus(
    model: Model,
    source: Source,
    monitor: Monitor,
    *,
    most_bytes: int = PREVIEW_BYTES,
    output: PathLike | None = None,
) -> CorpusSample:
    """Draw documents at random from the files of `source`, but for those in the `output` folder."""
    options = replace(source, model_columns=model.core.facts.text_columns)
    left_out = None if output is None else output_folder(output)
    return draw_sample(model.core, source.paths, options, most_bytes, monitor, left_out)


def _listed_paths(inputs: Any) -> list[PathLike]:
    return [inputs] if isinstance(inputs, str | os.PathLike) or is_url(inputs) else list(inputs)


def check_cut(top: float | None, threshold: float | None) -> None:
    if (top is None) == (threshold is None):
        raise InputError("Give either a top share or a threshold.")
    if top is not None and not (isinstance(top, numbers.Real) and 0 < top <= 1):
        raise InputError(f"The top share must be above 0 and at most 1, such as 0.1, not {top!r}.")
    if threshold is not None:
        require_threshold(threshold)
