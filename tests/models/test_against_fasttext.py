"""Models pass both ways between us and the real fastText, and every Python call agrees."""

import gzip
import struct
from pathlib import Path

import numpy as np
import pytest

import fasttext_engine as ours
import peers
from made_data import labelled_lines, texts_of, write

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
FEATURES = {"dim": 11, "wordNgrams": 3, "minn": 1, "maxn": 4, "bucket": 700, "epoch": 20, "lr": 0.5}
VECTORS = {"dim": 11, "bucket": 700, "minCount": 1, "t": 0.1}
KINDS = {
    **{loss: (FEATURES | {"loss": loss}, None) for loss in ("softmax", "hs", "ns", "ova")},
    "words": ({"dim": 16, "epoch": 20, "lr": 0.5, "minCount": 30}, None),
    "quantized": (FEATURES, {}),
    "norms": (FEATURES | {"loss": "hs"}, {"qnorm": True, "dsub": 4}),
    "pruned": (FEATURES, {"cutoff": 300, "retrain": True}),
    "output": (FEATURES | {"epoch": 3}, {"qout": True, "qnorm": True, "cutoff": 500}),
    "skipgram": (VECTORS | {"model": "skipgram"}, None),
    "cbow": (VECTORS | {"model": "cbow", "loss": "hs"}, None),
}
CLASSIFIERS = [kind for kind, (settings, _) in KINDS.items() if "model" not in settings]
TEXTS = [*texts_of(labelled_lines(40, seed=9)), "", "unheard-of wörds 中文", "__label__new w1\tw2"]
WORDS = ["w1", "café", "日本語", "unseen", "é", "</s>", ""]
STEP = 0.008  # of fastText's stepped sigmoid


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Every kind of model, as each library writes it."""
    folder = tmp_path_factory.mktemp("models")
    lines = labelled_lines(several=True)
    data = dict.fromkeys(KINDS, write(folder / "train.txt", lines))
    data["output"] = write(folder / "many.txt", labelled_lines(3000, 300, vocabulary=300))
    data["skipgram"] = data["cbow"] = write(folder / "plain.txt", texts_of(lines))
    jobs = [
        (
            str(folder / f"theirs-{kind}"),
            settings | {"input": data[kind]},
            quantize and quantize | {"input": data[kind]},
        )
        for kind, (settings, quantize) in KINDS.items()
    ]
    peers.train(*jobs)
    for kind, (_, settings, quantize) in zip(KINDS, jobs, strict=True):
        model = (ours.train_unsupervised if "model" in settings else ours.train_supervised)(
            **settings
        )
        if quantize is not None:
            model.quantize(**quantize)
        model.save_model(folder / f"ours-{kind}")
    return folder, data


@pytest.fixture(params=["ours", "theirs"])
def both(request, files, kind):
    path = str(files[0] / f"{request.param}-{kind}")
    return ours.load_model(path), peers.package().load_model(path)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_predictions(both, kind):
    mine, theirs = both
    tolerance = {"hs": 2e-4, "ns": STEP, "ova": STEP}.get(mine.loss, 2e-5)
    labels, probabilities = mine.predict(TEXTS, k=-1)
    for number, text in enumerate(TEXTS):
        expected = {label: p for p, label in theirs.f.predict(text + "\n", -1, 0.0, "strict")}
        found = dict(zip(labels[number], probabilities[number].tolist(), strict=True))
        assert found == pytest.approx(dict.fromkeys(found, 0) | expected, abs=tolerance)
        assert expected[labels[number][0]] >= max(expected.values()) - 1e-6
        one = mine.predict(text, k=2)
        assert one[0] == tuple(labels[number][:2]) and one[1].dtype == np.float64
        explanation = mine.explain(text)
        summed = explanation.baseline + sum(each.contribution for each in explanation.features)
        assert summed == pytest.approx(explanation.margin, abs=1e-4)


@pytest.mark.parametrize("kind", ["softmax", "hs", "ns", "ova", "pruned"])
def test_chosen_labels_keep_their_probabilities(both, kind):
    mine, theirs = both
    tolerance = {"hs": 2e-4, "ns": STEP, "ova": STEP}.get(mine.loss, 2e-5)
    chosen = ["__label__l1", "__label__l4", "__label__l5"]
    answers = [theirs.f.predict(text + "\n", -1, 0.0, "strict") for text in TEXTS]
    named = [{label: p for p, label in answer} for answer in answers]
    expected = np.array([[each.get(label, 0) for label in chosen] for each in named])
    np.testing.assert_allclose(mine.probability(TEXTS, "l4"), expected[:, 1], atol=tolerance)
    assert mine.probability(TEXTS[0], chosen[2]) == pytest.approx(expected[0, 2], abs=tolerance)
    labels, probabilities = mine.predict(TEXTS, k=2, labels=chosen)
    np.testing.assert_allclose(probabilities, -np.sort(-expected)[:, :2], atol=tolerance)
    for text, found, everything in zip(TEXTS, labels, mine.predict(TEXTS, k=-1)[0], strict=True):
        in_order = [label for label in everything if label in chosen]
        assert found == in_order[:2]
        assert list(mine.predict(text, k=-1, labels=chosen)[0]) == in_order


@pytest.mark.parametrize("kind", KINDS)
def test_dictionary_and_vectors(both, kind):
    mine, theirs = both
    for call in ("get_words", "get_labels"):
        np.testing.assert_equal(getattr(mine, call)(True), getattr(theirs, call)(True))
    assert (mine.words, mine.labels) == (theirs.words, theirs.labels)
    assert (mine.get_dimension(), mine.is_quantized()) == (
        theirs.get_dimension(),
        theirs.is_quantized(),
    )
    for word in [*WORDS, "__label__l1"]:
        assert mine.get_word_id(word) == theirs.get_word_id(word)
        assert mine.get_label_id(word) == max(theirs.get_label_id(word), -1)
        assert (word in mine) == (word in theirs)
    for word in WORDS:
        np.testing.assert_allclose(mine[word], theirs[word], atol=1e-5)
        np.testing.assert_array_equal(mine.get_subwords(word)[1], theirs.get_subwords(word)[1])
        if not mine.core.pruned:  # fastText then names n-grams that have no row
            assert mine.get_subwords(word)[0] == theirs.get_subwords(word)[0]
        if mine.bucket:
            assert mine.get_subword_id(word) == theirs.get_subword_id(word)
    for text in TEXTS[-6:]:
        expected = theirs.get_sentence_vector(text)
        np.testing.assert_allclose(mine.get_sentence_vector(text), expected, atol=1e-5)
        assert mine.get_line(text + " __label__l1") == theirs.get_line(text + " __label__l1")
    np.testing.assert_allclose(mine.get_input_vector(5), theirs.get_input_vector(5), atol=1e-6)
    if not mine.is_quantized():
        np.testing.assert_array_equal(mine.get_input_matrix(), theirs.get_input_matrix())
        np.testing.assert_array_equal(mine.get_output_matrix(), theirs.get_output_matrix())


@pytest.mark.parametrize("kind", ["softmax", "quantized", "cbow"])
def test_neighbours(both, kind):
    for call, words in (("get_nearest_neighbors", ["w1"]), ("get_analogies", ["w1", "w2", "café"])):
        mine, theirs = (getattr(model, call)(*words, k=5) for model in both)
        assert {w: s for s, w in mine} == pytest.approx({w: s for s, w in theirs}, abs=1e-5)


@pytest.mark.parametrize("kind", ["softmax", "hs", "pruned"])
@pytest.mark.parametrize(("k", "threshold"), [(1, 0.0), (3, 0.1)])
def test_scores(both, kind, k, threshold, files):
    path = files[1][kind]
    assert both[0].test(path, k, threshold) == pytest.approx(both[1].test(path, k, threshold))
    mine, theirs = (model.test_label(path, k, threshold) for model in both)
    assert mine == {label: pytest.approx(row, nan_ok=True) for label, row in theirs.items()}


@pytest.mark.parametrize("kind", ["words"])
@pytest.mark.parametrize("k", [-1, 1])
def test_meter(both, kind, k, files):
    mine, theirs = (model.get_meter(files[1][kind], k) for model in both)
    for label in (None, "__label__l2"):
        for call in ("precision_at_recall", "recall_at_precision"):
            expected = getattr(theirs, call)(0.4, label)
            assert getattr(mine, call)(0.4, label) == pytest.approx(expected, abs=0.005)
    label_id = both[1].get_label_id("__label__l2")  # its own wrappers fail under NumPy 2
    scores, hits = np.array(theirs.m.scoreVsTrue(label_id)).T
    np.testing.assert_allclose(mine.score_vs_true("__label__l2")[0], scores, atol=2e-5)
    assert mine.score_vs_true("__label__l2")[1].sum() == sum(hits)
    curve = np.array(theirs.m.precisionRecallCurveLabel(label_id)).T
    areas = [
        np.trapezoid(p[:-1], r[:-1]) for p, r in (mine.precision_recall_curve("__label__l2"), curve)
    ]
    assert areas[0] == pytest.approx(areas[1], abs=0.005)


@pytest.mark.parametrize("kind", KINDS)
def test_saving_their_model_again_changes_nothing(files, kind, tmp_path):
    original = files[0] / f"theirs-{kind}"
    model = ours.load_model(original)
    model.save_model(tmp_path / "again")
    again = (tmp_path / "again").read_bytes()
    assert sorted(again) == sorted(original.read_bytes())  # kept buckets come in any order
    assert model.core.pruned or again == original.read_bytes()


@pytest.mark.parametrize("kind", ["softmax", "hs", "ns", "ova", "words", "pruned"])
def test_we_learn_as_well(files, kind, tmp_path):
    unseen = write(tmp_path / "test.txt", labelled_lines(1000, seed=5, several=True))
    mine, theirs = (
        ours.load_model(files[0] / f"{who}-{kind}").test(unseen)[1] for who in ("ours", "theirs")
    )
    assert mine > theirs - 0.03


def test_version_11_classifiers_have_no_subwords(files, tmp_path):
    data = bytearray((files[0] / "theirs-softmax").read_bytes())
    data[4:8] = struct.pack("<i", 11)
    (tmp_path / "old.bin").write_bytes(data)
    mine, theirs = (
        library.load_model(str(tmp_path / "old.bin")) for library in (ours, peers.package())
    )
    assert mine.maxn == 0
    np.testing.assert_allclose(mine.predict(TEXTS)[1], theirs.predict(TEXTS)[1], atol=2e-5)


def test_the_recipes_model_is_a_stock_one(six, tmp_path):
    model = ours.train(six)
    model.save_model(tmp_path / "model.bin")
    mine, theirs = (
        model.predict(TEXTS),
        peers.package().load_model(str(tmp_path / "model.bin")).predict(TEXTS),
    )
    assert mine[0] == theirs[0]
    np.testing.assert_allclose(mine[1], theirs[1], atol=2e-5)


def test_module_functions(files):
    theirs = peers.package()
    assert (ours.EOS, ours.BOW, ours.EOW) == (theirs.EOS, theirs.BOW, theirs.EOW)
    for text in ("", "a\n", " a\u00a0b\tc\r\n\nd "):
        assert ours.tokenize(text) == theirs.tokenize(text)
    util = pytest.importorskip("fasttext.util")
    lines = [["a", "b"], ["c", "d"]], [["a"], ["c", "d", "e"]]
    assert ours.util.test(*lines, k=2) == util.test(*lines, k=2)
    vectors = np.random.default_rng(0).normal(size=(20, 4))
    query = vectors[3], vectors, {3, 7}
    assert ours.util.find_nearest_neighbor(*query) == util.find_nearest_neighbor(*query)
    path = str(files[0] / "theirs-softmax")
    small = (
        ours.util.reduce_model(ours.load_model(path), 3),
        util.reduce_model(theirs.load_model(path), 3),
    )
    assert small[0].get_dimension() == 3
    np.testing.assert_allclose(small[0].predict(TEXTS)[1], small[1].predict(TEXTS)[1], atol=1e-3)


def test_gensim_loads_our_vectors_even_from_labelled_text(six, tmp_path, command):
    gensim = pytest.importorskip("gensim")
    command("skipgram", "-input", six, "-output", tmp_path / "v", "-dim", 8, "-bucket", 500)
    mine = ours.load_model(tmp_path / "v.bin")
    whole = gensim.models.fasttext.load_facebook_model(str(tmp_path / "v.bin")).wv
    listed = gensim.models.KeyedVectors.load_word2vec_format(tmp_path / "v.vec")
    for word in WORDS[:4]:
        np.testing.assert_allclose(whole[word], mine[word], atol=1e-6)
    np.testing.assert_allclose(listed["café"], mine["café"], rtol=1e-4)


def test_the_language_identifier(public_data):
    path = str(public_data / "lid176" / "lid.176.ftz")
    lines = gzip.decompress(Path(public_data, "tatoeba-langid", "test.txt.gz").read_bytes())
    texts = lines.decode().split("\n")[:-1]
    mine, theirs = (
        ours.load_model(path).predict(texts),
        peers.package().load_model(path).predict(texts),
    )
    assert mine[0] == theirs[0]
    np.testing.assert_allclose(mine[1], theirs[1], rtol=0, atol=2e-4)
