"""No signal, full disk or change of format loses a model, or passes an old one off as new."""

import errno
import os
import shutil
import signal
import sys
from types import SimpleNamespace

import pytest

import fasttext_engine as fasttext
from fasttext_engine.fasttext.formats import files
from fasttext_engine.runs.monitor import Monitor
from fasttext_explorer.cli.signals import ENDINGS

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
SMALL = ("-dim", 16, "-bucket", 2000, "-thread", 1)
ENDLESS = ("-epoch", 100_000)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    # Whatever started the tests may have had these ignored, and a missed one must not kill them.
    previous = {each: signal.signal(each, lambda *_: pytest.fail("unhandled")) for each in ENDINGS}
    yield tmp_path
    for each, handler in previous.items():
        signal.signal(each, handler)


@pytest.fixture
def interrupted(command, monkeypatch, capsysbinary):
    """Run a command, and send a signal at the third report of some stage."""

    def run(number, stage, *words, at=3):
        report, seen = Monitor.report, []

        def report_and_signal(monitor, progress):
            report(monitor, progress)
            seen.append(progress.stage)
            if progress.stage == stage and seen.count(stage) == at:
                signal.raise_signal(number)

        with monkeypatch.context() as patch:
            patch.setattr(Monitor, "report", report_and_signal)
            try:
                return command(*words)
            except SystemExit as ending:
                return SimpleNamespace(
                    status=ending.code, err=capsysbinary.readouterr().err.decode()
                )

    return run


@pytest.mark.parametrize("number", ENDINGS)
def test_a_signal_keeps_what_was_learned_beside_the_earlier_model(
    command, interrupted, six, folder, number
):
    command("train", six, "-output", "m", *SMALL)
    earlier = (folder / "m.bin").read_bytes()
    for name in ("m-six-interrupted.bin", "m-six-interrupted-2.bin"):
        ended = interrupted(number, "training", "train", six, "-output", "m", *SMALL, *ENDLESS)
        assert ended.status == 128 + number and f"kept as {name}" in ended.err
        assert fasttext.load_model(name).test(six)[1] > 0.8
    assert (folder / "m.bin").read_bytes() == earlier
    assert command("train", six, "-output", "m", "--resume", name).status == 0


@pytest.mark.parametrize(
    ("stage", "words", "kept"),
    [
        ("training", ["supervised", "--normalize", *ENDLESS], "m-six-interrupted.ftx"),
        ("training", ["skipgram", *ENDLESS], "m-six-interrupted.bin"),
        ("tuning", ["supervised", "-autotune-validation", "six.txt"], "m-six-interrupted.bin"),
    ],
)
def test_each_kind_of_run_is_kept(interrupted, six, stage, words, kept):
    shutil.copy(six, "six.txt")
    ended = interrupted(signal.SIGTERM, stage, *words, "-input", six, "-output", "m", *SMALL)
    assert ended.status == 143 and sorted(os.listdir()) == [kept, "six.txt"]
    assert "w1" in fasttext.load_model(kept)


def test_a_signal_before_any_learning_leaves_nothing(interrupted, six):
    ended = interrupted(signal.SIGTERM, "preparing", "train", six, "-output", "m", at=1)
    assert ended.status == 143 and not os.listdir()


@pytest.mark.parametrize("number", ENDINGS)
def test_a_signal_leaves_a_checkpoint_of_seq2seq(interrupted, folder, number):
    (folder / "pairs.tsv").write_text("".join(f"a{n} b\tb a{n}\n" for n in range(12)))
    ended = interrupted(number, "training", "seq2seq", "pairs.tsv", "-output", "m")
    assert ended.status == 128 + number and "--resume m.checkpoint.ftx" in ended.err
    assert fasttext.seq2seq.load("m.checkpoint.ftx").unfinished and not os.path.exists("m.ftx")


@pytest.fixture
def free_bytes(monkeypatch):
    def leave(free):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=1, free=free))

    return leave


@pytest.mark.parametrize(("name", "words"), [("train", 2), ("supervised", 2), ("supervised", 1)])
def test_a_model_too_large_for_the_disk_is_not_trained(command, six, free_bytes, name, words):
    free_bytes(4000)
    ended = command(name, six, "-output", "m", "-wordNgrams", words, *SMALL, *ENDLESS)
    assert ended.status == 1 and "m.bin: It would take" in ended.err and not os.listdir()


def test_python_does_not_begin_a_file_that_cannot_fit(six, free_bytes):
    model = fasttext.train_supervised(six, wordNgrams=2, lr=1)
    free_bytes(10**8)
    with pytest.raises(OSError, match=r"would take 800\.0 MB, and the disk has 100\.0 MB free"):
        model.save_model("m.bin")
    assert not os.listdir()


def test_a_failed_save_keeps_the_model_elsewhere(command, six, folder, monkeypatch):
    def fill_the_disk(file, model):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(files, "write_bin", fill_the_disk)
    ended = command("train", six, "-output", "m", *SMALL)
    (kept,) = (folder / "fasttext-explore-unsaved").iterdir()
    assert ended.status == 1 and f"left on device. The model is kept as {kept}" in ended.err
    assert fasttext.load_model(kept).test(six)[1] > 0.8


def test_an_older_model_in_another_format_is_set_aside(command, six, folder):
    start = "supervised", "-input", six, *SMALL, "-output"
    command(*start, "st")
    earlier = (folder / "st.bin").read_bytes()
    command("quantize", "st.bin")
    assert "The new model is st.ftx" in command(*start, "st", "--normalize").err
    assert (folder / "st.bin.outdated").read_bytes() == earlier and not os.path.exists("st.bin")
    assert "Did you mean st.ftx?" in command("test", "st", six).err
    command(*start, "st")
    assert not os.path.exists("st.ftx")
    command(*start, "st.ftx", "--normalize")  # a suffix that is typed says which file is meant
    assert os.path.exists("st.bin")
