"""From the names of files to runs: what each file is, and what must be asked first."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, cast

from fasttext_engine.api.data import NeedsOption, Source
from fasttext_engine.api.opening import (
    Kind,
    Option,
    Sniffed,
    has_labels_for,
    is_small,
    names_model,
    open_model,
    question_of,
    require_texts,
    sniff,
)
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.settings import FIELDS
from fasttext_engine.seq2seq.options import FASTTEXT_NAMES, Options
from fasttext_engine.seq2seq.options import FIELDS as SEQ2SEQ_FIELDS
from fasttext_engine.text.labels import PREFIX
from fasttext_explorer.flags import PROMPTING_FLAGS, flag_of
from fasttext_explorer.workspace.dataset import Dataset
from fasttext_explorer.workspace.decoder_run import DecoderRun
from fasttext_explorer.workspace.fasttext_run import FastTextRun, settings_with
from fasttext_explorer.workspace.run import ModelRun

if TYPE_CHECKING:
    from fasttext_engine.api.model import Model

MODELS = {"labels": "a classifier", "text": "word vectors", "pairs": "a seq2seq model"}


@dataclass(frozen=True)
class Request:
    """Some files to open together, with the flags that came with them."""

    models: tuple[str, ...] = ()
    data: Sniffed | None = None
    valid: Source | None = None
    flags: Mapping[str, Any] = field(default_factory=dict)
    resume: str | None = None

    @classmethod
    def of(
        cls,
        sources: Sequence[Source],
        kind: Kind | None = None,
        flags: Mapping[str, Any] | None = None,
        resume: str | None = None,
    ) -> "Request":
        """Look at the start of each file. It is quick, and needs none of the compiled code."""
        models, data, flags = [], [], flags or {}
        for source in sources:
            if names_model(source):
                models.append(source.name)
            else:
                data.append(source)
        if len(data) > 2 and models:
            data = [replace(data[0], more_paths=tuple(each.name for each in data[1:]))]
        elif len(data) > 2:
            raise InputError("Give at most two data files: one to train on and one to validate on.")
        training_flags = [name for name in flags if name not in PROMPTING_FLAGS]
        if models and (training_flags or resume):
            unused = flag_of(next(iter(training_flags), "resume"))
            raise InputError(f"Opening a model trains nothing, so {unused} is not used.")
        found = None
        if data and models:  # the model knows its own label prefix and columns
            found = Sniffed(kind, data[0])
        elif data:
            found = sniff(data[0], prefix=flags.get("label", PREFIX), kind=kind)
        valid = data[1] if len(data) > 1 else None
        request = cls(models=tuple(models), data=found, valid=valid, flags=flags, resume=resume)
        if found and found.kind and not models:
            request.training()  # so that a wrong flag is reported at once
        return request

    @classmethod
    def like(cls, run: ModelRun) -> "Request":
        """Return the request that would train this run again."""
        assert run.data is not None
        data = Sniffed(cast(Kind, run.data.kind), run.data.original.source)
        valid = run.valid.source if run.valid else None
        return cls(data=data, valid=valid, flags=run.changes, resume=run.resume)

    @property
    def question(self) -> Sniffed | None:
        return self.data if self.data and self.data.question else None

    def asking(self, unclear: NeedsOption) -> "Request":
        """Return the request with a question that only reading all of the data brought up."""
        assert self.data is not None
        source, prefix = self.data.source, self.flags.get("label", PREFIX)
        return replace(self, data=question_of(unclear, source, prefix, self.data.kind))

    def answered(self, option: Option) -> "Request":
        """The answer may lead to another question."""
        if self.models:
            return replace(self, data=Sniffed(option.kind, option.source))
        flags = dict(self.flags)
        if option.prefix != PREFIX:
            flags["label"] = option.prefix
        found = sniff(option.source, prefix=option.prefix, kind=option.kind)
        return replace(self, data=found, flags=flags)

    def datasets(self) -> tuple[Dataset | None, Dataset | None]:
        if self.data is None:
            return None, None
        source, kind = self.data.source, str(self.data.kind)
        prefix = self.flags.get("label", PREFIX)
        valid = None
        if self.valid is not None:
            valid = Dataset(replace(source, path=self.valid.path, classes=()), kind, prefix)
        return Dataset(source, kind, prefix, self.data.decision), valid

    def training(self) -> ModelRun:
        data, valid = self.datasets()
        assert data is not None
        return new_run(data, valid, self.flags, self.resume)

    def open_models(self) -> list[ModelRun]:
        """Slow."""
        models = [open_model(path, **self.flags) for path in self.models]
        data = valid = None
        if unlabelled := self._unlabelled(models):
            data = unlabelled if is_small(unlabelled.source) else None
        elif self.data:
            data, valid = replace(self, data=_as_model_reads(self.data, models[0])).datasets()
        runs = [
            _opened(model, path, data, valid)
            for model, path in zip(models, self.models, strict=True)
        ]
        for run in runs:
            if isinstance(run, DecoderRun):
                run.prompting = self.flags
            elif isinstance(run, FastTextRun):
                run.unlabelled = unlabelled
        return runs

    def _unlabelled(self, models: Sequence[Any]) -> Dataset | None:
        """Return all the data as one set of documents, if it has no labels for a classifier."""
        from fasttext_engine.api.model import Model

        if self.data is None or self.data.kind not in (None, "text"):
            return None
        if not all(isinstance(each, Model) and each.core.settings.supervised for each in models):
            return None
        source, core = self.data.source, models[0].core
        source = replace(source, model_columns=core.facts.text_columns)
        if self.valid is not None:
            source = replace(source, more_paths=(*source.more_paths, *self.valid.paths))
        if source.classes or (self.data.kind is None and _has_labels(models[0], source)):
            return None
        require_texts(source, core.settings.label)
        return Dataset(source, "text", core.settings.label)


@dataclass(frozen=True)
class ScoringRequest(Request):
    """A file to score or to filter with a run, which need not have been saved."""

    run: FastTextRun | DecoderRun = field(kw_only=True)

    def open_models(self) -> list[ModelRun]:
        assert self.data is not None
        if isinstance(self.run, FastTextRun) and self.data.kind == "text":
            self.run.unlabelled = self._unlabelled([self.run.model])
            return [self.run]
        data, _ = replace(self, data=_as_model_reads(self.data, self.run.model)).datasets()
        assert data is not None
        self.run.score_on(data)
        return [self.run]


def uses_of(run: ModelRun | None, source: Source) -> dict[str, Request]:
    """Return the ways in which the current run could use a data file, by their titles."""
    if not isinstance(run, FastTextRun | DecoderRun) or not run.ready or run.active:
        return {}
    if isinstance(run, FastTextRun) and run.stage == "opened" and run.path:
        return {f"Look at it with {run.name}": Request.of([Source(run.path), source])}
    if run.kind == "text":
        return {}
    title, kind = f"Score {run.name} on it", None
    if isinstance(run, FastTextRun) and not _has_labels(run.model, source):
        title, kind = f"See what {run.name} keeps of it, as a filter", "text"
    return {title: ScoringRequest((run.name,), Sniffed(cast(Kind, kind), source), run=run)}


def new_run(
    data: Dataset, valid: Dataset | None, flags: Mapping[str, Any], resume: str | None = None
) -> ModelRun:
    """Return a run that has not begun, or refuse settings that it cannot have."""
    run: ModelRun
    if data.kind == "pairs":
        _refuse_foreign(flags, [*SEQ2SEQ_FIELDS, *FASTTEXT_NAMES], data)
        changes = {FASTTEXT_NAMES.get(name, name): value for name, value in flags.items()}
        Options(**changes)  # refuses a wrong value
        run = DecoderRun(data, valid, changes)
    else:
        changes = {"model": "skipgram", **flags} if data.kind == "text" else dict(flags)
        if data.prefix != PREFIX:
            changes["label"] = data.prefix
        _refuse_foreign(changes, list(FIELDS), data)
        settings_with(changes)
        run = FastTextRun(data, valid, changes)
    run.resume = resume
    return run


def _refuse_foreign(changes: Mapping[str, Any], known: Sequence[str], data: Dataset) -> None:
    if name := next((name for name in changes if name not in known), None):
        trained = MODELS[data.kind]
        raise InputError(f"{data.name} trains {trained}, to which {flag_of(name)} does not apply.")


def _has_labels(model: "Model", source: Source) -> bool:
    return has_labels_for(source, model.core.dictionary.labels, model.core.settings.label)


def _as_model_reads(data: Sniffed, model: Any) -> Sniffed:
    from fasttext_engine.api.model import Model

    if not isinstance(model, Model):
        return Sniffed("pairs", data.source)
    settings = model.core.settings
    source = replace(data.source, model_columns=model.core.facts.text_columns)
    found = sniff(source, prefix=settings.label, kind=data.kind)
    if found.kind is not None:
        return found
    # Reading will raise any question that is still open.
    may_have_labels = any(
        option.kind != "text" and option.prefix == settings.label for option in found.options
    )
    return Sniffed("labels" if settings.supervised and may_have_labels else "text", source)


def _opened(model: Any, path: str, data: Dataset | None, valid: Dataset | None) -> ModelRun:
    from fasttext_engine.api.model import Model

    if not isinstance(model, Model):
        return DecoderRun.opened(model, path, data, valid)
    if data and data.kind == "pairs":
        raise InputError(f"{data.name} holds pairs, but {os.path.basename(path)} is not seq2seq.")
    return FastTextRun.opened(model, path, data, valid)
