"""The model object: the methods of fastText's, and one for each command that inspects a model.

Analysis and training are imported on first use, so that a program that only predicts starts fast.
"""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fasttext_engine.api.arguments import opening_files, require_text, require_top, snake_case, warn
from fasttext_engine.api.data import Data, read_for_model, with_options
from fasttext_engine.api.predicting_methods import PredictingMethods
from fasttext_engine.compute.arrays import Floats
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.folding import shrink
from fasttext_engine.fasttext.formats import files
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.settings import FIELDS, Settings
from fasttext_engine.fasttext.vectors import save_output_vectors, save_word_vectors
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.runs.settings import require_threshold
from fasttext_engine.storage.atomic import PathLike

if TYPE_CHECKING:
    from fasttext_engine.analysis.curves import Meter
    from fasttext_engine.analysis.explanation import Explanation
    from fasttext_engine.analysis.report import Report
    from fasttext_engine.analysis.scores import Scores
    from fasttext_engine.analysis.subwords import Breakdown
    from fasttext_engine.analysis.tree import HuffmanPath
    from fasttext_engine.api.inspection import Inspector
    from fasttext_engine.text.corpus import Corpus
    from fasttext_engine.workflows.recipe import Recipe
    from fasttext_engine.workflows.training import Outcome


def _run_from_json(text: str) -> "tuple[Recipe | None, Outcome | None]":
    recipe, outcome = json.loads(text)
    if recipe is not None:
        from fasttext_engine.workflows.recipe import Decision, Recipe

        decisions = tuple(Decision(**each) for each in recipe["decisions"])
        recipe = Recipe(Settings(**recipe["settings"]), decisions)
    if outcome is not None:
        from fasttext_engine.workflows.training import Outcome

        outcome = Outcome(**outcome | {"notices": tuple(outcome["notices"])})
    return recipe, outcome


