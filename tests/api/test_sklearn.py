"""The scikit-learn estimator, used through scikit-learn itself."""

import pickle

import numpy as np
import pytest

from fasttext_engine.errors import InputError
from made_data import labelled_lines

pytest.importorskip("sklearn")
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

from fasttext_engine.sklearn import FastTextClassifier


@pytest.fixture(scope="module")
def data():
    """Texts, and their classes as numbers."""
    labels, texts = zip(*(line.split(" ", 1) for line in labelled_lines()[:240]), strict=True)
    return list(texts), np.unique(labels, return_inverse=True)[1]


@pytest.mark.parametrize(
    "classes",
    [
        [10, 2, -1, 33, 4, 5],
        [1.0, 2.0, 3.0, 4.0, 5.0, 60.0],
        ["a b", "a_b", "A b", "a,b", "", "__label__x"],
        ["Spam", "spam", "ham", "NA", "none", "x;y"],
    ],
)
def test_classes_keep_their_own_type_and_order_the_probabilities(data, classes):
    texts, y = data[0], np.array(classes)[data[1]]
    fitted = FastTextClassifier(thread=1).fit(texts, y)
    assert fitted.classes_.tolist() == sorted(classes) and fitted.predict(texts).dtype == y.dtype
    probabilities = fitted.predict_proba(texts)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (fitted.classes_[probabilities.argmax(axis=1)] == fitted.predict(texts)).all()
    assert fitted.score(texts, y) > 0.95


def test_it_works_in_searches_pipelines_and_pickles(data):
    pandas = pytest.importorskip("pandas")
    texts, y = data
    estimator = FastTextClassifier(thread=1)
    assert cross_val_score(estimator, texts, y, cv=2).min() > 2 / 6
    assert cross_val_predict(estimator, texts, y, cv=2, method="predict_proba").shape == (240, 6)
    search = GridSearchCV(estimator, {"epoch": [0, 5]}, cv=2, refit=False).fit(texts, y)
    assert search.best_params_ == {"epoch": 5}
    frame = pandas.DataFrame({"id": range(len(y)), "body": texts}, index=np.arange(len(y))[::-1])
    column = ColumnTransformer([("text", "passthrough", ["body"])])
    pipeline = make_pipeline(column, estimator).fit(frame, y)
    expected = clone(estimator).fit(texts, y).predict_proba(texts)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(pipeline)).predict_proba(frame), expected
    )


@pytest.mark.parametrize("optimizer", ["scaled", "adagrad"])
def test_sample_weights_decide_between_conflicting_labels(optimizer):
    texts = [f"word{n} other{n}" for n in range(20) for _ in range(2)]
    y = np.tile([False, True], 20)
    wanted = np.random.default_rng(0).random(20) < 0.5
    weights = np.where(y == np.repeat(wanted, 2), 3.0, 1.0)
    estimator = FastTextClassifier(thread=1, optimizer=optimizer, maxn=0)
    assert (estimator.fit(texts, y, weights).predict(texts[::2]) == wanted).all()
    scaled = clone(estimator).fit(texts, y, weights * 1024)
    np.testing.assert_array_equal(scaled.predict_proba(texts), estimator.predict_proba(texts))


def test_a_text_of_weight_zero_is_as_if_left_out(data):
    texts, y = data
    kept = y != 3
    weighted = FastTextClassifier(thread=1).fit(texts, y, kept.astype(float))
    without = FastTextClassifier(thread=1).fit(np.array(texts)[kept], y[kept])
    assert weighted.classes_.tolist() == list(range(6))
    expected = np.insert(without.predict_proba(texts), 3, 0, axis=1)
    np.testing.assert_allclose(weighted.predict_proba(texts), expected, atol=1e-6)


def test_wrong_input_is_refused(data):
    texts, y = data
    with pytest.raises(NotFittedError):
        FastTextClassifier().predict(texts)
    with pytest.raises(InputError, match="the texts themselves"):
        FastTextClassifier().fit(np.zeros((len(y), 3)), y)
    with pytest.raises(InputError, match="sample_weight"):
        FastTextClassifier().fit(texts, y, -np.ones(len(y)))
    with pytest.raises(ValueError, match="continuous"):
        FastTextClassifier().fit(texts, y + 0.5)
