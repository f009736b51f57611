"""A model reports its run's settings after saving, and None for any that its file lacks."""

import json
import pickle
import struct
import zlib

import pytest

import fasttext_engine as fasttext
import peers
from fasttext_engine.fasttext.formats.files import load_model
from stored import STORED

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
RUN = {"lr": 0.7, "optimizer": "adagrad", "dropout": 0.25, "seed": 3, "rivals": 2}
SMALL = {"dim": 4, "epoch": 1, "thread": 1}


def run_of(model):
    return {name: model.known_settings.get(name) for name in RUN}


def trailer(content, version=1):
    text = content if isinstance(content, bytes) else json.dumps(content).encode()
    return b"FTXFACTS" + struct.pack("<3I", version, len(text), zlib.crc32(text)) + text


@pytest.mark.parametrize("suffix", [".bin", ".ftz", ".ftx"])
def test_the_settings_survive_saving_and_pickling(suffix, six, tmp_path):
    model = fasttext.train_supervised(six, **SMALL, **RUN)
    if suffix == ".ftz":
        model.quantize()
    model.save_model(first := tmp_path / f"first{suffix}")
    loaded = fasttext.load_model(first)
    for core in (loaded.core, pickle.loads(pickle.dumps(loaded)).core):
        assert run_of(core) == RUN
        assert not {"thread", "pretrained_vectors"} & core.known_settings.keys()
    loaded.save_model(second := tmp_path / f"second{suffix}")
    assert first.read_bytes() == second.read_bytes()
    if suffix != ".ftx":
        assert peers.package().load_model(str(first)).test(six) == pytest.approx(loaded.test(six))


def test_the_thread_count_does_not_change_the_bytes(two, tmp_path):
    for thread in (1, 7):  # the file is so small that one thread learns it either way
        fasttext.train_supervised(two, dim=4, thread=thread).save_model(tmp_path / f"{thread}.bin")
    assert (tmp_path / "1.bin").read_bytes() == (tmp_path / "7.bin").read_bytes()


def test_a_prefix_that_cannot_be_inferred_is_kept(tmp_path):
    (data := tmp_path / "data.txt").write_text("Lyes good\nLno bad\n")
    fasttext.train_supervised(data, label="L", **SMALL).save_model(tmp_path / "m.bin")
    assert load_model(tmp_path / "m.bin").label_names == ["yes", "no"]


def test_word_vectors_have_no_trailer(six, tmp_path):
    fasttext.train_unsupervised(six, bucket=50, **SMALL).save_model(path := tmp_path / "m.bin")
    assert b"FTXFACTS" not in path.read_bytes()
    assert run_of(load_model(path)) == dict.fromkeys(RUN)


def test_unknown_settings_stay_unknown_in_every_format(tmp_path):
    model = fasttext.load_model(stored := STORED / "v12-classifier.bin")
    for name in ("m.bin", "m.ftx"):
        model.save_model(tmp_path / name)
        assert run_of(load_model(tmp_path / name)) == dict.fromkeys(RUN)
    assert (tmp_path / "m.bin").read_bytes() == stored.read_bytes()
    model.quantize(cutoff=5)
    assert (model.lr, model.optimizer, model.dropout) == (None, None, None)


def test_an_older_ftx_knows_the_settings_that_it_holds():
    known = load_model(STORED / "v1-self-attention.ftx").known_settings
    assert "lr" in known and "rivals" not in known


def test_only_a_sound_trailer_is_read_and_none_stops_the_model_opening(tmp_path):
    whole = (STORED / "v12-classifier.bin").read_bytes()

    def lr_with(ending):
        (path := tmp_path / "m.bin").unlink(missing_ok=True)
        path.write_bytes(whole + ending)
        return load_model(path).known_settings.get("lr")

    content = {"settings": {"lr": 0.5, "later": 1, "label": "a b"}, "later": []}
    sound = trailer(content)
    assert lr_with(sound) == lr_with(sound + b"more") == 0.5
    endings = [sound[:size] for size in range(len(sound))]
    endings += [sound.replace(b"0.5", b"0.6"), trailer(content, version=2), b"other bytes" * 9]
    endings += map(trailer, [b"\xff", b"[" * 100_000, [], 3, {"settings": 3}, {"settings": "lr"}])
    endings += [trailer({"settings": {"lr": value}}) for value in ("x", -1, None, 10**400)]
    endings.append(trailer(content | {"long": "x" * 2**20}))
    assert set(map(lr_with, endings)) == {None}
