import os
import subprocess
import sys
import tracemalloc

import pytest

import fasttext_engine as fasttext
from fasttext_engine.text.readers import streams
from fasttext_explorer.cli.main import MODULES, main
from made_data import TWO, labelled_lines, write
from stored import STORED

OLD_MODEL = (STORED / "v12-classifier.bin").read_bytes()
PROGRAM = [sys.executable, "-m", "fasttext_explorer"]


@pytest.fixture(scope="module")
def model(two, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.bin"
    fasttext.train(two).save_model(path)
    return path


@pytest.mark.filterwarnings("ignore:The label")
def test_predict_chooses_among_the_given_labels(tmp_path, command):
    lines = ["__label__a x", "__label__a,b y", "__label__b z", "__label__c w"] * 20
    path = tmp_path / "m.bin"
    fasttext.train_supervised(write(tmp_path / "t.txt", lines), epoch=30).save_model(path)
    everything = command("predict-prob", path, "-", -1, stdin=b"x\n").out.split()
    probabilities = dict(zip(everything[::2], everything[1::2], strict=True))
    found = command("predict-prob", path, "-", -1, "--labels", "c,a,b", stdin=b"x\n").out.split()
    expected = {label: probabilities[label] for label in (b"__label__c", b"__label__a,b")}
    assert dict(zip(found[::2], found[1::2], strict=True)) == expected
    command("predict", path, "-", "--labels", "c", "-output", tmp_path / "o.csv", stdin=b"x\n")
    assert (tmp_path / "o.csv").read_text().splitlines()[1].startswith("x,c,")
    assert "no label d" in command("predict", path, "-", "--labels", "c,d").err


def test_train_says_what_it_chose_and_how_it_did(six, tmp_path, command):
    result = command("train", six, "-output", tmp_path / "m.bin", "--word-ngrams=1", "-maxn", 0)
    assert "words: as you asked" in result.err and "softmax head: " in result.err
    assert b"cross-validated lines: precision at 1 is " in result.out
    assert [path.name for path in tmp_path.iterdir()] == ["m.bin"]
    assert fasttext.load_model(tmp_path / "m.bin").wordNgrams == 1


def test_train_gives_no_f1_where_one_answer_cannot_recall_the_labels(six, tmp_path, command):
    several = write(tmp_path / "several.txt", labelled_lines(several=True))
    printed = [command("train", data, "-o", tmp_path / "m").out for data in (six, several)]
    assert [b"macro F1" in each for each in printed] == [True, False]


def test_a_second_file_is_for_validation(six, tmp_path, command):
    valid = write(tmp_path / "valid.txt", "__label__l0 w4\n")
    assert (
        f"On 1 line of {valid}: ".encode()
        in command("train", six, valid, "-output", tmp_path / "m").out
    )


@pytest.mark.parametrize("flags", [["--normalize"], ["--pooling", "weighted"]])
def test_a_model_that_fasttext_would_misread_is_a_ftx(two, tmp_path, command, flags):
    command("train", two, "-output", tmp_path / "m", *flags)
    command("quantize", "-output", tmp_path / "m.ftx")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m-quantized.ftx", "m.ftx"]
    for path in tmp_path.iterdir():
        assert (
            command("predict", path, "-", stdin=b"good\nawful\n").out
            == b"__label__pos\n__label__neg\n"
        )


def test_supervised_points_to_train_only_when_far_from_trained(six, tmp_path, command):
    words = "supervised", "-input", six, "-output", tmp_path / "m"
    assert "`fasttext-explore train`" in command(*words).err
    assert "far from trained" not in command(*words, "-lr", 1, "-epoch", 25).err


def test_autotune_writes_a_ftz_when_given_a_size(six, tmp_path, command):
    tuning = "-autotune-validation", six, "-autotune-duration", 0.5, "-autotune-modelsize", "100K"
    result = command(
        "supervised",
        "-input",
        six,
        "-output",
        tmp_path / "m",
        *tuning,
        "-autotune-metric",
        "recallAtPrecision:30",
    )
    assert "Best score" in result.err and (tmp_path / "m.ftz").stat().st_size <= 100_000


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (None, [], "No such file"),
        ("", [], "is empty"),
        ("\n \n", [], "is empty"),
        ("just some text\n", [], "has no labels"),
        ("__label__a\n__label__b\n", [], "no text"),
        (TWO, ["-lr", "1e9", "-optimizer", "sgd"], "diverged"),
        (TWO, ["-threads", "2"], "did you mean --thread?"),
        (TWO, ["-dim", "0"], "dim must be"),
        (TWO, ["-dim", "ten"], "invalid int"),
        (TWO, ["-lr", "nan"], "lr must be"),
        (TWO, ["-loss", "hinge"], "one of softmax, hs, ns, ova"),
        (TWO, ["-minn", "5", "-maxn", "2"], "larger than maxn"),
        (TWO, ["-minCountLabel", "99"], "No label occurs"),
    ],
)
@pytest.mark.parametrize("name", ["train", "supervised"])
def test_a_mistake_gives_one_line_and_spares_the_old_model(
    tmp_path, command, name, content, flags, cause
):
    data = tmp_path / "data.txt"
    if content is not None:
        write(data, content)
    (tmp_path / "m.bin").write_bytes(OLD_MODEL)
    result = command(name, "-input", data, "-output", tmp_path / "m", *flags)
    assert result.status == 1 and result.out == b""
    assert result.err.startswith("error: ") and cause in result.err and result.err.count("\n") == 1
    assert (tmp_path / "m.bin").read_bytes() == OLD_MODEL


