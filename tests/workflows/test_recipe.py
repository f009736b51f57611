"""What `train` promises with no flags, on made data."""

import io

import numpy as np
import pytest

import fasttext_engine as fasttext
from fasttext_engine.fasttext.formats.files import write_model
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.reading import read_corpus
from fasttext_engine.workflows.quantize import quantize_to_fit
from fasttext_explorer.samples import sample_path
from made_data import labelled_lines, made_words, texts_of, topics, write

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
PREFIX = "__label__"


def answers(model, texts, labels):
    found, probabilities = model.predict_batch(texts)
    return found[:, 0] == np.array(labels), probabilities[:, 0]


@pytest.fixture(scope="module")
def sample():
    return fasttext.train(sample_path("train.txt"), thread=1)


@pytest.mark.parametrize("size", [300, 1000])
def test_it_matches_a_linear_svm_on_tf_idf(size):
    text = pytest.importorskip("sklearn.feature_extraction.text")
    svm = pytest.importorskip("sklearn.svm")
    corpus = read_corpus(sample_path("train.txt"))
    lines = np.random.default_rng(0).permutation(len(corpus))
    texts = [corpus.text(line, PREFIX) for line in lines]
    labels = [corpus.labels(line, PREFIX)[0] for line in lines]
    vectorizer = text.TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    baseline = svm.LinearSVC(C=0.5).fit(vectorizer.fit_transform(texts[:size]), labels[:size])
    expected = baseline.score(vectorizer.transform(texts[1000:]), labels[1000:])
    model = fasttext.train(texts[:size], labels[:size], thread=1)
    assert answers(model, texts[1000:], labels[1000:])[0].mean() > expected - 0.015


@pytest.mark.parametrize("maxn", [0, 4])
@pytest.mark.parametrize("spelled", ["Parcel", "PARCEL"])
def test_every_case_of_a_word_has_the_same_vector(maxn, spelled):
    model = fasttext.train(sample_path("train.txt"), maxn=maxn, epoch=2)
    assert np.abs(model["parcel"]).max() > 0.1
    np.testing.assert_allclose(model[spelled], model["parcel"], atol=1e-4)


def test_a_word_with_punctuation_is_the_sum_of_its_pieces():
    texts = ["Broken, sadly", "it's broken", "Straße? fine!", "FINE thanks"] * 5
    model = fasttext.train(texts, ["bad", "bad", "good", "good"] * 5, maxn=0)
    for spelled, pieces in {
        "Broken,": ["broken", ","],
        "broken!": ["broken", "!"],  # never seen together
        "IT'S": ["it", "'", "s"],
        "Straße?": ["strasse", "?"],
    }.items():
        assert np.abs(model[spelled]).max() > 0
        np.testing.assert_allclose(model[spelled], sum(model[each] for each in pieces), atol=1e-5)


def test_no_spelling_of_a_word_becomes_a_label_and_unseen_ones_are_no_neighbours():
    texts = ["__LABEL__x </S> good", "caf\udce9 bad"] * 10
    model = fasttext.train(texts, ["a", "b"] * 10)
    assert model.labels == [f"{PREFIX}a", f"{PREFIX}b"] and "GOOD" in model
    assert not any(word.startswith(PREFIX) for word in model.words)
    assert "GOOD" not in [word for _, word in model.get_nearest_neighbors("good", 100)]


@pytest.mark.parametrize("change", [str.title, str.upper, lambda text: text.replace(" ", ", ")])
def test_accuracy_survives_other_case_and_stuck_punctuation(change):
    model, (texts, labels) = fasttext.train(*topics(1500), thread=1), topics(1000, seed=1)
    as_trained = answers(model, texts, labels)[0].mean()
    assert answers(model, [*map(change, texts)], labels)[0].mean() > as_trained - 0.04 > 0.7


@pytest.mark.parametrize("changes", [{}, {"loss": "hs"}, {"optimizer": "adagrad"}, {"lr": 300}])
@pytest.mark.parametrize("noise", [0.0, 0.4])
def test_probabilities_are_calibrated(changes, noise):
    valid = topics(4000, noise=noise, seed=2)
    model = fasttext.train(*topics(3000, noise=noise), valid=valid, thread=1, **changes)
    right, probabilities = answers(model, *topics(5000, noise=noise, seed=1))
    assert probabilities.mean() == pytest.approx(right.mean(), abs=0.03)


def test_one_vs_all_calibrates_each_label():
    model = fasttext.train(
        *topics(3000, noise=0.4), valid=topics(4000, noise=0.4, seed=2), loss="ova"
    )
    texts, gold = topics(5000, noise=0.4, seed=1)
    labels, probabilities = model.predict_batch(texts, k=-1)
    is_right = labels == np.array(gold)[:, None]
    for chosen in (probabilities < 0.2, probabilities > 0.5):
        assert probabilities[chosen].mean() == pytest.approx(is_right[chosen].mean(), abs=0.05)


def test_the_refitted_model_keeps_its_calibration():
    model = fasttext.train(*topics(20_000, noise=0.4), thread=1, lr=30, maxn=0)
    right, probabilities = answers(model, *topics(5000, noise=0.4, seed=1))
    assert probabilities.mean() == pytest.approx(right.mean(), abs=0.04)


