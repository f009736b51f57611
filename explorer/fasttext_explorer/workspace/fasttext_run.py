"""A run whose model is a classifier or word vectors."""

import dataclasses
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fasttext_engine.api.data import read_for_model
from fasttext_engine.errors import InputError, counted
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.runs.monitor import Monitor
from fasttext_explorer.flags import settings_flags
from fasttext_explorer.printouts.estimate import digits_for, estimate_line, learning_curve_line
from fasttext_explorer.workspace.dataset import Dataset
from fasttext_explorer.workspace.run import ModelRun, NoLabelsYet

if TYPE_CHECKING:
    import numpy as np

    from fasttext_engine.analysis.corpus_index import CorpusIndex
    from fasttext_engine.analysis.evaluation import Evaluation
    from fasttext_engine.api.model import Model
    from fasttext_engine.api.training import Outcome, Training, TrainingPlan
    from fasttext_engine.text.corpus import Corpus

NO_DATA = "That needs the model's data. Press o to open it."
EXAMPLES = 40
NO_DATA_EXAMPLES = (
    "Why does this sentence get its label?",
    "Merci beaucoup, see you tomorrow",
    "El modelo explica cada palabra",
    "这句话为什么得到这个标签",
)


def settings_with(changes: Mapping[str, Any]) -> Settings:
    """Return fastText's defaults with these changes, or refuse a wrong one."""
    return Settings.defaults(changes.get("model", "supervised")).with_changes(**changes)


@dataclass(frozen=True, slots=True)
class EvaluationSet:
    """The best lines that a run has for scoring it, and the weights to score them with."""

    corpus: "Corpus"
    lines: "np.ndarray | None"  # that were kept out of training; None for all of the corpus
    model: "Model"
    name: str  # "held-out lines", "training lines" or "lines of valid.txt"
    held_out: bool  # the weights are those from before the model learned these lines
    data: Dataset
    answers: "Evaluation | None" = None  # that training has already found
    # For a cross-validated run, each text of the further folds, with its fold's lines and model.
    by_text: Mapping[str, tuple["np.ndarray", "Model"]] = field(default_factory=dict)

    def for_text(self, text: str) -> "EvaluationSet":
        """Return it with the lines and the weights of the fold that `text` is in."""
        lines, model = self.by_text.get(text, (self.lines, self.model))
        return dataclasses.replace(self, lines=lines, model=model)


