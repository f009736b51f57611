"""Saving a copy of the user's table, with new labels or with predictions."""

import os
import re
from dataclasses import replace
from functools import partial

from fasttext_engine.api.data import NeedsOption, Source
from fasttext_engine.errors import counted
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.storage.atomic import check_writable
from fasttext_explorer.shell.dialogs import ChoiceDialog, Prompt
from fasttext_explorer.shell.file_picker import FilePicker
from fasttext_explorer.shell.files import Files, in_folder
from fasttext_explorer.workspace.dataset import Dataset
from fasttext_explorer.workspace.fasttext_run import FastTextRun

FORMATS = ".csv, .tsv, .xlsx, .jsonl or .parquet"
TABLE_SUFFIX = re.compile(r"\.(csv|tsv|xlsx|jsonl|json|parquet)(\.(gz|zst|bz2|xz))?$", re.I)
OTHER_FILE = "Another file…"


def _suggested(source: Source, mark: str, other_suffix: str = ".csv") -> str:
    name = os.path.basename(os.path.abspath(source.paths[0]))
    suffix = TABLE_SUFFIX.search(name)
    stem = name[: suffix.start()] if suffix else os.path.splitext(name)[0]
    return f"{stem}-{mark}{suffix[0] if suffix else other_suffix}"


def _new_name(name: str, suggested: str, source: Source) -> str:
    """Add the usual suffix to a name that has none, and refuse that of the input."""
    name = in_folder(name, suggested)
    if not os.path.splitext(name)[1]:
        name += os.path.splitext(suggested)[1]
    if os.path.isfile(path := os.path.expanduser(name)):
        check_writable(path, *source.paths)
    return name


def save_labels(files: Files, run: FastTextRun) -> None:
    """Save each file of the run that has decisions, in turn."""
    datasets = [each for each in run.datasets if each.labelling and each.labelling.changes]
    if not datasets:
        files.app.tell("There are no decisions to save.")
        return
    unsaved = [each for each in datasets if each.labelling and not each.labelling.is_saved]
    _save_each(files, unsaved or datasets)


def _save_each(files: Files, datasets: list[Dataset]) -> None:
    if not datasets or (labelling := datasets[0].labelling) is None:
        return
    source = datasets[0].source
    if labelling.saved:
        suggested = labelling.saved[0].paths[0]
    else:
        suggested = _suggested(source, "labelled", ".txt" if labelling.has_lines else ".csv")

    def write(path: str, monitor: Monitor) -> str:
        return " ".join(labelling.save(path, monitor))

    def named(name: str) -> None:
        then = partial(_save_each, files, datasets[1:])
        files.write(_new_name(name, suggested, source), write, then, owner=labelling)

    decisions = counted(len(labelling.changes), "decision")
    about = f"Every row and column of {datasets[0].name}, with {decisions}, as {FORMATS}."
    files.app.ask(Prompt("Save the labels", f"{about} In {os.getcwd()}.", suggested), named)


def predict_table(files: Files, run: FastTextRun) -> None:
    """Ask for the rows and for a name, and write the rows with the run's answers."""
    app, model, threshold = files.app, run.model, files.app.state.threshold
    sources = {each.name: each.source for each in map(Dataset.as_saved, run.datasets)}
    if run.unlabelled:
        sources[run.unlabelled.name] = run.unlabelled.source

    def chosen(title: str) -> None:
        if title == OTHER_FILE:
            app.ask(FilePicker("Predict the rows of"), lambda path: ask_name(Source(path)))
        else:
            ask_name(sources[title])

    def ask_name(source: Source) -> None:
        suggested = _suggested(source, "predicted")
        about = f"Every row, with the answer, its confidence and the runner-up, as {FORMATS}."
        if threshold:
            about += f" Below the threshold set in Errors, {threshold:g}, the answer is left empty."
        prompt = Prompt(f"Predict with {run.name}", f"{about} In {os.getcwd()}.", suggested)
        app.ask(prompt, lambda name: write(source, _new_name(name, suggested, source)))

    def write(source: Source, name: str) -> None:
        def work(path: str, monitor: Monitor) -> str:
            quiet = replace(source, on_note=lambda _: None)
            table = model.predict_table(quiet, path, 1, threshold, overwrite=True, monitor=monitor)
            counts = f"It has {counted(table.rows, 'row')}, {table.answered:,} with an answer."
            return " ".join([counts, *table.notices])

        def failed(error: Exception) -> None:
            if not isinstance(error, NeedsOption):
                app.fail(error)
                return
            dialog = ChoiceDialog("Predict", error.question, error.remedies, lambda r: [r.title])
            app.ask(dialog, lambda remedy: write(replace(source, **remedy.changes), name))

        files.write(name, work, failed=failed)

    if not sources:
        chosen(OTHER_FILE)
        return
    question = f"Which rows should {run.name} predict?"
    app.ask(ChoiceDialog("Predict", question, [*sources, OTHER_FILE]), chosen)
