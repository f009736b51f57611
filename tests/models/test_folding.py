"""A folded model gives the probabilities of the model that it came from."""

import numpy as np
import pytest

import fasttext_engine as fasttext
import peers
from fasttext_engine.api.training import Training
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext import folding
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.blocks import text_blocks
from made_data import labelled_lines, texts_of, write

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
SETTINGS = {"dim": 70, "bucket": 3000, "wordNgrams": 2, "maxn": 3, "epoch": 15, "lr": 0.5}
TEXTS = [*texts_of(labelled_lines(40, seed=9)), "", "unheard-of wörds 中文", "w1 w2 w3 " * 900]
STEP = 0.008  # of fastText's stepped sigmoid


def by_label(predictor):
    found = predictor.predict(text_blocks(TEXTS), -1)
    return np.take_along_axis(found.probabilities, found.ids.argsort(1), 1)


def assert_same(found, expected):
    """Rounding may move a few logits across a step of the sigmoid."""
    np.testing.assert_allclose(found, expected, atol=STEP)
    assert np.mean(np.abs(found - expected) > 1e-4) < 0.01


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
@pytest.mark.parametrize("n_labels", [2, 6, 20])
def test_every_head_and_width(tmp_path, loss, n_labels):
    data = write(tmp_path / "t.txt", labelled_lines(400, n_labels))
    predictor = Predictor(fasttext.train_supervised(data, loss=loss, **SETTINGS).core)
    assert predictor.folded().model.settings.dim <= n_labels
    assert_same(by_label(predictor.folded()), by_label(predictor))
    limited = predictor.limited_to([1])
    assert limited.folded().model is predictor.folded().model
    assert_same(by_label(limited.folded()), by_label(predictor)[:, 1:2])


@pytest.mark.parametrize("kind", ["pruned", "weighted", "self-attention"])
def test_other_kinds_of_model(six, kind):
    if kind == "pruned":
        model = fasttext.train_supervised(six, **SETTINGS).quantized(cutoff=300, qnorm=True)
    else:
        model = fasttext.train_supervised(six, pooling=kind, **SETTINGS)
    predictor = Predictor(model.core)
    assert (predictor.folded() is predictor) == (kind == "self-attention")
    np.testing.assert_allclose(by_label(predictor.folded()), by_label(predictor), atol=1e-4)


def test_a_model_folds_once_the_work_repays_it_and_keeps_its_vectors(six, monkeypatch):
    monkeypatch.setattr(folding, "LEAST_BYTES", 20_000)
    model = fasttext.train_supervised(six, **SETTINGS)
    vector, (labels, probabilities) = model.get_sentence_vector("w1"), model.predict_batch(TEXTS)
    assert model._predictor_for(0, None).model is model.core
    for _ in range(3):
        later = model.predict_batch(TEXTS)
    assert model._predictor_for(0, None).model.settings.dim == 5
    np.testing.assert_array_equal(later[0], labels)
    np.testing.assert_allclose(later[1], probabilities, atol=1e-4)
    np.testing.assert_array_equal(model.get_sentence_vector("w1"), vector)


def test_a_model_that_is_learning_is_not_folded(six):
    training, unfolded = Training(six, {"dim": 70}, automatic=False), []

    def look(progress):
        if progress.stage == "training":
            unfolded.append(training.model._predictor_for(10**9, None).model.settings.dim == 70)

    training.run(Monitor(look))
    assert unfolded and all(unfolded)
    assert training.model._predictor_for(10**9, None).model.settings.dim == 5


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
@pytest.mark.parametrize("n_labels", [2, 6])
def test_fasttext_answers_alike_from_a_shrunk_file(tmp_path, command, loss, n_labels):
    data, wide = write(tmp_path / "t.txt", labelled_lines(400, n_labels)), tmp_path / "wide.bin"
    fasttext.train_supervised(data, loss=loss, **SETTINGS).save_model(wide)
    result = command("shrink", wide, "-output", tmp_path / "small")
    assert result.status == 0 and "vectors have changed" in result.err
    assert (tmp_path / "small.bin").stat().st_size < wide.stat().st_size / 8

    def answers(path):
        model = peers.package().load_model(str(path))
        lines = [model.f.predict(text + "\n", -1, 0.0, "strict") for text in TEXTS]
        named = [{label: p for p, label in line} for line in lines]
        return np.array([[each.get(label, 0) for label in model.labels] for each in named])

    assert_same(answers(tmp_path / "small.bin"), answers(wide))


def test_a_shrunk_model_is_a_model_like_any_other(six, tmp_path):
    wide = fasttext.train_supervised(six, normalize=True, **SETTINGS).quantized()
    wide.shrunk().save_model(tmp_path / "m.ftx")
    for small in (wide.shrunk(), fasttext.load_model(tmp_path / "m.ftx")):
        assert small.explain("w1 w2").margin == pytest.approx(wide.explain("w1 w2").margin, 1e-4)
        assert small.get_input_matrix().shape[1] == len(small["w1"]) == 5
        assert fasttext.train(six, resume=small, epoch=1).test(six)[1] >= wide.test(six)[1] - 0.05
        assert small.quantized().test(six)[1] >= wide.test(six)[1] - 0.05


def test_shrink_says_why_it_writes_nothing(six, tmp_path, command):
    wide = fasttext.train_supervised(six, **SETTINGS)
    causes = {
        "nothing to gain": wide.shrunk(),
        "cutoff": wide.quantized(cutoff=3000),
        "Self-attention": fasttext.train_supervised(six, pooling="self-attention"),
        "word vectors": fasttext.train_unsupervised(six, bucket=9, epoch=0),
    }
    for cause, model in causes.items():
        with pytest.raises(InputError, match=cause):
            model.shrunk()
    wide.shrunk().save_model(path := tmp_path / "m.bin")
    assert "nothing to gain" in command("shrink", path, "-output", tmp_path / "new").err
    assert "overwrite that input" in command("shrink", path, "-output", path).err
    assert list(tmp_path.iterdir()) == [path]
