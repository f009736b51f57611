"""Arrays that move to disk change nothing but where the memory is."""

import mmap
import tempfile

import numpy as np
import pytest

import fasttext_engine as fasttext
from fasttext_engine.fasttext.formats.files import to_bytes
from fasttext_engine.fasttext.training import initial, likely_spellings
from fasttext_engine.storage import large_arrays
from fasttext_engine.text import normalizing
from fasttext_engine.text.reading import read_corpus
from made_data import labelled_lines, write


@pytest.mark.parametrize("limit", [0, 1000, 10**9])
def test_pieces_come_back_in_order(monkeypatch, limit):
    monkeypatch.setattr(large_arrays, "MOST_IN_MEMORY", limit)
    rng, array = np.random.default_rng(0), large_arrays.GrowingArray(np.int32)
    pieces = [rng.integers(-9, 9, size) for size in (0, *rng.integers(0, 50, 40))]
    for piece in pieces:
        array.extend(piece)
    values = array.finish()
    np.testing.assert_array_equal(values, np.concatenate(pieces))
    assert len(array) == len(values) and values.flags.writeable
    assert isinstance(values.base.obj, mmap.mmap) == (values.nbytes > limit)


@pytest.mark.parametrize("normalize", [False, True])
def test_training_from_disk_gives_the_same_model(six, monkeypatch, tmp_path, normalize):
    in_memory = fasttext.train(six, thread=1, normalize=normalize)
    monkeypatch.setattr(large_arrays, "MOST_IN_MEMORY", 100)
    monkeypatch.setattr(normalizing, "TYPES_AT_ONCE", 7)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert isinstance(read_corpus(six).tokens.base.obj, mmap.mmap)
    on_disk = fasttext.train(six, thread=1, normalize=normalize)
    assert to_bytes(on_disk.core) == to_bytes(in_memory.core)
    assert list(tmp_path.iterdir()) == []


def test_a_huge_vocabulary_keeps_its_frequent_words(monkeypatch, tmp_path):
    lines = [f"{line} once{n}" for n, line in enumerate(labelled_lines())]
    data = write(tmp_path / "t.txt", lines)
    monkeypatch.setattr(likely_spellings, "MOST_WORDS", 30)
    expected = fasttext.train(data, epoch=1).get_words(include_freq=True)
    monkeypatch.setattr(likely_spellings, "MOST_CANDIDATES", 60)
    monkeypatch.setattr(initial, "MOST_COUNTED_TYPES", 200)
    words, counts = fasttext.train(data, epoch=1).get_words(include_freq=True)
    assert (words, counts.tolist()) == (expected[0], expected[1].tolist())


def test_a_folder_that_cannot_hold_them_is_named(six, monkeypatch, tmp_path, command):
    monkeypatch.setattr(large_arrays, "MOST_IN_MEMORY", 100)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    result = command("train", six, "-output", tmp_path / "m")
    assert result.status == 1 and "gone: Cannot keep" in result.err and "TMPDIR" in result.err
