"""`model.f` and the odd arguments that scripts pass, against fastText's own package."""

import numpy as np
import pytest

import fasttext_engine as fasttext
import peers
from fasttext_engine.errors import InputError
from fasttext_engine.FastText import loss_name, model_name
from made_data import write

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
LINES = ["w1 café unseen\n", "__label__l0 w2 __label__new w3\n"]
CALLS = [
    ("predict", LINES[0], 3, 0.0, "strict"),
    ("predict", LINES[0].encode(), -1, 0.05, "strict"),
    ("predict", LINES[1], 1, 1.1, "strict"),
    ("multilinePredict", LINES, 2, 0.0, "strict"),
    ("getVocab", "strict"),
    ("getLabels", "strict"),
    ("getWordId", "café"),
    ("getWordId", "café".encode()),
    ("getWordId", b"\xff"),
    ("getLabelId", b"__label__l1"),
    ("getSubwordId", b"<ca"),
    ("getSubwords", "café", "strict"),
    ("getSubwords", b"unseen", "strict"),
    ("getLine", LINES[1], "strict"),
    ("getLine", "w1 w2", "strict"),
    ("getLine", "w1\nw2\n", "strict"),
    ("multilineGetLine", LINES, "strict"),
    ("tokenize", "a  b\nc"),
    ("tokenize", b"a b\n"),
    ("isQuant",),
    ("getNN", b"w1", 3, "strict"),
    ("getAnalogies", "w1", b"w2", "w3", 3, "strict"),
]


@pytest.fixture(scope="module")
def both(six, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("pybind") / "model.bin")
    settings = {"dim": 8, "lr": 0.5, "minn": 2, "maxn": 3, "wordNgrams": 2, "bucket": 500}
    fasttext.train_supervised(six, thread=1, **settings).save_model(path)
    return fasttext.load_model(path), peers.package().load_model(path)


def assert_same(ours, theirs):
    """The same types, however deeply nested, and the same values."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert_same(sorted(ours.items()), sorted(theirs.items()))
    elif isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, float | np.ndarray):
        assert np.result_type(ours) == np.result_type(theirs)
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    else:
        assert ours == theirs


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_calls(call, both):
    name, *arguments = call
    assert_same(*(getattr(model.f, name)(*arguments) for model in both))


def test_scores_matrices_and_vectors(both, six):
    for name in ("test", "testLabel"):
        assert_same(*(getattr(model.f, name)(six, 2, 0.0) for model in both))
    for name in ("getInputMatrix", "getOutputMatrix"):
        assert_same(*(np.array(getattr(model.f, name)()) for model in both))
    for name, of in [
        ("getWordVector", "é"),
        ("getSentenceVector", LINES[0]),
        ("getInputVector", 3),
    ]:
        vectors = [peers.package().FastText.fasttext.Vector(8) for _ in both]
        for model, vector in zip(both, vectors, strict=True):
            getattr(model.f, name)(vector, of)
        assert_same(*map(np.array, vectors))
    assert_same(*(model.get_word_vector("café".encode()) for model in both))


def test_the_arguments_and_their_enums(both):
    ours, theirs = (model.f.getArgs() for model in both)
    assert {name for name in dir(theirs) if name[0] != "_"} - set(dir(ours)) == {"setManual"}
    for name in ("dim", "ws", "epoch", "minCount", "wordNgrams", "bucket", "maxn", "t", "label"):
        assert_same(getattr(ours, name), getattr(theirs, name))
    assert (ours.lr, ours.thread) == (0.5, None)
    assert ours.loss == loss_name.softmax == both[0].loss and ours.model != model_name.cbow
    assert loss_name.softmax != model_name.supervised
    for enum in (loss_name, model_name):
        reference = getattr(peers.package().FastText, enum.__name__).__members__.values()
        described = [
            {(str(m), repr(m), m.name, int(m)) for m in each} for each in (enum, reference)
        ]
        assert described[0] == described[1]


def test_every_method_is_there_but_the_meter(both):
    names = [name for name in dir(both[1].f) if name[0] != "_"]
    assert [name for name in names if not hasattr(both[0].f, name)] == ["getMeter"]


def test_saving_quantizing_and_loading(both, two, tmp_path):
    both[0].f.saveModel(path := str(tmp_path / "saved.bin"))
    model = fasttext.train_supervised(two, dim=4)
    assert len(model.labels) == 2
    model.f.loadModel(path)
    assert model.labels == both[0].labels
    model.f.quantize("", False, 0, False, 1, 0.1, 1, 0, 2, False)
    assert model.f.isQuant()


def test_no_thread_count_and_a_negative_seed_train(two):
    model = fasttext.train_supervised(two, thread=0, seed=-1, epoch=20, lr=1)
    assert model.predict("good")[0] == ("__label__pos",)


@pytest.mark.parametrize("value", ["false", "", 2, None])
def test_a_switch_takes_only_true_or_false(value, two):
    with pytest.raises(InputError, match="normalize must be true or false"):
        fasttext.train_supervised(two, normalize=value)
    assert fasttext.train_supervised(two, normalize=np.True_, epoch=0).normalize is True


@pytest.mark.parametrize(("answer", "stops"), [(np.False_, True), (np.True_, False), (0, False)])
def test_a_callback_stops_the_run_with_numpys_false(answer, stops, tmp_path):
    data = write(tmp_path / "data.txt", ["__label__a x", "__label__b y"])
    model = fasttext.train_supervised(data, epoch=50, callback=lambda progress: answer)
    assert (model.outcome.epochs < 50) == stops
