"""A run whose model writes text: our encoder-decoder, or one from Hugging Face."""

import dataclasses
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from fasttext_engine.api.data import example_pairs
from fasttext_engine.errors import counted
from fasttext_engine.seq2seq.options import Options
from fasttext_explorer.flags import flags_of, settings_flags
from fasttext_explorer.workspace.dataset import Dataset
from fasttext_explorer.workspace.run import ModelRun

if TYPE_CHECKING:
    from fasttext_engine.search import Scorer
    from fasttext_engine.seq2seq import Seq2SeqModel

EXAMPLES = 20


class DecoderRun(ModelRun):
    measure = "exact match"  # until the targets prove to be sentences

    model: "Seq2SeqModel | None" = None  # None for a Hugging Face model; live while it learns
    examples: tuple[tuple[str, str], ...] = ()  # sources and their targets
    test_data: Dataset | None = None  # the pairs to score it on
    held_out: Sequence[tuple[str, str]] = ()  # to score it on, if there is no `test_data`
    prompting: Mapping[str, Any] = MappingProxyType({})  # an hf: model's languages and template
    _scorer: "Scorer"

    @classmethod
    def opened(
        cls, model: "Seq2SeqModel | Scorer", path: str, data: Dataset | None, valid: Dataset | None
    ) -> "DecoderRun":
        """Slow, since it reads the data."""
        from fasttext_engine.search import Scorer

        run = cls(data, valid)
        if isinstance(model, Scorer):
            run._scorer, run.facts = model, counted(len(model.vocabulary), "token")
            run.summary = "It was trained elsewhere, and can only be searched here."
        else:
            run._take(model)
            run.facts = f"{model.parameters:,} weights"
        if shown := valid or data:
            run.score_on(shown)
        run.path, run.stage, run.ready = path, "opened", True
        return run

    @property
    def kind(self) -> str:
        return "pairs"

    @property
    def suffix(self) -> str:
        return ".ftx"

    def scorer(self) -> "Scorer":
        """Return the model as it is now, for the search."""
        return self._scorer if self.model is None else self.model.scorer()

    def score_on(self, data: Dataset) -> None:
        self.examples = example_pairs(data.source, EXAMPLES)
        self.test_data = data

    def model_flags(self) -> list[str]:
        """Return the flags that a command needs to open the model in the same way."""
        return settings_flags(self.prompting)

    def command(self) -> list[str]:
        assert self.data is not None
        words = ["seq2seq", self.data.source.name, *self._file_flags(), *self.data.data_flags()]
        return [*words, *flags_of(self.changes)]

    def _train(self) -> None:
        from fasttext_engine.seq2seq import Run

        assert self.data is not None
        valid = self.valid.source if self.valid else None
        run = Run(self.data.source, valid, Options(**self.changes), self.resume)
        self._take(run.model)
        self.settings |= run.plan.settings
        self.facts = f"{counted(len(run.pairs), 'pair')}, {len(run.held_out):,} held out"
        self.summary, self.notices = run.plan.summary, tuple(run.notices)
        self.reasons = [(run.plan.summary, run.plan.reason)]
        self.measure, self.test_data, self.held_out = run.measure, self.valid, run.held_out
        outcome = run.fit(self.monitor)
        self.score = outcome.exact_match if outcome.bleu is None else outcome.bleu / 100
        self.seconds = outcome.seconds
        self.notices = (*run.notices, *outcome.notices)

    def _take(self, model: "Seq2SeqModel") -> None:
        self.model = model
        self.examples = model.examples
        self.size = 4 * model.parameters
        design = model.architecture
        self.settings = dataclasses.asdict(design) | {"tokens": design.source_tokens}
        self.summary = f"{design.cell.upper()} {design.hidden}, dim {design.dim}"

    def _write(self, path: str) -> None:
        assert self.model is not None
        self.model.save(path)