def test_an_output_that_cannot_be_written_or_is_an_input_is_refused(two, tmp_path, command):
    assert "Cannot save here" in command("train", two, "-output", tmp_path / "no" / "m").err
    vectors = write(tmp_path / "m.vec", "1 2\ngood 1 2\n")
    result = command(
        "supervised", two, "-output", tmp_path / "m", "-dim", 2, "-pretrainedVectors", vectors
    )
    assert "would overwrite" in result.err and (tmp_path / "m.vec").read_text() == "1 2\ngood 1 2\n"


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("train DATA -o m", "m.bin"),
        ("train DATA -o m --normalize", "m.ftx"),
        ("supervised -input DATA -output m", "m.vec"),
        ("supervised -input DATA -output m -saveOutput", "m.output"),
        ("quantize -output old", "old.ftz"),
        ("explain old.bin good --html why.html", "why.html"),
        ("evaluate old.bin DATA --html why.html", "why.html"),
    ],
)
def test_an_output_replaces_only_a_file_of_its_kind(
    two, model, tmp_path, monkeypatch, command, words, name
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.bin").write_bytes(model.read_bytes())
    words = [two if word == "DATA" else word for word in words.split()]
    write(tmp_path / name, mine := "<!DOCTYPE html>\n<p>mine</p>\n")
    assert f"{name} exists and is not a" in command(*words).err
    assert (tmp_path / name).read_text() == mine and set(os.listdir()) == {"old.bin", name}
    write(tmp_path / name, "")  # as a failed run of fastText leaves
    assert [command(*words).status, command(*words).status] == [0, 0]


def test_likely_slips_get_a_hint(two, model, tmp_path, command):
    assert f"Did you mean {model}?" in command("predict", model.with_suffix(""), two).err
    assert "To label one text" in command("predict", model, "a good film").err
    assert "not a folder" in command("train", two, "-output", f"{tmp_path}/").err


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
def test_printing_to_a_full_disk_gives_one_line(two, model):
    with open("/dev/full", "w") as full:
        result = subprocess.run([*PROGRAM, "test", model, two], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (1, b"error: No space left on device.\n")


def test_a_report_prints_where_the_locale_lacks_its_signs(model):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    printed = subprocess.check_output([*PROGRAM, "explain", model, "good café"], env=environment)
    assert b"why pos?" in printed


def test_predict_takes_no_more_memory_for_more_lines(model, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1 << 14)
    monkeypatch.setattr(streams, "HEAD_BYTES", 1 << 14)
    peaks = []
    with open(os.devnull, "w") as nowhere:
        monkeypatch.setattr(sys, "stdout", nowhere)
        for lines in (1, 10_000, 200_000):
            path = write(tmp_path / "in.txt", "good great film\n" * lines)
            tracemalloc.start()
            assert main(["predict-prob", str(model), path, "2"]) == 0
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[2] < peaks[1] + os.path.getsize(path) / 10


def test_the_wrong_kind_of_model_is_named(two, model, tmp_path, command):
    (tmp_path / "cut.bin").write_bytes(model.read_bytes().partition(b"FTXFACTS")[0][:-9])
    fasttext.train_unsupervised(two, bucket=9).save_model(tmp_path / "v.bin")
    causes = {
        two: "not a fastText model",
        tmp_path / "cut.bin": "truncated",
        tmp_path / "v.bin": "word vectors",
    }
    for path, cause in causes.items():
        result = command("predict", path, two)
        assert result.status == 1 and cause in result.err and result.err.count("\n") == 1


def test_predict_answers_a_pipe_line_by_line_and_ends_quietly(model):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*PROGRAM, "predict", model, "-"], bufsize=0, **pipes) as process:
        for text, label in ((b"good\n", b"__label__pos\n"), (b"awful\n", b"__label__neg\n")):
            process.stdin.write(text)
            assert process.stdout.readline() == label
        process.stdout.close()
        process.stdin.write(b"good\n")
        process.stdin.close()
        assert process.stderr.read() == b"" and process.wait() == 0


def test_help_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from fasttext_explorer.cli.main import main
for words in [[], *([name] for name in {list(MODULES)})]:
    with contextlib.suppress(SystemExit):
        main([*words, "--help"])
    assert not {{"numpy", "numba", "textual"}} & set(sys.modules), words
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("usage: fasttext-explore") == len(MODULES) + 1
