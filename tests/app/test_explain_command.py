import json
import subprocess
import sys

import pytest

from fasttext_explorer.cli.main import main
from inspected import AWKWARD, SAMPLE, sample_model, saved

TEXT = "my parcel has not arrived and I want a refund"


@pytest.fixture
def model(tmp_path):
    return str(saved(sample_model(), tmp_path))


def test_json_has_the_fixed_keys_and_they_add_up(model, capsys):
    flags = ["--label", "spam", "--versus", "__label__refund", "--data", str(SAMPLE), "--json"]
    assert main(["explain", model, TEXT, *flags]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["label"], found["versus"]) == ("__label__spam", "__label__refund")
    assert 0 < found["probability"] < 0.5 and found["margin"] < 0
    assert {"text", "kind", "row", "contribution"} <= found["features"][0].keys()
    assert [word["text"] for word in found["words"]] == [*TEXT.split(), "</s>"]
    for key in ("features", "words"):
        total = sum(each["contribution"] for each in found[key])
        assert found["baseline"] + total == pytest.approx(found["margin"], abs=1e-4)
    holding = sum("parcel" in line.split() for line in SAMPLE.read_text("utf-8").splitlines())
    assert found["words"][1]["data"]["lines"] == holding and len(found["similar"]) == 5


def test_text_stays_text_in_the_printout_and_the_page(model, tmp_path, capsys):
    page = tmp_path / "page.html"
    assert main(["explain", model, f"{AWKWARD} parcel", "--html", str(page)]) == 0
    printed, html = capsys.readouterr().out, page.read_text("utf-8")
    assert "[/b]" in printed and "\\x1b[2J" in printed and "\x1b" not in printed + html
    assert "&lt;script&gt;" in html and "<script>" not in html


def test_a_mistyped_label_gets_the_nearest(model, capsys):
    assert main(["explain", model, TEXT, "--label", "refnud"]) == 1
    assert "Did you mean refund?" in capsys.readouterr().err


def test_it_reads_standard_input_and_does_not_import_textual(model):
    script = (
        "import sys; from fasttext_explorer.cli.main import main;"
        "main(sys.argv[1:]); assert 'textual' not in sys.modules"
    )
    command = [sys.executable, "-c", script, "explain", model, "-", "--json"]
    done = subprocess.run(command, input=b"two words\n", capture_output=True, check=True)
    assert [word["text"] for word in json.loads(done.stdout)["words"]] == ["two", "words", "</s>"]