class FastTextRun(ModelRun):
    model: "Model"  # set once the run is ready; its weights change while it trains
    # These need data.
    corpus: "Corpus | None" = None
    evaluation_set: EvaluationSet | None = None  # once training has ended
    trained_on_corpus = True
    findings: tuple[str, ...] = ()  # the score with its interval, and whether more lines would help
    suggested_teacher: str | None = None
    has_unlabelled_rows = is_cross_validated = False
    examples: tuple[str, ...] = NO_DATA_EXAMPLES
    unlabelled: Dataset | None = None  # to filter; it may be too large to be `data`

    _index: "CorpusIndex | None" = None
    _indexing = threading.Lock()
    _training: "Training"

    @classmethod
    def opened(
        cls, model: "Model", path: str, data: Dataset | None, valid: Dataset | None
    ) -> "FastTextRun":
        """Slow, since it reads the data."""
        run, core = cls(data, valid), model.core
        run._take(model)
        run.facts = counted(core.dictionary.n_words, "word")
        if core.dictionary.n_labels:
            run.facts += f", {counted(core.dictionary.n_labels, 'label')}"
        features = model.inspector.describe_features()
        run.summary = f"{core.settings.loss}, {features}, dim {core.settings.dim}"
        if core.is_quantized:
            run.summary += ", quantized"
        if data is not None:
            data.prefix = core.settings.label
            for each in filter(None, (data, valid)):
                if each.kind == "labels":
                    run.notices = (*run.notices, *read_for_model(each, core).origin.all_notices())
            run.corpus = data.corpus()
            run.trained_on_corpus = model.inspector.was_trained_on(run.corpus)
            run._evaluate_on(valid or data)
        run.path, run.stage, run.ready = path, "opened", True
        return run

    @property
    def kind(self) -> str:
        if self.ready:
            return "labels" if self.model.core.settings.supervised else "text"
        return self.data.kind if self.data else "labels"

    @property
    def suffix(self) -> str:
        if self.ready:
            return self.model.core.suffix
        return ".bin" if settings_with(self.changes).is_stock else ".ftx"

    @property
    def parent_file(self) -> str | None:
        is_for_new_rows = self.kind == "labels" and self.evaluation_set is None
        return self.path if self.stage == "opened" and is_for_new_rows else None

    @property
    def corpus_name(self) -> str:
        """What to call the lines of `corpus`."""
        if self.trained_on_corpus or self.data is None:
            return "training lines"
        return f"lines of {self.data.name}"

    @property
    def datasets(self) -> list[Dataset]:
        """The files that it learned or is scored on, as they were before any decisions."""
        scored = self.evaluation_set.data if self.evaluation_set else None
        return list(
            dict.fromkeys(each.original for each in (self.data, self.valid, scored) if each)
        )

    @property
    def documents(self) -> Dataset | None:
        """What the Filter view takes its sample from."""
        return self.unlabelled or (self.data if self.data and self.data.source.is_file else None)

    def index(self, monitor: Monitor | None = None) -> "CorpusIndex":
        """Return which lines hold which features. It needs data, and is slow the first time."""
        if self.corpus is None:
            raise InputError(NO_DATA)
        with self._indexing:
            if self._index is None:
                self._index = self.model.inspector.index(self.corpus, monitor)
            return self._index

    def score_on(self, data: Dataset) -> None:
        """Slow. From now on, its errors and examples are those of this file."""
        data.prefix = self.model.core.settings.label
        if data.kind == "labels":
            notices = read_for_model(data, self.model.core).origin.all_notices()
            self.notices = (*self.notices, *notices)
        if not self.model.inspector.can_score(data.corpus()):
            raise InputError(f"{data.name} has none of the labels of {self.name} to score it by.")
        self._evaluate_on(data)

    def command(self) -> list[str]:
        assert self.data is not None
        name = self.changes.get("model", "train")
        paths = self.data.path_words()
        start = [name, "-input", *paths] if name != "train" and len(paths) == 1 else [name, *paths]
        flags = *self._file_flags(), *self.data.data_flags(), *settings_flags(self.changes)
        return [*start, *flags]

    def _train(self) -> None:
        from fasttext_engine.api.training import Training

        assert self.data is not None
        self.data = self.data.with_decisions(self.monitor)
        self.valid = self.valid and self.valid.with_decisions(self.monitor)
        if self.data.kind == "labels" and self.resume is None:
            corpus = self.data.corpus(self.monitor)
            if len(corpus.tokens) > len(corpus) and not corpus.is_label(self.data.prefix).any():
                raise NoLabelsYet
        self._training = Training(
            self.data, self.changes, valid=self.valid, resume=self.resume, monitor=self.monitor
        )
        plan, self.corpus = self._training.plan, self.data.corpus()
        self._describe_plan(plan)
        trained = self._training.run(self.monitor, keep_held_out=True)
        self._make_ready()
        self.suggested_teacher = trained.suggested_teacher
        self._describe_outcome(trained.outcome)
        if plan.held_out and self.valid is None:
            prefix = plan.recipe.settings.label
            self.evaluation_set = EvaluationSet(
                corpus=self.corpus,
                lines=plan.held_out.lines,
                model=trained.held_out_model or trained.model,
                name="held-out lines",
                held_out=trained.held_out_model is not None,
                data=self.data,
                answers=trained.evaluation,
                by_text={
                    self.corpus.text(line, prefix): fold
                    for fold in trained.fold_models
                    for line in fold[0].tolist()
                },
            )
        else:
            self._evaluate_on(self.valid or self.data)
        self.ready = True
        del self._training

    def _describe_plan(self, plan: "TrainingPlan") -> None:
        profile, settings = plan.profile, plan.recipe.settings
        facts = [counted(profile.lines, "line")]
        if settings.supervised:
            facts.append(counted(profile.labels, "label"))
            self.summary, self.baseline = plan.recipe.summary, profile.majority
        else:
            facts.append(counted(profile.words, "word"))
            self.summary = f"{settings.model}, {plan.recipe.summary}"
        if (held_out := plan.held_out) and self.valid is None:
            self.is_cross_validated = bool(held_out.further_folds)
            scored = sum(map(len, (held_out.lines, *held_out.further_folds)))
            how = "cross-validated" if self.is_cross_validated else "held out"
            facts.append(f"{scored:,} {how}")
        self.facts, self.notices = ", ".join(facts), plan.notices
        self.has_unlabelled_rows = settings.supervised and profile.lines < 0.9 * plan.rows.read
        self.settings = dataclasses.asdict(settings)
        self.reasons = [(each.what, each.why) for each in plan.recipe.decisions]

    def _describe_outcome(self, outcome: "Outcome") -> None:
        if outcome.precision_interval:
            self.score_digits = digits_for(outcome.precision_interval)
        self.score, self.seconds = outcome.precision, outcome.seconds
        self.notices = (*self.notices, *outcome.notices)
        scored_file = self.valid.name if self.valid else None
        lines = estimate_line(outcome, scored_file), learning_curve_line(outcome)
        self.findings = tuple(line for line in lines if line)

    def _make_ready(self) -> None:
        if self.ready:
            return
        self._take(self._training.model)
        if held_out := self._training.plan.held_out:
            self._pick_examples(held_out.corpus, held_out.lines)
        elif self.corpus is not None:
            self._pick_examples(self.corpus)

    def _take(self, model: "Model") -> None:
        self.model, self.size = model, model.core.file_size()
        self.settings = dict(model.core.known_settings)

    def _evaluate_on(self, data: Dataset) -> None:
        """Use the whole of a file for examples and, if it has labels, for scores."""
        corpus = data.corpus()
        self._pick_examples(corpus)
        if self.model.inspector.can_score(corpus):
            name = self.corpus_name if data is self.data else f"lines of {data.name}"
            self.evaluation_set = EvaluationSet(
                corpus=corpus, lines=None, model=self.model, name=name, held_out=False, data=data
            )

    def _pick_examples(self, corpus: "Corpus", lines: "np.ndarray | None" = None) -> None:
        examples = self.model.inspector.example_texts(corpus, lines, EXAMPLES)
        self.examples = examples or NO_DATA_EXAMPLES

    def _write(self, path: str) -> None:
        self.model.save_model(path)
