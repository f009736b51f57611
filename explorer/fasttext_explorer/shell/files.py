"""Opening, saving and exporting, with the questions that each must ask."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from fasttext_engine.api.data import NeedsOption, Source
from fasttext_engine.api.opening import Option
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.storage.kinds import MODEL_SUFFIXES
from fasttext_explorer import exports
from fasttext_explorer.shell.base import Shell
from fasttext_explorer.shell.dialogs import ChoiceDialog, Prompt
from fasttext_explorer.shell.file_picker import FilePicker
from fasttext_explorer.shell.jobs import Job
from fasttext_explorer.workspace.fasttext_run import FastTextRun
from fasttext_explorer.workspace.opening import Request, uses_of
from fasttext_explorer.workspace.quantizing import save_quantized
from fasttext_explorer.workspace.run import ModelRun

FIRST_VIEWS = {"labels": "explain", "text": "subwords", "pairs": "beam"}
SAVING = "saving"


def in_folder(name: str, suggested: str) -> str:
    """If `name` is a folder, return the suggested file in it."""
    if os.path.basename(name) in ("", ".", "..", "~"):
        return os.path.join(name, os.path.basename(suggested))
    return name


def _stamp(path: str) -> tuple[str, float]:
    return os.path.realpath(path), os.path.getmtime(path) if os.path.exists(path) else 0


def _first_view(run: ModelRun) -> str:
    if isinstance(run, FastTextRun) and run.unlabelled:
        return "filter"
    if isinstance(run, FastTextRun) and run.data and run.data.kind == run.kind == "labels":
        return "explain" if run.evaluation_set else "label"
    return FIRST_VIEWS[run.kind]


def _is_reopened(old: ModelRun, new: ModelRun) -> bool:
    """Whether the new run is the same model file, with the same texts opened for labelling."""
    if not isinstance(old, FastTextRun) or old.unlabelled is None or new.data is None:
        return False
    is_same_model = old.stage == "opened" and old.path == new.path
    return is_same_model and old.unlabelled.source.paths == new.data.source.paths


class Files:
    def __init__(self, app: Shell, flags: Mapping[str, Any]) -> None:
        """`flags` apply to any data that is picked."""
        self.app, self.flags = app, flags

    def pick(self) -> None:
        self.app.ask(FilePicker(), self._picked)

    def _picked(self, path: str) -> None:
        request = Request.of([Source(path)], flags=self.flags)
        uses = {} if request.models else uses_of(self.app.state.selected, Source(path))
        if not uses:
            self.open(request)
            return
        uses["Train a new model on it"] = request
        question = f"What is {os.path.basename(path)} for?"
        self.app.ask(ChoiceDialog("Open", question, list(uses)), lambda use: self.open(uses[use]))

    def open(self, request: Request, failed: Callable[[Exception], object] | None = None) -> None:
        if request.question:
            self._ask(request)
        elif request.models:
            title = f"opening {os.path.basename(request.models[0])}"
            ask_or_fail = partial(self._not_opened, request, failed or self.app.fail)
            job = Job(
                work=partial(self._load, request),
                then=partial(self._opened, request),
                failed=ask_or_fail,
                title=title,
            )
            self.app.jobs.start(job, job)
        elif request.data:
            self.app.state.add(request.training())
            self.app.go("train")

    def ask_about(self, run: ModelRun, unclear: NeedsOption) -> None:
        """Ask what a run needs in order to read its data, and begin it again with the answer."""
        request = Request.like(run).asking(unclear)
        self._ask(request, first=lambda: self.app.state.remove(run))

    def _ask(self, request: Request, first: Callable[[], object] = lambda: None) -> None:
        def answered(option: Option) -> None:
            first()
            self.open(request.answered(option))

        assert request.question is not None
        question, options = request.question.question, request.question.options
        self.app.ask(ChoiceDialog("Open", question, options, lambda each: [each.title]), answered)

    def _not_opened(
        self, request: Request, failed: Callable[[Exception], object], error: Exception
    ) -> None:
        if isinstance(error, NeedsOption) and request.data is not None:
            self._ask(request.asking(error))
        else:
            failed(error)

    def _load(self, request: Request, monitor: Monitor) -> list[ModelRun]:
        self.app.state.drawn.wait()
        return request.open_models()

    def _opened(self, request: Request, runs: list[ModelRun]) -> None:
        if runs[0] in self.app.state.runs:  # it has new data
            self.app.state.select(runs[0])
            is_unlabelled = request.data is not None and request.data.kind == "text"
            self.app.go("filter" if is_unlabelled else "errors")
            return
        for run in runs:
            replaced = [old for old in self.app.state.runs if _is_reopened(old, run)]
            self.app.state.add(run)
            for old in replaced:
                self.app.state.remove(old)
        self.app.go(_first_view(runs[-1]), typing=True)

    def save_if_possible(self, run: ModelRun | None) -> None:
        if run is None or not run.ready:
            self.app.warn("There is no model to save.")
        elif run.active:
            self.app.warn(
                f"{run.name} is still training. Ctrl-C stops it and keeps the model so far."
            )
        elif not run.has_settings:
            self.app.warn(f"{run.name} comes from Hugging Face, and cannot be saved here.")
        else:
            self.save(run)

    def save(self, run: ModelRun, then: Callable[[], object] = lambda: None) -> None:
        def named(name: str) -> None:
            name = in_folder(name, run.file)
            if not name.endswith(".ftx" if run.kind == "pairs" else MODEL_SUFFIXES):
                name += run.suffix
            if isinstance(run, FastTextRun) and name.endswith(".ftz") and run.suffix == ".bin":
                self.write(name, lambda path, _: save_quantized(run, path))
            else:
                self.write(name, lambda path, _: run.save(path), saved)

        def saved() -> None:
            self.app.state.note_saved(run)
            then()

        self.app.ask(
            Prompt(f"Save {run.name}", f"In {os.getcwd()}, or give a path.", run.file), named
        )

    def export(self, export: exports.Export | None, suggested: str) -> None:
        if export is None:
            self.app.warn("There is nothing to export yet.")
            return

        def write(path: str, _: Monitor) -> None:
            if export.header and path.lower().endswith(".csv"):
                exports.save_csv(path, export.header, export.rows)
            else:
                exports.save_html(path, export.title, *export.page)

        def named(name: str) -> None:
            name = in_folder(name, suggested)
            suffixes = (".html", ".htm", ".csv") if export.header else (".html", ".htm")
            self.write(name if name.lower().endswith(suffixes) else f"{name}.html", write)

        about = "A web page"
        if export.header:
            about += ", or a table if the name ends in .csv"
        self.app.ask(Prompt("Export", f"{about}.", suggested), named)

    def write(
        self,
        name: str,
        write: Callable[[str, Monitor], str | None],
        then: Callable[[], object] = lambda: None,
        failed: Callable[[Exception], object] | None = None,
        owner: object = None,
    ) -> None:
        """Write a file on a thread. `write` may return a remark.

        It asks before replacing any file but the one that the same `owner` wrote, unchanged.
        """
        path, keep = os.path.expanduser(name), "Keep it, and save nothing"

        def write_in_folder(monitor: Monitor) -> str | None:
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            return write(path, monitor)

        def written(remark: str | None) -> None:
            self.app.state.written[_stamp(path)] = owner
            self.app.tell(f"Saved {path}. {remark}" if remark else f"Saved {path}")
            then()

        def begin(answer: str = "") -> None:
            if answer != keep:
                job = Job(write_in_folder, written, failed or self.app.fail, title=SAVING)
                self.app.jobs.start(job, job)

        is_own = owner is not None and self.app.state.written.get(_stamp(path)) is owner
        if os.path.lexists(path) and not is_own:
            self.app.ask(ChoiceDialog("Replace?", f"{path} exists.", [keep, "Replace it"]), begin)
        else:
            begin()
