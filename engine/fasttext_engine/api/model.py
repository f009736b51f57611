"""The model object that Python users hold, with the methods of fastText's."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.analysis.curves import Meter
from fasttext_engine.analysis.explanation import Explanation, explain
from fasttext_engine.analysis.scores import Scores, score
from fasttext_engine.api.arguments import Data, opening_files, read, require_text, snake_case, warn
from fasttext_engine.api.lookups import ESCAPE, Lookups
from fasttext_engine.compute.arrays import Floats
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.formats import files
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.settings import FIELDS
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.blocks import text_blocks
from fasttext_engine.text.lists import require_list
from fasttext_engine.text.tokens import EOS, EOS_BYTES, LITERAL_EOS
from fasttext_engine.workflows.quantize import QuantizeOptions, quantize_classifier

if TYPE_CHECKING:
    from fasttext_engine.workflows.recipe import Recipe
    from fasttext_engine.workflows.training import Outcome


def _noting_eos(block: bytes) -> bytes:
    if b"<" in block and EOS_BYTES in block:  # one byte is much quicker to look for
        warn([LITERAL_EOS])
    return block


class Model(Lookups):
    """A classifier or word vectors. It pickles, and any number of threads may use it at once.

    Its settings are attributes, under fastText's names. After training, `recipe` says what was
    chosen and `outcome` how it went.
    """

    verbose = 0  # fastText's attribute; the engine never prints

    def __init__(
        self,
        model_path: PathLike | FastTextModel,
        recipe: "Recipe | None" = None,
        outcome: "Outcome | None" = None,
    ) -> None:
        """Open a file, as fastText's class does, or hold a model that the engine has made."""
        core = model_path
        if not isinstance(core, FastTextModel):
            with opening_files():
                core = files.load_model(core)
        self.core, self.recipe, self.outcome = core, recipe, outcome

    def _become(self, core: FastTextModel) -> None:
        self.__dict__ = {"core": core, "recipe": self.recipe, "outcome": self.outcome}

    def __getstate__(self) -> tuple[Any, ...]:
        return files.to_bytes(self.core), self.recipe, self.outcome

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.core, self.recipe, self.outcome = files.from_bytes(state[0]), *state[1:]

    def __repr__(self) -> str:
        settings, dictionary = self.core.settings, self.core.dictionary
        sizes = f"{dictionary.n_words:,} words, {dictionary.n_labels:,} labels, dim {settings.dim}"
        return f"<{settings.model} model: {sizes}>"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if snake_case(name) not in FIELDS:
                raise AttributeError(f"'Model' object has no attribute '{name}'")
            return getattr(self.core.settings, snake_case(name))

    @cached_property
    def _label_arrays(self) -> dict[str, NDArray[np.object_]]:
        return {}

    def _label_array(self, errors: str) -> NDArray[np.object_]:
        """The labels by id, and then "" for id -1."""
        if errors not in self._label_arrays:
            self._label_arrays[errors] = np.array([*self.get_labels(False, errors), ""], object)
        return self._label_arrays[errors]

    def predict(
        self,
        text: str | Iterable[str],
        k: int = 1,
        threshold: float = 0.0,
        on_unicode_error: str = ESCAPE,
    ) -> tuple[Any, Any]:
        """Return the `k` likeliest labels and their probabilities; for a list, a list of each."""
        if isinstance(text, str):
            if EOS in text:
                warn([LITERAL_EOS])
            ids, probabilities = self._predictor.predict_one(text, k, threshold)
            names = self._label_array(on_unicode_error)
            return (names[ids[0]],) if len(ids) == 1 else tuple(names[ids]), probabilities
        if isinstance(text, bytes | float | None):
            require_text(text)
        labels, rows = self.predict_batch(text, k, threshold, on_unicode_error=on_unicode_error)
        label_lists, arrays = labels.tolist(), list(rows)
        for line in np.flatnonzero(labels[:, -1] == "").tolist():
            size = label_lists[line].index("")
            label_lists[line], arrays[line] = label_lists[line][:size], arrays[line][:size]
        return label_lists, arrays

    def predict_batch(
        self,
        texts: Iterable[str],
        k: int = 1,
        threshold: float = 0.0,
        threads: int = 0,
        on_unicode_error: str = ESCAPE,
    ) -> tuple[NDArray[np.object_], Floats]:
        """Predict on every core. Return two (texts, k) arrays, with "" and 0 for no label."""
        require_list(texts, "texts")
        blocks = text_blocks(texts if isinstance(texts, list) else list(texts))
        found = self._predictor.predict(map(_noting_eos, blocks), k, threshold, threads or 0)
        return self._label_array(on_unicode_error)[found.ids], found.probabilities

    def explain(
        self, text: str, label: str | None = None, versus: str | None = None
    ) -> Explanation:
        """Split the margin of `label` over `versus` exactly among the text's words and features."""
        require_text(text)
        return explain(self._predictor, text, label, versus)

    def _score(self, path: Data, k: int, threshold: float) -> Scores:
        scores = score(self._predictor, read(path, self.core.settings.label), k, threshold)
        warn([scores.skipped])
        return scores

    def test(self, path: Data, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """Return the number of lines, the precision and the recall."""
        scores = self._score(path, k, threshold)
        return scores.lines, scores.precision, scores.recall

    def test_label(
        self, path: Data, k: int = 1, threshold: float = 0.0
    ) -> dict[str, dict[str, float]]:
        scores = self._score(path, k, threshold)
        table = np.stack([scores.label_precision, scores.label_recall, scores.label_f1], axis=1)
        rows = (
            dict(zip(("precision", "recall", "f1score"), row, strict=True))
            for row in table.tolist()
        )
        return dict(zip(self.labels, rows, strict=True))

    def get_meter(self, path: Data, k: int = -1) -> Meter:
        return Meter.measure(self._predictor, read(path, self.core.settings.label), k)

    def save_model(self, path: PathLike) -> None:
        files.save_model(self.core, path)

    def quantize(
        self,
        input: PathLike | None = None,
        qout: bool = False,
        cutoff: int = 0,
        retrain: bool = False,
        epoch: int | None = None,
        lr: float | None = None,
        thread: int | None = None,
        verbose: int | None = None,
        dsub: int = 2,
        qnorm: bool = False,
    ) -> None:
        """Shrink this model in place."""
        if retrain and not input:
            raise InputError("Retraining needs the training file as `input`.")
        corpus = read(input, self.core.settings.label) if retrain else None
        changes = {k: v for k, v in {"epoch": epoch, "lr": lr, "thread": thread}.items() if v}
        self._become(
            quantize_classifier(
                self.core, QuantizeOptions(cutoff, dsub, qnorm, qout), corpus, changes
            )
        )

    def set_matrices(self, input_matrix: Floats, output_matrix: Floats) -> None:
        """Replace the weights. The width may change; the number of rows may not."""
        core = self.core.as_in_file()
        matrix, output = (np.array(m, np.float32, order="C") for m in (input_matrix, output_matrix))
        wanted = [(rows.shape[0], *matrix.shape[-1:]) for rows in (core.input, core.output)]
        if core.is_quantized or [matrix.shape, output.shape] != wanted:
            raise InputError(
                f"Expected a dense model, and matrices of shapes {wanted[0]} and {wanted[1]}."
            )
        settings = replace(core.settings, dim=matrix.shape[1])
        self._become(replace(core, settings=settings, input=matrix, output=output))
