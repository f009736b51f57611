"""The classifier as a scikit-learn estimator. Only this module needs scikit-learn."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fasttext_engine.api.calls import run_training
from fasttext_engine.api.data import TextsAndLabels
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError, MissingExtraError
from fasttext_engine.text.labels import PREFIX, label_tokens
from fasttext_engine.text.lists import require_list
from fasttext_engine.text.readers.options import NONE

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d
except ModuleNotFoundError:
    raise MissingExtraError("sklearn") from None


class FastTextClassifier(ClassifierMixin, BaseEstimator):
    """Classifies texts. The parameters are those of `train`, and None lets the data decide.

    After `fit`, `model_` is an ordinary `Model`, which can explain itself and be saved.
    """

    def __init__(
        self,
        *,
        loss: str | None = None,
        pooling: str | None = None,
        dim: int | None = None,
        epoch: int | None = None,
        lr: float | None = None,
        word_ngrams: int | None = None,
        minn: int | None = None,
        maxn: int | None = None,
        bucket: int | None = None,
        min_count: int | None = None,
        optimizer: str | None = None,
        dropout: float | None = None,
        normalize: bool | None = None,
        balance: bool | None = None,
        pretrained_vectors: str | None = None,
        teacher: str | None = None,
        thread: int | None = None,
        seed: int | None = None,
    ) -> None:
        self.loss = loss
        self.pooling = pooling
        self.dim = dim
        self.epoch = epoch
        self.lr = lr
        self.word_ngrams = word_ngrams
        self.minn = minn
        self.maxn = maxn
        self.bucket = bucket
        self.min_count = min_count
        self.optimizer = optimizer
        self.dropout = dropout
        self.normalize = normalize
        self.balance = balance
        self.pretrained_vectors = pretrained_vectors
        self.teacher = teacher
        self.thread = thread
        self.seed = seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.non_deterministic = self.thread != 1
        return tags

    def fit(self, X: Iterable[str], y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn one label for each text. Only the ratios of the weights matter."""
        texts, y = _texts(X), column_or_1d(y, warn=True)
        check_consistent_length(texts, y, sample_weight)
        check_classification_targets(y)
        classes, class_of_text = np.unique(y, return_inverse=True)
        names = _label_names(classes)
        weights = None
        if sample_weight is not None:
            weights = _checked_weights(sample_weight)
            kept = np.flatnonzero(weights)
            texts, class_of_text = [texts[n] for n in kept], class_of_text[kept]
            weights = weights[kept]
        data = TextsAndLabels(texts, [names[n] for n in class_of_text], label_separator=NONE)
        changes = {name: value for name, value in self.get_params().items() if value is not None}
        self.model_ = run_training(data, changes, None, line_weights=weights)
        self.classes_ = classes
        self._columns = {name: column for column, name in enumerate(names)}
        return self

    def predict_proba(self, X: Iterable[str]) -> NDArray[np.float64]:
        """(texts, classes) in the order of `classes_`. Each row adds up to 1, under any head."""
        columns, found = self._predict(X, k=-1)
        probabilities = np.zeros((len(columns), len(self.classes_)))
        rows, ranks = np.nonzero(found)
        probabilities[rows, columns[rows, ranks]] = found[rows, ranks]
        probabilities[~probabilities.any(axis=1)] = 1  # ova can give every label 0
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Iterable[str]) -> NDArray[Any]:
        columns, _ = self._predict(X, k=1)
        return self.classes_[columns[:, 0]]

    def _predict(self, X: Iterable[str], k: int) -> tuple[Ints, Floats]:
        """(texts, k) the columns of the likeliest classes, and their probabilities."""
        check_is_fitted(self)
        labels, probabilities = self.model_.predict_batch(_texts(X), k, threads=self.thread or 0)
        # Where there is no label, the name is "" and the probability 0.
        columns = [self._columns.get(label, 0) for label in labels.ravel().tolist()]
        return np.array(columns, np.int64).reshape(labels.shape), probabilities


def _texts(X: Any) -> list[str]:
    """Take a list of texts, or a table whose one column they are."""
    if getattr(X, "ndim", 1) == 2:
        if X.shape[1] != 1 or hasattr(X, "tocsr"):
            raise InputError(f"Expected the texts themselves, in one column, not shape {X.shape}.")
        X = np.asarray(X, object)[:, 0]
    require_list(X, "texts")
    return list(X)


def _label_names(classes: NDArray[Any]) -> list[str]:
    """Name the labels after the classes, or number them if the names would not tell them apart."""
    tokens = [label_tokens(each) for each in classes.tolist()]
    names = [each[0] for each in tokens if len(each) == 1]
    if len(set(names)) == len(classes):
        return names
    return [f"{PREFIX}{number}" for number in range(len(classes))]


def _checked_weights(sample_weight: ArrayLike) -> NDArray[np.float64]:
    weights = column_or_1d(sample_weight, dtype=np.float64)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise InputError("sample_weight must be finite and not negative, and not all zero.")
    return weights
