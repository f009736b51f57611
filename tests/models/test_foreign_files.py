"""Files from other programs open, or the error says what to give instead."""

import bz2
import gzip
import struct
import zipfile

import numpy as np
import pytest

import fasttext_engine as fasttext
import peers
from fasttext_engine import seq2seq
from fasttext_engine.errors import InputError
from made_data import write
from stored import STORED

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
CLASSIFIER = STORED / "v12-classifier.bin"
VECTORS = "parcel 0.5 1.0\ninvoice -1.0 0.25\n"


@pytest.mark.parametrize("off", [{"min_n": 3, "max_n": 2}, {"bucket": 0}])
def test_a_gensim_model_with_no_ngrams_opens(off, tmp_path):
    gensim = pytest.importorskip("gensim.models.fasttext")
    theirs = gensim.FastText([["parcel", "is", "late"]] * 9, vector_size=4, workers=1, **off)
    gensim.save_facebook_model(theirs, path := str(tmp_path / "gensim.bin"))
    model = fasttext.load_model(path)
    np.testing.assert_allclose(model["parcel"], theirs.wv["parcel"], atol=1e-6)
    assert not model["unseen"].any()


def test_a_floret_model_is_named(tmp_path):
    data = CLASSIFIER.read_bytes()
    (path := tmp_path / "m.bin").write_bytes(data[:52] + struct.pack("<2i", 2, 2) + data[52:])
    with pytest.raises(InputError, match="written by floret"):
        fasttext.load_model(path)


@pytest.mark.parametrize("load", [fasttext.load_model, seq2seq.load])
def test_a_file_that_is_no_model_gets_a_remedy(load, tmp_path):
    model, path = CLASSIFIER.read_bytes(), tmp_path / "file"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.bin", model)
    for content, remedy in [
        (path.read_bytes(), "Unpack it"),
        (gzip.compress(model), "Unpack it"),
        (bz2.compress(model), "Unpack it"),
        (f"2 2\n{VECTORS}".encode(), "Give the .bin"),
        (VECTORS.encode(), "Give the .bin"),
    ]:
        path.unlink()
        path.write_bytes(content)
        with pytest.raises(InputError, match=remedy):
            load(path)


def test_pretrained_vectors_need_no_header(two, tmp_path):
    model = fasttext.train(two, pretrained_vectors=write(tmp_path / "glove.txt", VECTORS), maxn=0)
    assert (model["parcel"].tolist(), model["invoice"].tolist()) == ([0.5, 1], [-1, 0.25])


def test_vectors_past_the_headers_count_are_ignored_as_in_fasttext(two, tmp_path):
    vectors = write(tmp_path / "long.vec", f"1 2\n{VECTORS}")
    settings = {"input": two, "dim": 2, "pretrainedVectors": vectors}
    peers.train([path := str(tmp_path / "theirs.bin"), settings, None])
    ours, theirs = fasttext.train_supervised(**settings), fasttext.load_model(path)
    assert set(ours.words) == set(theirs.words) and "parcel" in ours and "invoice" not in ours


def test_other_files_as_pretrained_vectors_get_a_remedy(two):
    for path, remedy in [(CLASSIFIER, "Give its .vec"), (two, "a word and its numbers")]:
        with pytest.raises(InputError, match=remedy):
            fasttext.train(two, pretrained_vectors=path)
