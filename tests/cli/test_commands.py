import subprocess
import sys

import pytest

import fasttext_engine as fasttext
from fasttext_explorer.cli.main import MODULES
from made_data import TWO, write

PROGRAM = [sys.executable, "-m", "fasttext_explorer"]


@pytest.fixture(scope="module")
def model(two, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.bin"
    fasttext.train(two).save_model(path)
    return path


def test_train_says_what_it_chose_and_how_it_did(six, tmp_path, command):
    result = command("train", six, "-output", tmp_path / "m.bin", "--word-ngrams=1", "-maxn", 0)
    assert "words: as you asked" in result.err and "softmax head: " in result.err
    assert b"held-out lines: precision at 1 " in result.out
    assert [path.name for path in tmp_path.iterdir()] == ["m.bin"]
    assert fasttext.load_model(tmp_path / "m.bin").wordNgrams == 1


def test_a_second_file_is_for_validation(six, tmp_path, command):
    valid = write(tmp_path / "valid.txt", "__label__l0 w4\n")
    assert f"On {valid}: ".encode() in command("train", six, valid, "-output", tmp_path / "m").out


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
    (tmp_path / "m.bin").write_bytes(b"precious")
    result = command(name, "-input", data, "-output", tmp_path / "m", *flags)
    assert result.status == 1 and result.out == b""
    assert result.err.startswith("error: ") and cause in result.err and result.err.count("\n") == 1
    assert (tmp_path / "m.bin").read_bytes() == b"precious"


def test_an_output_that_cannot_be_written_or_is_an_input_is_refused(two, tmp_path, command):
    assert "Cannot save here" in command("train", two, "-output", tmp_path / "no" / "m").err
    vectors = write(tmp_path / "m.vec", "1 2\ngood 1 2\n")
    result = command(
        "supervised", two, "-output", tmp_path / "m", "-dim", 2, "-pretrainedVectors", vectors
    )
    assert "would overwrite" in result.err and (tmp_path / "m.vec").read_text() == "1 2\ngood 1 2\n"


def test_the_wrong_kind_of_model_is_named(two, model, tmp_path, command):
    (tmp_path / "cut.bin").write_bytes(model.read_bytes()[:-9])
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
