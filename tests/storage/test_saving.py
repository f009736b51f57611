"""A save that is killed, runs out of disk or replaces an open file loses nothing."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import pytest

import fasttext_engine as fasttext
from fasttext_engine.storage.atomic import atomic_write, check_writable
from fasttext_engine.storage.ftx import read_ftx
from fasttext_engine.storage.mapped import Cursor
from stored import STORED

resource = pytest.importorskip("resource")

CLASSIFIER = f"fasttext.load_model({str(STORED / 'v12-classifier.bin')!r})"
SAVES = {
    "m.bin": f"{CLASSIFIER}.save_model",
    "m.ftz": f"fasttext.load_model({str(STORED / 'v12-pruned.ftz')!r}).save_model",
    "m.ftx": f"fasttext.load_model({str(STORED / 'v1-self-attention.ftx')!r}).save_model",
    "pairs.ftx": f"fasttext.seq2seq.load({str(STORED / 'v1-seq2seq.ftx')!r}).save",
    "m.vec": f"functools.partial(save_word_vectors, {CLASSIFIER}.core)",
}
# Past a limit on a file's size, a write fails as on a full disk. Or else, if its signal is not
# ignored, the process dies on the spot as with kill -9.
SCRIPT = """
import functools, json, os, resource, signal, sys
import fasttext_engine as fasttext
from fasttext_engine.errors import describe
from fasttext_engine.fasttext.vectors import save_word_vectors

saves = {name: eval(code) for name, code in json.loads(sys.argv[1]).items()}
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for name, save in saves.items():
    save(whole := os.path.join(sys.argv[2], name))
    size = os.path.getsize(whole)
    for limit in (0, size // 2, size - 1):
        if not os.fork():
            signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[3]))
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            try:
                save(name)
            except OSError as error:
                print(describe(error), flush=True)
            os._exit(0)
        if status := os.wait()[1]:
            print(name, os.WTERMSIG(status), flush=True)
"""


@pytest.fixture
def cut_short(tmp_path, tmp_path_factory):
    """Save over an old file of each format three times, and return what was printed."""

    def run(handler):
        for name in SAVES:
            (tmp_path / name).write_text("old")
        words = json.dumps(SAVES), tmp_path_factory.mktemp("whole"), handler
        printed = subprocess.check_output([sys.executable, "-c", SCRIPT, *words], cwd=tmp_path)
        assert [(tmp_path / name).read_text() for name in SAVES] == ["old"] * len(SAVES)
        return printed.decode().splitlines()

    return run


def test_a_full_disk_is_told_and_leaves_only_the_old_file(cut_short, tmp_path):
    assert cut_short("SIG_IGN") == [f"{name}: File too large." for name in SAVES for _ in range(3)]
    assert sorted(os.listdir(tmp_path)) == sorted(SAVES)


def test_what_killed_saves_leave_is_hidden_and_goes_with_the_next_save(cut_short, tmp_path):
    assert cut_short("SIG_DFL") == [
        f"{name} {signal.SIGXFSZ:d}" for name in SAVES for _ in range(3)
    ]
    left = set(os.listdir(tmp_path)) - set(SAVES)
    assert len(left) == len(SAVES) and all(name.startswith(".") for name in left)
    for name in SAVES:
        with atomic_write(tmp_path / name) as file:
            file.write(b"new")
    assert sorted(os.listdir(tmp_path)) == sorted(SAVES)


def test_saves_of_one_name_at_once_spare_each_other(tmp_path):
    path, saved = tmp_path / ("é" * 120), []

    def save(content):
        for _ in range(100):
            with atomic_write(path) as file:
                file.write(content)
            saved.append(path.read_bytes())

    with atomic_write(path) as slow:
        slow.write(b"slow")
        threads = [threading.Thread(target=save, args=(each,)) for each in (b"a" * 9000, b"b")]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert len(saved) == 200 and set(saved) <= {b"a" * 9000, b"b"}
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"slow"


def test_a_save_keeps_a_link_and_the_mode(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o640)
    (tmp_path / "link").symlink_to(real)
    with atomic_write(tmp_path / "link") as file:
        file.write(b"new")
    assert real.read_text() == "new" and real.stat().st_mode & 0o777 == 0o640


def test_a_writable_file_in_a_read_only_folder_is_refused_before_the_work(tmp_path, monkeypatch):
    (tmp_path / "m.bin").touch()
    monkeypatch.setattr(os, "access", lambda path, _: not os.path.isdir(path))  # root may do all
    with pytest.raises(PermissionError, match="folder is read-only"):
        check_writable(tmp_path / "m.bin")
    check_writable(os.devnull)


@pytest.mark.parametrize("name", ["v12-classifier.bin", "v12-pruned.ftz", "v1-self-attention.ftx"])
def test_an_open_model_outlives_saves_over_its_file(tmp_path, name):
    path = shutil.copy(STORED / name, tmp_path)
    model = fasttext.load_model(path)
    before = model.get_sentence_vector("good film").tolist()
    model.save_model(path)
    assert fasttext.load_model(path).get_sentence_vector("good film").tolist() == before
    fasttext.load_model(STORED / "v12-skipgram.bin").save_model(path)
    assert model.get_sentence_vector("good film").tolist() == before


def test_a_ftx_that_is_replaced_as_it_opens_is_read_whole(tmp_path):
    cursor = Cursor.open(path := shutil.copy(STORED / "v1-seq2seq.ftx", tmp_path))
    os.replace(shutil.copy(STORED / "v1-self-attention.ftx", tmp_path), path)
    assert read_ftx(cursor).kind == "seq2seq"


def test_saves_at_once_spare_each_other_where_there_are_no_locks(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    first, second = (tmp_path / f"{'long' * 20}-seed{seed}.bin" for seed in (1, 2))
    with atomic_write(first) as slow:
        slow.write(b"slow")
        with atomic_write(second) as quick:
            quick.write(b"quick")
    assert (first.read_bytes(), second.read_bytes()) == (b"slow", b"quick")
