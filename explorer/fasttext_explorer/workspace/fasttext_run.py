"""A run whose model is a classifier or word vectors."""

import dataclasses
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fasttext_engine.errors import InputError, counted
from fasttext_engine.runs.monitor import Monitor
from fasttext_explorer.cli.settings_flags import flags_for
from fasttext_explorer.workspace.dataset import Dataset
from fasttext_explorer.workspace.run import ModelRun

if TYPE_CHECKING:
    from fasttext_engine.analysis.corpus_index import CorpusIndex
    from fasttext_engine.compute.arrays import Ints
    from fasttext_engine.fasttext.model import FastTextModel
    from fasttext_engine.fasttext.predictor import Predictor
    from fasttext_engine.text.corpus import Corpus
    from fasttext_engine.workflows.training import TrainingRun

NO_DATA = "That needs the model's data. Press o to open it."
# Of the other settings, a model file says nothing.
KEPT_IN_FILES = (
    *("model", "loss", "pooling", "normalize", "dim", "epoch", "word_ngrams"),
    *("minn", "maxn", "bucket", "min_count", "ws", "neg"),
)
EXAMPLES = 40
NO_DATA_EXAMPLES = (
    "Why does this sentence get its label?",
    "Merci beaucoup, see you tomorrow",
    "El modelo explica cada palabra",
    "这句话为什么得到这个标签",
)


@dataclass(frozen=True, slots=True)
class EvaluationSet:
    """The best lines that a run has for scoring it, and the weights to score them with."""

    corpus: "Corpus"
    lines: "Ints | None"  # that were kept out of training; None for all of the corpus
    predictor: "Predictor"
    name: str  # "held-out lines", "training lines" or "lines of valid.txt"
    held_out: bool  # the weights are those from before the model learned these lines
    data: Dataset


