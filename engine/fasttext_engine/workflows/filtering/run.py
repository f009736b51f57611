"""Keeping the documents of a corpus that score highest for one label.

Each document is scored once, and the scores are saved beside the receipts. A top share takes a
second pass, which only copies rows. So does a rerun with another cut.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from fasttext_engine.errors import InputError, counted
from fasttext_engine.storage import urls
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.workflows.filtering.cut import Tally, share_out_ties, tally, top_threshold
from fasttext_engine.workflows.filtering.job import KeepJob, ScoresJob
from fasttext_engine.workflows.scoring_folder import (
    KEPT,
    RECEIPTS,
    Folder,
    digest_of,
    remove_leftovers,
)
from fasttext_engine.workflows.scoring_inputs import corpus_files, model_path, output_folder
from fasttext_engine.workflows.scoring_job import Options, ScoredFile, Stamped, predictor_for
from fasttext_engine.workflows.scoring_runner import Runner

MOST_NOTICES = 5  # on single files, of which a corpus has thousands


@dataclass(frozen=True, slots=True)
class FilteredFile:
    input: Path
    output: Path
    read: int
    kept: int
    is_new: bool  # or else an earlier run had made the output


@dataclass(frozen=True, slots=True)
class Filtered:
    read: int
    kept: int
    threshold: float | None  # None for a top share of no documents
    unscored: int  # rows that were read but have no text, and so are never kept
    label: str
    score_column: str
    files: tuple[FilteredFile, ...]
    decisions: tuple[str, ...]  # how tables were read
    notices: tuple[str, ...]


class FilesFailed(InputError):
    """Its `args` are a message for each input that failed, and then what became of the rest."""

    def __str__(self) -> str:
        *errors, outcome = self.args
        others = f" {counted(len(errors) - 1, 'other file')} failed too." if errors[1:] else ""
        return f"{errors[0]}{others} {outcome}"


class CorpusFilter:
    """One run. Making it checks the arguments, and writes nothing."""

    def __init__(
        self,
        model: PathLike,
        inputs: Iterable[PathLike],
        folder: PathLike,
        options: Options,
        column: str | None,
    ) -> None:
        """`options.labels` has the one label to keep."""
        self._model, path = Stamped.of(model_path(model)), output_folder(folder)
        loaded = predictor_for(self._model).model
        label = loaded.find_label(options.labels[0])
        self._label = loaded.label_names[label]
        self._options = replace(options, labels=(loaded.dictionary.labels[label],))
        self._column = column or f"{self._label}_score"
        named = corpus_files(inputs, path)
        self._folder = Folder(path, self._model, KEPT)
        self._files = list(map(Stamped.of, named))
        self._outputs = self._folder.outputs_for(named)
        self._facts = [self._folder.facts_of(file, self._options) for file in self._files]
        # A file of scores is named after all that made it, so one that exists is up to date.
        self._scores_folder = path / RECEIPTS / ".scores"
        self._scores = [
            self._scores_folder
            / f"{digest_of(facts['input'])[:16]}.{digest_of(json.dumps(facts))[:24]}"
            for facts in self._facts
        ]
        self._outcomes: list[ScoredFile] = []

    def keep_top(self, runner: Runner, share: float) -> Filtered:
        urls.make_folder(self._scores_folder)
        jobs = [
            ScoresJob(self._model, file, scores, self._options, self._column)
            for file, scores in zip(self._files, self._scores, strict=True)
            if not scores.is_file()
        ]
        self._outcomes += runner.run("scoring", jobs)
        self._raise_errors("A top share needs every file, so none was written.")
        threshold = top_threshold(self._scores, share)
        tallies = [tally(scores, threshold or 0.0) for scores in self._scores]
        ties = share_out_ties(tallies, share)
        partial_ties = [
            None if count == each.tied else count for count, each in zip(ties, tallies, strict=True)
        ]
        self._write(runner, "writing", threshold or 0.0, partial_ties)
        return self._result(threshold, tallies, ties)

    def keep_above(self, runner: Runner, threshold: float) -> Filtered:
        urls.make_folder(self._scores_folder)
        self._write(runner, "filtering", threshold, [None] * len(self._files))
        tallies = [tally(scores, threshold) for scores in self._scores]
        return self._result(threshold, tallies, [each.tied for each in tallies])

    def _write(self, runner: Runner, stage: str, threshold: float, ties: list[int | None]) -> None:
        jobs = []
        for at, (file, output) in enumerate(zip(self._files, self._outputs, strict=True)):
            cut = {"threshold": threshold, "ties": ties[at], "score_column": self._column}
            receipt = self._folder.receipt_for(output, self._facts[at] | cut)
            job = KeepJob(
                model=self._model,
                input=file,
                output=output,
                options=self._options,
                receipt=receipt,
                column=self._column,
                scores=self._scores[at],
                threshold=threshold,
                ties=ties[at],
            )
            jobs.append(job)
        missing = {job.output for job in self._folder.begin(jobs)}
        jobs = [job for job in jobs if job.output in missing or not job.scores.is_file()]
        self._outcomes += runner.run(stage, jobs)
        failed = {outcome.output for outcome in self._outcomes if outcome.error}
        self._folder.tidy([output for output in self._outputs if output not in failed])
        written = len(self._outputs) - len(failed)
        self._raise_errors(f"{written:,} of {counted(len(self._outputs), 'output')} written.")
        self._remove_old_scores()

    def _raise_errors(self, outcome: str) -> None:
        if errors := dict.fromkeys(each.error for each in self._outcomes if each.error):
            if len(errors) < len(self._files):
                outcome += " If a file is not part of the corpus, leave it out of the inputs."
            raise FilesFailed(*errors, outcome)

    def _remove_old_scores(self) -> None:
        remove_leftovers(self._scores)
        current = {path.stem: path.name for path in self._scores}
        for path in list(self._scores_folder.glob("*")):
            if current.get(path.stem, path.name) != path.name:
                path.unlink(missing_ok=True)

    def _result(self, threshold: float | None, tallies: list[Tally], ties: list[int]) -> Filtered:
        new = {outcome.output for outcome in self._outcomes}
        files = tuple(
            FilteredFile(file.path, output, each.read, each.above + count, output in new)
            for file, output, each, count in zip(
                self._files, self._outputs, tallies, ties, strict=True
            )
        )
        notices = [notice for outcome in self._outcomes for notice in outcome.notices]
        if (more := len(notices) - MOST_NOTICES) > 0:
            notices[MOST_NOTICES:] = [f"There are {counted(more, 'such note')} on other files."]
        if (tied := sum(each.tied for each in tallies)) > sum(ties):
            notices.append(
                f"{tied:,} documents tie at {threshold}. To fill the share, the first "
                f"{sum(ties):,} were kept."
            )
        return Filtered(
            read=sum(file.read for file in files),
            kept=sum(file.kept for file in files),
            threshold=threshold,
            unscored=sum(each.read - each.scored for each in tallies),
            label=self._label,
            score_column=self._column,
            files=files,
            decisions=tuple(
                dict.fromkeys(each.decision for each in self._outcomes if each.decision)
            ),
            notices=tuple(notices),
        )