class Model(PredictingMethods):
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
        if isinstance(model_path, FastTextModel):
            core = model_path
        else:
            with opening_files():
                core = files.load_model(model_path)
        self.core, self.recipe, self.outcome = core, recipe, outcome

    def replace_core(self, core: FastTextModel) -> None:
        """Take new weights, and drop everything that was cached for the old ones."""
        self.__dict__ = {"core": core, "recipe": self.recipe, "outcome": self.outcome}

    def __getstate__(self) -> dict[str, Any]:
        """Plain data, so that a pickle outlives changes to the engine's classes."""
        run = [None if part is None else asdict(part) for part in (self.recipe, self.outcome)]
        return {"model": files.to_bytes(self.core), "run": json.dumps(run, default=np.generic.item)}

    def __setstate__(self, state: dict[str, Any] | tuple[Any, ...]) -> None:
        if isinstance(state, tuple):  # version 0.1 pickled the objects themselves
            model, self.recipe, self.outcome = state
        else:
            model = state["model"]
            self.recipe, self.outcome = _run_from_json(state["run"])
        self.core = files.from_bytes(model)

    def __repr__(self) -> str:
        settings, dictionary = self.core.settings, self.core.dictionary
        sizes = f"{dictionary.n_words:,} words, {dictionary.n_labels:,} labels, dim {settings.dim}"
        return f"<{settings.model} model: {sizes}>"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if snake_case(name) not in FIELDS:
                raise AttributeError(f"'Model' object has no attribute '{name}'")
            return self.core.known_settings.get(snake_case(name))

    def explain(
        self, text: str, label: str | None = None, versus: str | None = None
    ) -> "Explanation":
        """Split the margin of `label` over `versus` exactly among the text's words and features."""
        from fasttext_engine.analysis.explanation import explain

        require_text(text)
        return explain(self._predictor, text, label, versus)

    @cached_property
    def inspector(self) -> "Inspector":
        from fasttext_engine.api.inspection import Inspector

        return Inspector(self._predictor)

    def evaluate(
        self,
        data: Data,
        k: int = 1,
        threshold: float = 0.0,
        *,
        precision: float | None = None,
        top: int | None = None,
        monitor: Monitor | None = None,
        **reading: Any,
    ) -> "Report":
        """Score labelled data, by label and by threshold. `top` limits confusions and errors.

        With a `precision`, it reports at the lowest threshold that is sure to give that.
        """
        if precision is not None and (k != 1 or threshold):
            raise InputError("A precision chooses the threshold, for k 1. Give it alone.")
        require_top(top)
        require_threshold(threshold)
        k = self._predictor.wanted(k)
        corpus = read_for_model(with_options(data, reading), self.core, monitor)
        evaluation = self.inspector.evaluation(corpus, None, k, monitor)
        if precision is None:
            return evaluation.report(k, threshold, top)
        return evaluation.report_for(precision, top)

    def subwords(
        self, word: str, data: Data | None = None, *, monitor: Monitor | None = None
    ) -> "Breakdown":
        """List a word's rows and what shares each. The training `data` adds its word n-grams."""
        require_text(word)
        self.inspector.break_down(word)  # so that a bad word is refused before the slow part
        corpus = None
        if data is not None and self.core.settings.supervised:
            corpus = read_for_model(data, self.core, monitor)
        return self.inspector.break_down(word, self.inspector.census(corpus, monitor))

    def huffman_path(self, text: str | None = None, label: str | None = None) -> "HuffmanPath":
        """Follow a text down the Huffman tree to `label`, by default the one that it gets."""
        if text is not None:
            require_text(text)
        return self.inspector.huffman_path(text, label)

    def scores(self, data: Data, k: int = 1, threshold: float = 0.0, **reading: Any) -> "Scores":
        """Count hits as `test` does. Unlike `evaluate`, this keeps no line's answer."""
        from fasttext_engine.analysis.scores import score

        self._predictor.wanted(k)  # so that a bad k is refused before the data is read
        corpus = read_for_model(with_options(data, reading), self.core, as_fasttext=True)
        return score(self._predictor, corpus, k, threshold)

    def test(
        self, path: Data, k: int = 1, threshold: float = 0.0, **reading: Any
    ) -> tuple[int, float, float]:
        """Return the number of lines, the precision and the recall."""
        scores = self.scores(path, k, threshold, **reading)
        warn([scores.skipped])
        return scores.lines, scores.precision, scores.recall

    def test_label(
        self, path: Data, k: int = 1, threshold: float = 0.0, **reading: Any
    ) -> dict[str, dict[str, float]]:
        scores = self.scores(path, k, threshold, **reading)
        warn([scores.skipped])
        table = np.stack([scores.label_precision, scores.label_recall, scores.label_f1], axis=1)
        rows = (
            dict(zip(("precision", "recall", "f1score"), row, strict=True))
            for row in table.tolist()
        )
        return dict(zip(self.labels, rows, strict=True))

    def get_meter(self, path: Data, k: int = -1) -> "Meter":
        from fasttext_engine.analysis.curves import Meter

        return Meter.measure(self._predictor, read_for_model(path, self.core, as_fasttext=True), k)

    def save_model(self, path: PathLike) -> None:
        files.save_model(self.core, path)

    def save_vectors(self, path: PathLike, output: bool = False) -> None:
        """Write the word vectors, or with `output` the output rows, in the .vec format."""
        save = save_output_vectors if output else save_word_vectors
        save(self.core, path)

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
        """Shrink this model in place. Given `input`, a `Notice` says what that cost."""
        corpus = None
        if retrain:
            if not input:
                raise InputError("Retraining needs the training file as `input`.")
            corpus = read_for_model(input, self.core)
        elif input:
            with suppress(InputError, OSError):  # fastText would not have read it
                corpus = read_for_model(input, self.core)
        options = {"cutoff": cutoff, "dsub": dsub, "qnorm": qnorm, "qout": qout}
        given = {"epoch": epoch, "lr": lr, "thread": thread}
        changes = {name: value for name, value in given.items() if value}
        self.replace_core(self._quantized(corpus, options, retrain, changes, None))

    def quantized(
        self,
        *,
        retrain_on: Data | None = None,
        changes: dict[str, Any] | None = None,
        monitor: Monitor | None = None,
        **options: Any,
    ) -> "Model":
        """Return a quantized copy. `options` are cutoff, dsub, qnorm and qout.

        After a cutoff it learns `retrain_on` again, with `changes` to its settings.
        """
        corpus = None if retrain_on is None else read_for_model(retrain_on, self.core, monitor)
        return Model(self._quantized(corpus, options, corpus is not None, changes, monitor))

    def _quantized(
        self,
        corpus: "Corpus | None",
        options: dict[str, Any],
        retrain: bool,
        changes: dict[str, Any] | None,
        monitor: Monitor | None,
    ) -> FastTextModel:
        from fasttext_engine.api.quantizing import quantize

        small = quantize(
            self.core, corpus, options=options, retrain=retrain, changes=changes, monitor=monitor
        )
        if small.cost is not None:
            warn([" ".join(small.cost.describe())])
        return small.core

    def shrunk(self) -> "Model":
        """Return a narrower classifier with the same probabilities, but other word vectors."""
        return Model(shrink(self.core))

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
        self.replace_core(replace(core, settings=settings, input=matrix, output=output))
