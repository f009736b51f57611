"""Batches of random lines get the features that fastText gives each line."""

import random

import numpy as np
import pytest

import fasttext_engine as fasttext
import peers
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.text.tokens import has_eos

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
PIECES = [b"a", b"b", b"the", "é".encode(), "語".encode(), "😀".encode(), b"\x80", b"\xff", b"\x01"]
GAPS = [b" "] * 12 + [b"  ", b"\t", b"\0", b" \r ", b" __label__1 ", b" __label__new "]


def random_lines(seed, count):
    """Words of up to 60 bytes, not all UTF-8, in lines that range from blank to several batches."""
    rng = random.Random(seed)

    def word():
        return b"".join(rng.choices(PIECES, k=rng.choice([1, 1, 2, 3, 5, 15]))) + rng.choice(GAPS)

    sizes = rng.choices([0, 1, 5, 30, 1200], [2, 5, 20, 10, 1], k=count)
    return [b"".join(word() for _ in range(size))[: rng.choice([None, -1])] for size in sizes]


@pytest.mark.parametrize("cutoff", [0, 400])
@pytest.mark.parametrize(
    "minn, maxn, bucket",
    [(0, 0, 501), (0, 1, 1), (1, 8, 997), (2, 4, 512), (3, 6, 70_001), (8, 8, 600), (4, 9, 600)],
)
def test_hidden_vectors_are_fasttexts(tmp_path, minn, maxn, bucket, cutoff):
    lines = [b"__label__%d %b\n" % (n % 3, line) for n, line in enumerate(random_lines(0, 200))]
    (tmp_path / "t.txt").write_bytes(b"".join(lines))
    settings = {"minn": minn, "maxn": maxn, "bucket": bucket, "wordNgrams": 3, "dim": 4, "epoch": 0}
    model = fasttext.train_supervised(tmp_path / "t.txt", **settings)
    rng = np.random.default_rng(0)
    model.set_matrices(rng.normal(size=model.get_input_matrix().shape), np.ones((4, 4)))
    if cutoff:
        model.quantize(cutoff=cutoff)
    model.save_model(tmp_path / "m")
    theirs = peers.package().load_model(str(tmp_path / "m"))
    vector, expected = peers.package().FastText.fasttext.Vector(4), []
    lines = [line + b"\n" for line in random_lines(1, 300)]
    for line in lines:
        theirs.f.getSentenceVector(vector, line)
        expected.append(np.array(vector))
    found = Predictor(fasttext.load_model(tmp_path / "m").core).embed([b"".join(lines)])
    np.testing.assert_allclose(found[:, :4], expected, rtol=1e-3, atol=2e-5)


def test_a_literal_eos_is_found_anywhere():
    rng = random.Random(0)
    for size in range(300):
        text = b"".join(rng.choices([b"<", b"/s", b">", b"x" * 9], k=size // 3))
        assert has_eos(text) == (b"</s>" in text)
