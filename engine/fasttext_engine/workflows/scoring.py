"""Labelling many files, on this machine's threads or on a Dask cluster."""

from collections.abc import Iterable

from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.runs.settings import require_threshold
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.workflows.scoring_folder import LABELS, Folder
from fasttext_engine.workflows.scoring_inputs import corpus_files, model_path, output_folder
from fasttext_engine.workflows.scoring_job import Options, ScoredFile, Stamped, predictor_for
from fasttext_engine.workflows.scoring_labels import LabelsJob
from fasttext_engine.workflows.scoring_runner import open_runner


def score_files(
    model: PathLike,
    inputs: Iterable[PathLike],
    folder: PathLike,
    options: Options | None = None,
    *,
    threads: int = 0,
    scheduler: str | None = None,
    monitor: Monitor | None = None,
) -> list[ScoredFile]:
    """Write a JSON Lines file of labels in `folder` for each input that lacks a current one.

    An input that fails has an `error` in its outcome, and the others are still labelled.
    """
    options = options or Options()
    require_threshold(options.threshold)
    options.reading()  # so that a wrong option is told once, and not for each file
    with open_runner(threads, scheduler, monitor) as runner:
        stamped, path = Stamped.of(model_path(model)), output_folder(folder)
        predictor_for(stamped, options.labels).wanted(options.k)
        files = corpus_files(inputs, path)
        place, jobs = Folder(path, stamped, LABELS), []
        for file, output in zip(map(Stamped.of, files), place.outputs_for(files), strict=True):
            receipt = place.receipt_for(output, place.facts_of(file, options))
            jobs.append(LabelsJob(stamped, file, output, options, receipt))
        made = {each.output: each for each in runner.run("scoring", place.begin(jobs))}
    outcomes = [
        made.get(job.output, ScoredFile(job.input.path, job.output, kept=True)) for job in jobs
    ]
    place.tidy([outcome.output for outcome in outcomes if outcome.error is None])
    return outcomes
