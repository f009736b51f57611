"""The Label view: one row at a time, with a model that retrains in the background."""

from collections import deque
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, ClassVar

from textual import on
from textual.binding import Binding, BindingType

from fasttext_engine.api.data import Source
from fasttext_engine.compute.activity import is_compiling
from fasttext_engine.errors import counted
from fasttext_engine.workflows.labelling.session import Labelling, Question
from fasttext_explorer.exports import Export
from fasttext_explorer.shell.files import Files
from fasttext_explorer.shell.jobs import Job
from fasttext_explorer.shell.tables import save_labels
from fasttext_explorer.views.base import COMPILING, Obstacle
from fasttext_explorer.views.label.panes import LabelPanes
from fasttext_explorer.views.listings import MOST_EXPORTED
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.workspace.dataset import Dataset
from fasttext_explorer.workspace.opening import Request
from fasttext_explorer.workspace.run import NO_LABELS

QUESTIONS_KEPT = 5  # so that undoing shows the same guesses; each holds a model
OUTGROWN = 2  # a run stops guessing once the data has this many times the labels it learned
NOT_WRITTEN = "That decision could not be saved."


class LabelView(LabelPanes):
    HELP = """This shows the most useful row to label: one that the model is unsure of, or one
    whose label may be wrong. Some rows are chosen at random, to score the model on. Enter accepts
    the label at the cursor, a digit gives that label, and letters find another or name a new one.
    A comma ticks the label at the cursor, so that a row can have several. Each decision is kept at
    once, in a hidden file beside the data. Saving writes the whole table under a new name."""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "skip", "Skip", tooltip="Skip this row"),
        Binding("ctrl+z", "undo", "Undo", tooltip="Undo the last decision"),
        Binding("ctrl+s,s", "save", "Save", tooltip="Save the table with its new labels"),
        Binding("r", "train", "Retrain", tooltip="Train a run on the labels as they are now"),
        Binding("k", "reopen", "Show skipped", tooltip="Go through the skipped rows again"),
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._failures: dict[Dataset, str] = {}
        self._decided: deque[Question] = deque(maxlen=QUESTIONS_KEPT)
        self._asked_after: object = None  # the decision that the question on the screen followed

    @property
    def data(self) -> Dataset | None:
        run = self.state.run
        return run.data.original if run and run.data else None

    @property
    def labelling(self) -> Labelling:
        assert self.data is not None and self.data.labelling is not None
        return self.data.labelling

    def obstacle(self) -> Obstacle | None:
        run = self.state.run
        if (data := self.data or (run.unlabelled if run else None)) is None:
            return Obstacle("Labelling needs a table or a file of texts.", "open one", "open")
        if data.kind != "labels":
            return Obstacle(f"{data.name} has no labels.", "start labelling", "view.open_labels")
        if data in self._failures:
            return Obstacle(self._failures[data], "try again", "view.try_again")
        if data.labelling is None or not data.labelling.learner.has_learned:
            return Obstacle(COMPILING if is_compiling() else "Choosing the first row…")
        return None

    def depends_on(self) -> Hashable:
        labelling = self.labelling
        progress = (
            labelling.learner.score,
            len(labelling.suspects),
            labelling.is_saved,
            labelling.learner.has_measured,
        )
        return labelling, self._last_decision(), progress, labelling.learner.is_up_to_date

    def _last_decision(self) -> Hashable:
        history = self.labelling.history
        return self.labelling, len(history), history[-1] if history else None

    def sync(self) -> None:
        self._keep_learning()
        super().sync()

    def _keep_learning(self) -> None:
        """The work goes on when another run or tab is chosen, so it is not asked for by `ask`."""
        data, jobs = self.data, self.shell.jobs
        if data is None or data.kind != "labels" or data in self._failures or data in jobs.running:
            return

        def failed(error: Exception) -> None:
            self._failures[data] = self.shell.describe(error)

        if data.labelling is None:
            jobs.start(data, Job(data.open_labelling, self._opened, failed))
        elif not data.labelling.learner.is_up_to_date:
            jobs.start(
                data, Job(data.labelling.learner.catch_up, lambda _: self.sync(), self.shell.fail)
            )

    def _opened(self, labelling: Labelling) -> None:
        if labelling.unmatched:
            unmatched = counted(labelling.unmatched, "earlier decision")
            self.shell.tell(f"The file has changed, and has no row for {unmatched}.")
        self.sync()

    def redraw(self) -> None:
        """A row and its guesses stay as they are until it is decided, whatever is learned."""
        labelling = self.labelling
        if self.box.question is None or self._asked_after != self._last_decision():
            self._asked_after = self._last_decision()
            self.show_question(labelling, labelling.next_question(self._better_model()))
            if self.box.question is None:
                self.show_message(self._ending())
        self.box.follow_cursor()
        self.show_progress(labelling, str(self.data and self.data.name))

    def _better_model(self) -> Any:
        """Return the run's model, while a teacher or other data make its guesses the better."""
        run = self.run
        if not run.ready or run.active or not run.model.core.settings.supervised:
            return None
        core = run.model.core
        knows_more = (
            core.settings.teacher
            or core.facts.had_teacher
            or run.resume
            or not run.trained_on_corpus
        )
        is_outgrown = self.labelling.labelled_rows > OUTGROWN * core.dictionary.label_counts.sum()
        return core if knows_more and not is_outgrown else None

    def _ending(self) -> str:
        if not self.labelling.learner.is_up_to_date:
            return "Every row has a label or was skipped. Looking for labels that may be wrong…"
        message = "No row is left to label, and no label looks wrong."
        if skipped := self.labelling.skipped:
            message += f" Press esc and k to go through the {counted(skipped, 'skipped row')}."
        return message if self.labelling.is_saved else f"{message} Press ctrl+s to save."

    def _ask_again(self, line: int) -> None:
        labelling, self._asked_after = self.labelling, self._last_decision()
        question = self._decided.pop() if self._decided else None
        place = labelling.rows.corpus.origin.place(line)
        labels = labelling.labels_of(line)
        if question is None or (question.place, question.labels) != (place, labels):
            question = labelling.question(line, model=self._better_model())
        self.show_question(labelling, question)
        self.sync()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "reopen" and not self.blocked:
            return self.labelling.skipped > 0
        return super().check_action(action, parameters)

    def decide(self, labels: Sequence[str]) -> None:
        if self.blocked or self.box.question is None or self._asked_after != self._last_decision():
            return
        try:
            self.labelling.decide(self.box.question.line, labels)
        except OSError as error:
            self.shell.warn(f"{NOT_WRITTEN} {self.shell.describe(error)}")
            return
        self._decided.append(self.box.question)
        self.sync()

    def action_skip(self) -> None:
        self.decide(())

    def action_undo(self) -> None:
        try:
            line = self.labelling.undo()
        except OSError as error:
            self.shell.fail(error)
            return
        if line is None:
            self.shell.tell("There is no decision to undo.")
            return
        self._ask_again(line)

    def action_reopen(self) -> None:
        self.labelling.reopen_skipped()
        self.sync()
        self.arrive(typing=True)

    @on(Table.Highlighted)
    def _highlighted(self) -> None:
        self.box.follow_cursor()

    @on(Table.Chosen)
    def _chosen(self, event: Table.Chosen) -> None:
        if self.blocked:
            return
        if event.table is self.recent:
            self._ask_again(event.item[0])
        else:
            self.box.action_accept()
        self.arrive(typing=True)

    def action_save(self) -> None:
        save_labels(Files(self.shell, {}), self.run)

    def action_train(self) -> None:
        run = self.run
        self.shell.retrain(run, run.changes)
        if run.stage == NO_LABELS:
            self.state.remove(run)
        self.go("train")

    def action_try_again(self) -> None:
        self._failures.clear()

    def action_open_labels(self) -> None:
        """Open the data again, as rows to label, with any saved classifier to guess for them."""
        run, data = self.run, self.data or self.run.unlabelled
        assert data is not None
        model = [Source(run.path)] if run.path and run.kind == "labels" else []
        request = partial(Request.of, [*model, data.source], "labels")
        self.shell.guarded(lambda: Files(self.shell, {}).open(request()))

    def export(self) -> Export | None:
        labelling, names = self.labelling, self.box.names_of
        if not (history := labelling.history[::-1]):
            return None
        origin, text = labelling.rows.corpus.origin, labelling.rows.text
        rows = (
            (origin.place(line).number, names(each.old_labels), names(each.labels), text(line))
            for line, each in history
        )
        listing = self.decision_listing(labelling, history).first(MOST_EXPORTED)
        header = "row", "old_label", "new_label", "text"
        title = f"Labels of {self.data and self.data.name}"
        return Export(title, [*self.progress.lines(), listing], header, rows)
