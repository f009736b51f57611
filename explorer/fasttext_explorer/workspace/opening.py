"""From the names of files to runs: what each file is, and what must be asked first."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fasttext_engine.api.data import Source
from fasttext_engine.api.opening import Kind, Option, Sniffed, names_model, open_model, sniff
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.settings import FIELDS, Settings
from fasttext_engine.seq2seq.options import FASTTEXT_NAMES, Options
from fasttext_engine.seq2seq.options import FIELDS as SEQ2SEQ_FIELDS
from fasttext_engine.text.labels import PREFIX
from fasttext_explorer.flags import flag_of
from fasttext_explorer.workspace.dataset import Dataset
from fasttext_explorer.workspace.decoder_run import DecoderRun
from fasttext_explorer.workspace.fasttext_run import FastTextRun
from fasttext_explorer.workspace.run import ModelRun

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
        if len(data) > 2:
            raise InputError("Give at most two data files: one to train on and one to validate on.")
        found = sniff(data[0], prefix=flags.get("label", PREFIX), kind=kind) if data else None
        if models and (flags or resume):
            unused = flag_of(next(iter(flags), "resume"))
            raise InputError(f"Opening a model trains nothing, so {unused} is not used.")
        if models and found and not found.kind and not any(o.columns for o in found.options):
            found = Sniffed("text", found.source)  # the model knows its own label prefix
        request = cls(tuple(models), found, data[1] if len(data) > 1 else None, flags, resume)
        if found and found.kind and not models:
            request.training()  # so that a wrong flag is told at once
        return request

    @property
    def question(self) -> Sniffed | None:
        return self.data if self.data and self.data.kind is None else None

    def answered(self, option: Option) -> "Request":
        flags = {**self.flags, **({"label": option.prefix} if option.prefix != PREFIX else {})}
        return replace(self, data=Sniffed(option.kind, option.source, option.columns), flags=flags)

    def datasets(self) -> tuple[Dataset | None, Dataset | None]:
        if self.data is None:
            return None, None
        source, kind = self.data.source, str(self.data.kind)
        prefix = self.flags.get("label", PREFIX)
        valid = Dataset(replace(source, path=self.valid.path), kind, prefix) if self.valid else None
        return Dataset(source, kind, prefix, self.data.columns), valid

    def training(self) -> ModelRun:
        data, valid = self.datasets()
        assert data is not None
        return new_run(data, valid, self.flags, self.resume)

    def open_models(self) -> list[ModelRun]:
        """Slow."""
        datasets = self.datasets()
        return [_open_model(path, *datasets) for path in self.models]


def new_run(
    data: Dataset, valid: Dataset | None, flags: Mapping[str, Any], resume: str | None = None
) -> ModelRun:
    """Return a run that has not begun, or refuse settings that it cannot have."""
    run: ModelRun
    if data.kind == "pairs":
        _refuse_foreign(flags, [*SEQ2SEQ_FIELDS, *FASTTEXT_NAMES], data)
        changes = {FASTTEXT_NAMES.get(name, name): value for name, value in flags.items()}
        Options(**changes)
        run = DecoderRun(data, valid, changes)
    else:
        changes = ({"model": "skipgram"} if data.kind == "text" else {}) | dict(flags)
        changes |= {"label": data.prefix} if data.prefix != PREFIX else {}
        _refuse_foreign(changes, list(FIELDS), data)
        Settings.defaults(changes.get("model", "supervised")).with_changes(**changes)
        run = FastTextRun(data, valid, changes)
    run.resume = resume
    return run


def _refuse_foreign(changes: Mapping[str, Any], known: Sequence[str], data: Dataset) -> None:
    if name := next((name for name in changes if name not in known), None):
        trained = MODELS[data.kind]
        raise InputError(f"{data.name} trains {trained}, to which {flag_of(name)} does not apply.")


def _open_model(path: str, data: Dataset | None, valid: Dataset | None) -> ModelRun:
    from fasttext_engine.api.model import Model

    model = open_model(path)
    if not isinstance(model, Model):
        return DecoderRun.opened(model, path, data, valid)
    if data and data.kind == "pairs":
        raise InputError(f"{data.name} holds pairs, but {os.path.basename(path)} is not seq2seq.")
    return FastTextRun.opened(model, path, data, valid)