def test_noisy_labels_get_a_lower_rate_and_the_model_says_which():
    clean = fasttext.train(*topics(3000, 30, cue_share=0.6), thread=1)
    noisy = fasttext.train(*topics(3000, noise=0.6), thread=1)
    assert noisy.lr == noisy.recipe.settings.lr < clean.lr / 2
    assert fasttext.train(*topics(3000, noise=0.6), lr=3).lr == 3


def test_held_out_labels_have_no_say_in_the_held_out_score():
    """Feature weights and naive Bayes both read labels, so either could leak them."""
    random = np.random.default_rng(0)
    texts = [" ".join(made_words(5, random)) for _ in range(4000)]
    model = fasttext.train(texts, random.integers(2, size=4000).tolist(), thread=1)
    assert model.outcome.precision < 0.58


def test_the_curves_fall():
    reports = []
    fasttext.train(sample_path("train.txt"), callback=reports.append)
    training = [report for report in reports if report.stage == "training"]
    for name in ("loss", "valid_loss"):
        values = [getattr(each, name) for each in training if getattr(each, name) is not None]
        assert values[-1] < values[len(values) // 10] < values[0] and values[-1] < values[0] / 2


def test_stopping_while_it_refits_keeps_the_trained_model():
    model = fasttext.train(*topics(1500), callback=lambda progress: progress.stage != "refitting")
    assert answers(model, *topics(1000, seed=1))[0].mean() > 0.75


def test_the_file_is_no_wider_than_the_labels_need(sample):
    assert sample.get_dimension() == len(sample.labels)
    many = fasttext.train(*topics(3000, 250, cue_share=0.8), epoch=6)
    assert many.get_dimension() < 250
    assert answers(many, *topics(1000, 250, cue_share=0.8, seed=1))[0].mean() > 0.9


@pytest.mark.parametrize(
    "given",
    [
        {"dim": 3, "epoch": 3, "loss": "ova", "maxn": 3, "dropout": 0.0, "bucket": 11, "lr": 0.2},
        {"optimizer": "sgd", "word_ngrams": 3, "min_count": 2},
    ],
)
def test_settings_that_are_given_are_kept(six, given):
    model = fasttext.train(six, **given)
    assert {name: getattr(model, name) for name in given} == given


def test_text_with_no_spaces_is_learned():
    def joined(texts):
        return ["".join(chr(0x4E00 + int(word, 36) % 9000) for word in t.split()) for t in texts]

    (texts, labels), (unseen, gold) = topics(1500), topics(1000, seed=1)
    assert answers(fasttext.train(joined(texts), labels), joined(unseen), gold)[0].mean() > 0.7


@pytest.mark.parametrize("name", ["m.bin", "m.ftz"])
@pytest.mark.parametrize("several", [False, True])
def test_real_fasttext_gives_the_same_answers(command, tmp_path, name, several):
    real = pytest.importorskip("fasttext")
    data = write(tmp_path / "data.txt", labelled_lines(several=several))
    assert command("train", data, "-output", tmp_path / name).status == 0
    assert [path.name for path in tmp_path.glob("m.*")] == [name]
    ours, theirs = (library.load_model(str(tmp_path / name)) for library in (fasttext, real))
    assert ours.is_quantized() == name.endswith(".ftz") and ours.test(data)[1] > 0.9
    texts = texts_of(labelled_lines(50, seed=1))
    texts += [text.upper() + "!" for text in texts]
    (labels, probabilities), expected = ours.predict(texts, k=2), theirs.predict(texts, k=2)
    assert [best for best, _ in labels] == [best for best, _ in expected[0]]  # seconds may tie
    np.testing.assert_allclose(probabilities, expected[1], atol=1e-4)


@pytest.mark.parametrize("size", [60_000, 300_000])
def test_a_model_quantized_to_fit_fits_and_is_as_sure_as_before(sample, size):
    corpus = read_corpus(sample_path("train.txt"))
    small = quantize_to_fit(sample.core, size, 2, corpus, Monitor())
    write_model(file := io.BytesIO(), small)
    assert 0.95 * size < file.tell() <= size
    texts = [corpus.text(line, PREFIX) for line in range(len(corpus))]
    labels, probabilities = sample.predict_batch(texts)
    agrees, small_probabilities = answers(fasttext.Model(small), texts, labels[:, 0])
    assert agrees.mean() > 0.85
    assert small_probabilities.mean() == pytest.approx(probabilities.mean(), abs=0.1)


def test_resuming_with_new_labels_widens_the_model(tmp_path):
    texts, labels = topics(2000, 5)
    first = [at for at, label in enumerate(labels) if label < f"{PREFIX}2"]
    fasttext.train([texts[at] for at in first], [labels[at] for at in first]).save_model(
        tmp_path / "two.bin"
    )
    model = fasttext.train(texts, labels, resume=tmp_path / "two.bin")
    assert model.get_dimension() == 5
    assert answers(model, *topics(1000, 5, seed=1))[0].mean() > 0.75