class FastTextRun(ModelRun):
    # These are there once it is ready.
    model: "FastTextModel"  # live while it learns
    predictor: "Predictor"
    # These need data.
    corpus: "Corpus | None" = None
    exam: EvaluationSet | None = None  # once training has ended
    trained_on_corpus = True
    examples: tuple[str, ...] = NO_DATA_EXAMPLES

    _index: "CorpusIndex | None" = None
    _indexing = threading.Lock()
    _training: "TrainingRun"

    @classmethod
    def opened(
        cls, model: "FastTextModel", path: str, data: Dataset | None, valid: Dataset | None
    ) -> "FastTextRun":
        """Slow, since it reads the data."""
        from fasttext_engine.analysis.data import was_trained_on

        run, words, labels = cls(data, valid), model.dictionary.n_words, model.dictionary.n_labels
        run._take(model)
        run.settings = {name: run.settings[name] for name in KEPT_IN_FILES}
        run.facts = counted(words, "word") + f", {counted(labels, 'label')}" * (labels > 0)
        run.summary = f"{run.settings['loss']}, {_describe(model)}"
        if data is not None:
            data.prefix = model.settings.label
            run.corpus = data.corpus()
            run.trained_on_corpus = was_trained_on(model, run.corpus)
            run._examine(valid or data)
        run.path, run.stage, run.ready = path, "opened", True
        return run

    @property
    def kind(self) -> str:
        if self.ready:
            return "labels" if self.model.settings.supervised else "text"
        return self.data.kind if self.data else "labels"

    @property
    def suffix(self) -> str:
        stock = self.changes.get("pooling", "mean") == "mean" and not self.changes.get("normalize")
        return self.model.suffix if self.ready else ".bin" if stock else ".ftx"

    @property
    def corpus_name(self) -> str:
        """What to call the lines of `corpus`."""
        known = self.trained_on_corpus or self.data is None
        return "training lines" if known else f"lines of {self.data and self.data.name}"

    def index(self, monitor: Monitor | None = None) -> "CorpusIndex":
        """Return which lines hold which features. It needs data, and is slow the first time."""
        from fasttext_engine.analysis.corpus_index import CorpusIndex

        if self.corpus is None:
            raise InputError(NO_DATA)
        with self._indexing:
            if self._index is None:
                self._index = CorpusIndex(self.model, self.corpus, monitor)
            return self._index

    def command(self) -> list[str]:
        assert self.data is not None
        name, path = self.changes.get("model", "train"), self.data.source.name
        start = ["train", path] if name == "train" else [name, "-input", path]
        flags = *self._file_flags(), *self.data.column_flags(), *flags_for(self.changes)
        return [*start, *flags]

    def _train(self) -> None:
        from fasttext_engine.fasttext.formats.files import load_model
        from fasttext_engine.workflows.training import TrainingRun

        assert self.data is not None
        self.corpus = self.data.corpus(self.monitor)
        valid = self.valid.corpus(self.monitor) if self.valid else None
        self.progress, self.stage = None, "preparing"
        resume = load_model(self.resume) if self.resume else None
        self._training = plan = TrainingRun(self.corpus, self.changes, valid=valid, resume=resume)
        self._describe_plan(plan)
        outcome = plan.train(self.monitor, keep_held_out=True)
        self._first_step()
        self.score, self.seconds = outcome.precision, outcome.seconds
        self.notices = (*plan.notices, *outcome.notices)
        self._examine(self.valid or self.data, plan)
        self.ready = True
        del self._training

    def _describe_plan(self, plan: "TrainingRun") -> None:
        profile, supervised = plan.profile, plan.settings.supervised
        what = counted(profile.labels, "label") if supervised else counted(profile.words, "word")
        self.facts = f"{counted(profile.lines, 'line')}, {what}"
        self.settings, self.summary = dataclasses.asdict(plan.settings), plan.recipe.summary
        self.summary = f"{plan.settings.model}, " * (not supervised) + self.summary
        self.reasons = [(each.what, each.why) for each in plan.recipe.decisions]
        self.notices, self.baseline = plan.notices, profile.majority if supervised else None
        if plan.held_out:
            self.facts += f", {len(plan.held_out.lines):,} held out" * (self.valid is None)
            self._pick_examples(plan.held_out.corpus, plan.held_out.lines, plan.settings.label)
        else:
            self._pick_examples(plan.corpus, None, plan.settings.label)

    def _first_step(self) -> None:
        if not self.ready and self._training.model is not None:
            self._take(self._training.model)

    def _take(self, model: "FastTextModel") -> None:
        from fasttext_engine.fasttext.predictor import Predictor

        self.model, self.predictor, self.size = model, Predictor(model), model.file_size()
        self.settings = dataclasses.asdict(model.settings)

    def _examine(self, data: Dataset, plan: "TrainingRun | None" = None) -> None:
        from fasttext_engine.fasttext.predictor import Predictor

        corpus, prefix = data.corpus(), self.model.settings.label
        if plan and plan.held_out and plan.held_out_model and data is self.data:
            earlier = plan.held_out_model is not self.model
            predictor = Predictor(plan.held_out_model) if earlier else self.predictor
            self.exam = EvaluationSet(
                corpus, plan.held_out.lines, predictor, "held-out lines", earlier, data
            )
            return
        self._pick_examples(corpus, None, prefix)
        if self.model.settings.supervised and corpus.counts[corpus.is_label(prefix)].any():
            name = self.corpus_name if data is self.data else f"lines of {data.name}"
            self.exam = EvaluationSet(corpus, None, self.predictor, name, False, data)

    def _pick_examples(self, corpus: "Corpus", lines: "Ints | None", prefix: str) -> None:
        from fasttext_engine.analysis.neighbours import typical_texts

        self.examples = typical_texts(corpus, lines, prefix, EXAMPLES) or NO_DATA_EXAMPLES

    def _write(self, path: str) -> None:
        from fasttext_engine.fasttext.formats.files import save_model

        save_model(self.model, path)


def _describe(model: "FastTextModel") -> str:
    from fasttext_engine.workflows.recipe import describe_features

    settings = model.settings
    return f"{describe_features(settings)}, dim {settings.dim}" + ", quantized" * model.is_quantized
