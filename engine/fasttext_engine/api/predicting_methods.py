"""The methods of a model that label texts."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.api.arguments import opening_files, require_text, warn
from fasttext_engine.api.data import Data, Source, source_of, tell, with_options
from fasttext_engine.api.lookups import ESCAPE, Lookups
from fasttext_engine.compute.arrays import Floats
from fasttext_engine.compute.garbage import collection_paused
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.blocks import estimated_size, text_blocks
from fasttext_engine.text.lists import require_list
from fasttext_engine.text.readers.frames import is_frame
from fasttext_engine.text.tokens import EOS, LITERAL_EOS, has_eos

if TYPE_CHECKING:
    from fasttext_engine.workflows.predicted_table import PredictedTable


def _noting_eos(block: bytes) -> bytes:
    if b"<" in block and has_eos(block):
        warn([LITERAL_EOS])
    return block


def _as_lists(names: NDArray[np.object_], rows: Floats) -> tuple[list[list[str]], list[Floats]]:
    """Return `predict_batch`'s arrays as fastText's lists, which have no padding."""
    with collection_paused():  # so many new lists would take longer to collect than to predict
        label_lists, arrays = names.tolist(), list(rows)
        for line in np.flatnonzero(rows[:, -1] == 0).tolist():
            size = len(label_lists[line]) - label_lists[line].count("")
            label_lists[line], arrays[line] = label_lists[line][:size], arrays[line][:size]
    return label_lists, arrays


class PredictingMethods(Lookups):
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
        *,
        labels: Iterable[str] | None = None,
    ) -> tuple[Any, Any]:
        """Return the `k` likeliest labels and their probabilities; for a list, a list of each.

        Given `labels`, it chooses only among those. Their probabilities stay the same.
        """
        if isinstance(text, str):
            if EOS in text:
                warn([LITERAL_EOS])
            predictor = self._predictor_for(len(text), labels)
            ids, probabilities = predictor.predict_one(text, k, threshold)
            names = self._label_array(on_unicode_error)
            return (names[ids[0]],) if len(ids) == 1 else tuple(names[ids]), probabilities
        if isinstance(text, bytes | float | None):
            require_text(text)
        names, rows = self.predict_batch(text, k, threshold, 0, on_unicode_error, labels=labels)
        return _as_lists(names, rows)

    def predict_batch(
        self,
        texts: Iterable[str],
        k: int = 1,
        threshold: float = 0.0,
        threads: int = 0,
        on_unicode_error: str = ESCAPE,
        *,
        labels: Iterable[str] | None = None,
    ) -> tuple[NDArray[np.object_], Floats]:
        """Predict on every core. Return two (texts, k) arrays, with "" and 0 for no label."""
        without_text: list[int] = []
        if is_frame(texts):
            texts, without_text = self._texts_of(texts)
        require_list(texts, "texts")
        texts = texts if isinstance(texts, list) else list(texts)
        predictor = self._predictor_for(estimated_size(texts), labels, threads or 0)
        found = predictor.predict(map(_noting_eos, text_blocks(texts)), k, threshold, threads or 0)
        if without_text:
            found.ids[without_text], found.probabilities[without_text] = -1, 0
        return self._label_array(on_unicode_error)[found.ids], found.probabilities

    def probability(self, text: str | Iterable[str], label: str, threads: int = 0) -> Any:
        """Return the probability of one label: a float for a text, and an array for a list."""
        if isinstance(text, str):
            return float(self.predict(text, labels=[label])[1].sum())
        return self.predict_batch(text, threads=threads, labels=[label])[1][:, 0]

    @cached_property
    def _limited_predictors(self) -> Callable[[str | tuple[str, ...]], Predictor]:
        """Keeps the last few choices of labels, for scripts that predict one text at a time."""
        predictor, core = self._predictor, self.core

        def limited(names: str | tuple[str, ...]) -> Predictor:
            ids = core.find_labels(names) if isinstance(names, str) else map(core.find_label, names)
            return predictor.limited_to(ids)

        return lru_cache(8)(limited)

    def _predictor_for(
        self, size: int, labels: Iterable[str] | None, threads: int = 0
    ) -> Predictor:
        """Return the predictor for `size` more characters of text."""
        predictor = self._predictor
        if labels is not None:
            names = self._raw(labels) if isinstance(labels, str) else tuple(map(self._raw, labels))
            predictor = self._limited_predictors(names)
        return predictor if self.is_learning else predictor.for_work(size, threads)

    def _texts_of(self, frame: Any) -> tuple[list[str], list[int]]:
        """Return a DataFrame's texts, from the model's own columns, and the rows with none."""
        source = Source(frame=frame, model_columns=self.core.facts.text_columns)
        reader = source.reader("text", self.core.settings.label)
        texts: list[str] = []
        without_text: list[int] = []
        for records in reader:
            without_text += [len(texts) + at for at in records.without_text]
            texts += records.texts
        warn(reader.all_notices())
        return texts, without_text

    def predict_table(
        self,
        data: Data,
        output: PathLike,
        k: int = 1,
        threshold: float = 0.0,
        *,
        labels: Iterable[str] | None = None,
        overwrite: bool = False,
        monitor: Monitor | None = None,
        **reading: Any,
    ) -> "PredictedTable":
        """Write the rows of `data` to `output`, with the answer, its confidence and the runner-up.

        Unless `overwrite`, it replaces only an earlier table of predictions.
        """
        from fasttext_engine.workflows.predicted_table import predict_table

        if (source := source_of(with_options(data, reading))) is None:
            raise InputError(f"Expected a DataFrame or a file's path, not {type(data).__name__}.")
        with opening_files():
            table = predict_table(
                self._predictor_for(source.size_hint(), labels),
                source,
                output,
                k,
                threshold,
                monitor or Monitor(),
                overwrite=overwrite,
            )
        tell(source, table.notices)
        return table
