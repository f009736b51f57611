"""An open model keeps its answers, whatever is done to its file."""

import ctypes
import gc
import os
import pickle
import shutil
import sys
import threading

import numpy as np
import pytest

import fasttext_engine as fasttext
from fasttext_engine.errors import ModelFileError
from fasttext_engine.storage import lease, mapped
from made_data import labelled_lines, texts_of

TEXTS = texts_of(labelled_lines(50, seed=1))
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has leases")


def answers(model):
    return model.predict_batch(TEXTS, 6)[1].tolist(), model.get_word_vector("w1").tolist()


@pytest.fixture(scope="module")
def saved(six, tmp_path_factory):
    """Two models of the same size, in each format."""
    folder = tmp_path_factory.mktemp("open")
    for seed in (1, 2):
        model = fasttext.train_supervised(six, dim=16, wordNgrams=2, bucket=3000, lr=1, seed=seed)
        model.save_model(folder / f"{seed}.bin")
        model.save_model(folder / f"{seed}.ftx")
        model.quantized().save_model(folder / f"{seed}.ftz")
    return folder


@pytest.fixture
def leased(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(mapped, "MAP_BYTES", 1)
    path = shutil.copy(saved / "1.bin", tmp_path)
    model = fasttext.load_model(path)
    assert model.core.lease is not None
    return path, model


CHANGES = {
    "overwritten": lambda path, other: shutil.copyfile(other, path),
    "shortened": lambda path, other: os.truncate(path, 100),
    "deleted": lambda path, other: os.unlink(path),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("suffix", ["bin", "ftz", "ftx"])
@pytest.mark.parametrize("way", ["small", "large", "large, with no lease"])
def test_the_old_answers_outlast_the_file(saved, tmp_path, monkeypatch, way, suffix, change):
    expected = answers(fasttext.load_model(saved / f"1.{suffix}"))
    if way != "small":
        monkeypatch.setattr(mapped, "MAP_BYTES", 1)
    if way == "large, with no lease":
        monkeypatch.setattr(lease, "LOCAL_FILE_SYSTEMS", ())
    path = shutil.copy(saved / f"1.{suffix}", tmp_path)
    model = fasttext.load_model(path)
    CHANGES[change](path, saved / f"2.{suffix}")
    assert answers(model) == expected != answers(fasttext.load_model(saved / f"2.{suffix}"))


@linux
def test_a_writer_that_holds_the_gil_is_let_in(leased):
    path, model = leased
    expected = answers(model)
    assert ctypes.PyDLL(None).truncate(os.fsencode(path), 0) == 0
    assert answers(model) == expected


@linux
def test_answers_stay_the_same_while_the_file_is_overwritten(leased, saved):
    path, model = leased
    expected = answers(model)
    writer = threading.Thread(target=shutil.copyfile, args=(saved / "2.bin", path))
    writer.start()
    while writer.is_alive():
        assert answers(model) == expected


@linux
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_keeps_the_old_answers_too(leased):
    path, model = leased
    expected = model.get_sentence_vector(TEXTS[0])
    if (child := os.fork()) == 0:
        try:
            os.truncate(path, 0)
            os._exit(int((model.get_sentence_vector(TEXTS[0]) != expected).any()))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert (model.get_sentence_vector(TEXTS[0]) == expected).all()


@linux
def test_a_lease_that_ran_out_gives_an_error(leased, tmp_path):
    path, model = leased
    import fcntl

    fcntl.fcntl(model.core.lease._descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)  # as Linux would
    os.truncate(path, 0)
    model.core.lease._wait_while(lease.WATCHING)
    for use in (
        lambda: model.predict("w1"),
        lambda: model.predict(TEXTS),
        lambda: model.explain("w1"),
        lambda: model.get_word_vector("w1"),
        lambda: model.get_nearest_neighbors("w1"),
        lambda: model.get_input_matrix(),
        lambda: model.save_model(tmp_path / "again.bin"),
        lambda: pickle.dumps(model),
    ):
        with pytest.raises(ModelFileError, match="Open the model again"):
            use()


@linux
def test_a_lease_ends_with_its_model(saved, monkeypatch):
    monkeypatch.setattr(mapped, "MAP_BYTES", 1)
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    rows = fasttext.load_model(saved / "1.bin").core.input
    gc.collect()
    assert len(os.listdir("/proc/self/fd")) > before and np.isfinite(rows).all()
    del rows
    gc.collect()
    assert len(os.listdir("/proc/self/fd")) == before


def test_a_file_that_changes_as_it_is_read_is_refused(saved, tmp_path, monkeypatch):
    path = shutil.copy(saved / "1.bin", tmp_path)

    def stamp_and_shorten(descriptor):
        stamp = lease.stamp_of(descriptor)
        os.truncate(path, 100)
        return stamp

    monkeypatch.setattr(mapped, "stamp_of", stamp_and_shorten)
    with pytest.raises(ModelFileError, match="changed while it was being read"):
        fasttext.load_model(path)
