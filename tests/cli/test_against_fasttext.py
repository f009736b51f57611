"""Each command prints what fastText's does, on models that either of them wrote."""

import gzip
import re

import pytest

import peers
from made_data import labelled_lines, texts_of, write

NUMBER = re.compile(rb"(?<![\w.])-?\d+\.?\d*(?:e[-+]\d+)?(?![\w.])")
TEXTS = "\n".join([*texts_of(labelled_lines(12, seed=4)), "", "unseen wörds", ""]).encode()
SETTINGS = ["-dim", 6, "-bucket", 300, "-minn", 2, "-maxn", 3, "-minCount", 1, "-thread", 1]


def assert_same(ours, theirs, tolerance=2e-5):
    """The same text, spaces included, around numbers that are close."""
    assert NUMBER.sub(b"#", ours) == NUMBER.sub(b"#", theirs)
    expected = pytest.approx(list(map(float, NUMBER.findall(theirs))), abs=tolerance, rel=2e-4)
    assert list(map(float, NUMBER.findall(ours))) == expected


@pytest.fixture(params=["ours", "theirs"])
def run(request, command):
    return command if request.param == "ours" else peers.command


@pytest.fixture
def classifier(run, six, tmp_path):
    learning = ["-epoch", 25, "-lr", 0.5, "-wordNgrams", 2, "-saveOutput"]
    run("supervised", "-input", six, "-output", tmp_path / "m", *SETTINGS, *learning)
    return tmp_path / "m.bin"


def test_commands_on_a_classifier(classifier, six, command):
    for words, stdin in [
        (["test", classifier, six], b""),
        (["test", classifier, six, 3, 0.2], b""),
        (["predict", classifier, "-"], TEXTS),
        (["predict", classifier, "-", 2, 0.9], TEXTS),
        (["predict-prob", classifier, "-", -1], TEXTS),
        (["print-sentence-vectors", classifier], TEXTS),
        *((["dump", classifier, part], b"") for part in ("args", "dict", "input", "output")),
    ]:
        assert_same(command(*words, stdin=stdin).out, peers.command(*words, stdin=stdin))


def test_test_label(classifier, six, command):
    """Version 0.9.2 of the command gets recall wrong, so the figures come from 0.9.3's package."""
    ours, theirs = (
        command("test-label", classifier, six).out,
        peers.command("test-label", classifier, six),
    )
    assert re.sub(rb"\d\.\d{6}|-{8}", b"#", ours) == re.sub(rb"\d\.\d{6}|-{8}", b"#", theirs)
    expected = peers.package().load_model(str(classifier)).test_label(six)
    for line in ours.decode().splitlines()[:-3]:
        words = line.split()
        found = {
            "f1score": float(words[2]),
            "precision": float(words[5]),
            "recall": float(words[8]),
        }
        assert found == pytest.approx(expected[words[9]], abs=1e-6)


def test_vec_and_output_files(classifier):
    lines = classifier.with_suffix(".vec").read_bytes().split(b"\n", 1)
    words = b"\n".join(line.split()[0] for line in lines[1].splitlines())
    assert lines[0] == b"%d 6" % len(words.split())
    assert_same(lines[1], peers.command("print-word-vectors", classifier, stdin=words))
    rows = (
        peers.command("dump", classifier, "output")
        .replace(b"\n", b" \n")
        .replace(b"6 6 \n", b"6 6\n", 1)
    )
    assert_same(
        re.sub(rb"__label__l\d ", b"", classifier.with_suffix(".output").read_bytes()), rows
    )


def test_quantize(classifier, run, six, command):
    run(
        "quantize",
        "-input",
        six,
        "-output",
        classifier.with_suffix(""),
        "-qnorm",
        "-retrain",
        "-cutoff",
        280,
    )
    words = "predict-prob", classifier.with_suffix(".ftz"), "-", 2
    assert_same(command(*words, stdin=TEXTS).out, peers.command(*words, stdin=TEXTS))
    assert "quantized" in command("dump", words[1], "input").err


@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
def test_commands_on_word_vectors(run, mode, tmp_path, command):
    text, model = write(tmp_path / "a.txt", texts_of(labelled_lines())), tmp_path / "v.bin"
    run(mode, "-input", text, "-output", tmp_path / "v", *SETTINGS, "-t", 0.5, "-epoch", 20)
    for words, stdin in [
        (["print-word-vectors", model], "w1 café\nunseen\n".encode()),
        (["print-sentence-vectors", model], TEXTS),
        (["print-ngrams", model, "café"], b""),
        (["nn", model, 2], b"w1\nunseen\n"),
        (["dump", model, "args"], b""),
    ]:
        assert_same(command(*words, stdin=stdin).out, peers.command(*words, stdin=stdin))
    # fastText's own `analogies` never ends when its input does, so its package stands in.
    answers = peers.package().load_model(str(model)).get_analogies("w1", "w2", "w3", 2)
    prompt, lines = "Query triplet (A - B + C)? ", "".join(f"{w} {s:g}\n" for s, w in answers)
    expected = f"Loading model {model}\n{prompt}{lines}{prompt}".encode()
    assert_same(command("analogies", model, 2, stdin=b"w1 w2 w3\n").out, expected)


def test_the_dictionary_and_the_defaults_are_fasttexts(tmp_path, command):
    data = write(tmp_path / "a.txt", [*labelled_lines(50), "", "no label", "__label__once w1"])
    for who, run in (("ours", command), ("theirs", peers.command)):
        run(
            "supervised",
            "-input",
            data,
            "-output",
            tmp_path / who,
            "-minCount",
            3,
            "-minCountLabel",
            2,
        )
    for part in ("args", "dict"):
        ours, theirs = (
            peers.command("dump", tmp_path / f"{who}.bin", part) for who in ("ours", "theirs")
        )
        assert sorted(ours.splitlines()) == sorted(theirs.splitlines())


# Flags from fastText's tutorial, and the precision at 1 that it gives for them.
TUTORIAL = {
    "": 0.16,
    "-lr 1.0 -epoch 25": 0.58,
    "-lr 1.0 -epoch 25 -wordNgrams 2 -bucket 200000 -dim 50 -loss hs": 0.58,
    "-lr 0.5 -epoch 25 -wordNgrams 2 -bucket 200000 -dim 50 -loss one-vs-all": 0.60,
    # fastText itself diverges at this rate.
    "-lr 0.8 -epoch 25 -wordNgrams 2 -bucket 200000 -dim 50 -loss one-vs-all": 0.60,
}


@pytest.mark.parametrize("flags", TUTORIAL)
def test_the_cooking_tutorial(public_data, tmp_path, command, flags):
    for part in ("train", "test"):
        text = gzip.decompress((public_data / "cooking" / f"{part}.txt.gz").read_bytes())
        (tmp_path / part).write_bytes(re.sub(rb"([.!?,'/()])", rb" \1 ", text).lower())
    files = "-input", tmp_path / "train", "-output", tmp_path / "m"
    command("supervised", *files, *flags.split())
    printed = command("test", tmp_path / "m.bin", tmp_path / "test").out.split()
    assert printed[:3] == [b"N", b"3000", b"P@1"] and float(printed[3]) > TUTORIAL[flags] - 0.015
