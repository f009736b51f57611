import json
import math
import subprocess
import sys

import pytest

from fasttext_explorer.cli.main import main
from inspected import AWKWARD, SAMPLE, awkward_file, sample_model, saved

TEXT = "my parcel still hasn't arrived"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return saved(sample_model(loss="hs"), tmp_path_factory.mktemp("commands"))


@pytest.fixture
def run(capsys):
    def run(*argv, status=0):
        assert main([str(word) for word in argv]) == status
        printed = capsys.readouterr()
        return (
            printed.err if status else json.loads(printed.out) if "--json" in argv else printed.out
        )

    return run


def test_subwords(run, model):
    found = run("subwords", model, "parcel", "--json")
    assert found["word"] == "parcel" and "training data" in found["load"]["missing"]
    assert [part["text"] for part in found["subwords"][:3]] == ["parcel", "<p", "<pa"]
    named = run("subwords", model, "parcel", "--data", SAMPLE, "--json")
    kinds = {other["kind"] for part in named["subwords"] for other in part["others"]}
    assert kinds == {"subword", "word n-gram"}
    assert f"{found['subwords'][1]['row']:,}" in run("subwords", model, "parcel")


def test_huffman(run, model):
    found = run("huffman", model, "--text", TEXT, "--label", "refund", "--json")
    assert "".join(str(step["bit"]) for step in found["path"]) == found["codes"]["__label__refund"]
    assert math.prod(s["probability"] for s in found["path"]) == pytest.approx(found["probability"])
    assert run("huffman", model, "--json")["path"] == []
    assert "Path to delivery" in run("huffman", model, "--text", TEXT)
    assert all(code in run("huffman", model) for code in found["codes"].values())


def test_evaluate_agrees_with_test_and_names_training_lines(run, model, tmp_path):
    found = run("evaluate", model, SAMPLE, "-k", 2, "--threshold", 0.1, "--json")
    totals = f"P@2\t{found['precision']:.3g}\nR@2\t{found['recall']:.3g}"
    assert totals in run("test", model, SAMPLE, 2, 0.1)
    assert found["on_training_lines"] and len(found["errors"]) == found["wrong"]
    assert "training lines" in run("evaluate", model, SAMPLE)
    (new := tmp_path / "new.txt").write_text(f"__label__spam {TEXT}\n")
    printed = run("evaluate", model, new)
    assert "training" not in printed and TEXT in printed


def test_audit(run, tmp_path):
    rows = "hi there,New York\nhi there,Rome\nbye,new york\n"
    (train := tmp_path / "a.csv").write_text(f"text,label\n{rows}")
    (test := tmp_path / "b.csv").write_text("text,label\nhi there,Paris\n")
    found = run("audit", train, test, "--json")
    assert (found["conflicting_texts"], found["overlap"]["lines"]) == (1, 1)
    assert "New York ×1 · new york ×1" in run("audit", train, "--test", test)


def test_json_gives_labels_as_the_model_stores_them(run, tmp_path):
    rows = [f"big apple {n},New York\nseine river {n},Paris\n" for n in range(30)]
    rows.append("big apple 0,Paris\nbig apple pie,new york\n")
    (data := tmp_path / "a.csv").write_text("".join(["text,label\n", *rows]))
    (other := tmp_path / "b.csv").write_text("text,label\nbig apple 1,Rome\n")
    run("train", data, "-output", model := tmp_path / "m.bin", "-dim", 8)
    for argv in (
        ["evaluate", model, data],
        ["audit", data, other],
        ["subwords", model, "apple"],
        ["explain", model, "big apple", "--data", data],
        ["huffman", model, "--text", "big apple"],
    ):
        printed = json.dumps(run(*argv, "--json"), ensure_ascii=False)
        assert '"__label__New␣York"' in printed
        assert not any(f'"{name}"' in printed for name in ("New York", "new york", "Paris", "Rome"))


def test_no_output_replaces_an_input(run, model, tmp_path):
    (data := tmp_path / "a.txt").write_text(f"__label__spam {TEXT}\n")
    (pairs := tmp_path / "pairs.ftx").write_text("a\tb\n")
    (link := tmp_path / "link.html").symlink_to(model)
    before = [path.read_bytes() for path in (data, pairs, link)]
    for argv in (
        ["evaluate", model, data, "--html", data],
        ["evaluate", model, data, "--html", link],
        ["explain", model, TEXT, "--html", model],
        ["explain", model, TEXT, "--data", data, "--html", data],
        ["beam", model, TEXT, "--html", model],
        ["seq2seq", pairs, "-output", pairs],
    ):
        assert "would overwrite that input" in run(*argv, status=1)
    assert [path.read_bytes() for path in (data, pairs, link)] == before


def test_awkward_text_stays_text(run, tmp_path):
    data, page = awkward_file(tmp_path), tmp_path / "page.html"
    run("train", data, "-output", model := tmp_path / "m.bin", "-dim", 8, "-epoch", 2)
    for argv in (
        ["evaluate", model, data, "--html", page],
        ["audit", data],
        ["huffman", model, "--text", AWKWARD],
        ["subwords", model, AWKWARD, "--data", data],
    ):
        printed = run(*argv)
        assert "[/b]" in printed and "\\x1b" in printed and "\x1b" not in printed
    assert "&lt;script&gt;" in page.read_text("utf-8")


@pytest.mark.parametrize(
    "argv, cause",
    [
        (["huffman", "--label", "refnd"], "Did you mean refund?"),
        (["subwords", " "], "blank"),
        (["evaluate", SAMPLE, "-k", 0], "k must be"),
        (["evaluate", SAMPLE, "--threshold", "nan"], "from 0 to 1"),
        (["evaluate", "missing.txt"], "missing.txt"),
        (["audit"], "model"),
    ],
)
def test_a_mistake_gets_one_line(run, model, argv, cause):
    [line] = run(argv[0], model, *argv[1:], status=1).splitlines()
    assert cause in line


def test_commands_do_not_load_the_app():
    names = "audit", "evaluation", "huffman", "subwords"
    imports = "; ".join(f"import fasttext_explorer.printouts.{name}" for name in names)
    check = f"{imports}; import sys; assert 'textual' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
