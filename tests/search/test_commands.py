import io
import json
import shlex
import sys

import pytest

from fasttext_engine.search.settings import Settings
from fasttext_engine.search.trace import trace_search
from fasttext_engine.workflows import decoders
from fasttext_explorer.cli.main import main
from fasttext_explorer.exports import command_line
from fasttext_explorer.flags import search_flags
from toy_scorers import GARDEN_PATH, Oracle, RandomScorer, TableScorer


@pytest.fixture
def run(monkeypatch, capsys):
    """Run a command on the garden-path model, or on another scorer."""

    def run(*argv, scorer=None, status=0):
        monkeypatch.setattr(decoders, "open_scorer", lambda _: scorer or TableScorer(GARDEN_PATH))
        assert main([argv[0], "model.ftx", *map(str, argv[1:])]) == status
        return capsys.readouterr()

    return run


class ClosedPipe(io.StringIO):
    def write(self, text):
        if text:
            raise BrokenPipeError


def test_beam_ends_quietly_when_its_reader_has_gone(run, monkeypatch):
    monkeypatch.setattr(sys, "stdout", ClosedPipe())
    assert run("beam", "x y").err == ""


def echo():
    """A scorer that writes the first word of its source."""
    scorer = TableScorer({"": {"<unk>": 1}})
    scorer.unknown_token = scorer.token_ids["<unk>"]
    return scorer


def test_json_has_the_fixed_keys(run):
    found = json.loads(run("beam", "x y", "--width", 1, "--expect", "a cat", "--json").out)
    assert found["hypotheses"][0]["text"] == "the dog"
    assert found["hypotheses"][0].keys() >= {"score", "log_prob"}
    expected = found["expected"]
    assert (expected["verdict"], expected["dropped_at"], expected["rank"]) == ("search error", 1, 2)
    assert expected["score"] > found["hypotheses"][0]["score"]
    assert expected["rescue"] == {"width": 2, "text": "a cat", "score": expected["score"]}
    first, second = (step["candidates"] for step in found["steps"][:2])
    assert first[second[0]["parent"]]["token"] == "the"


def test_the_printout_shows_the_cut_and_ends_on_the_verdict(run):
    lines = run("beam", "x y", "-width", 1, "--expect", "a cat", "--sweep").out.splitlines()
    cut = next(number for number, line in enumerate(lines) if " cut " in line)
    assert lines[cut - 1].split()[:3] == ["1★", "the", "−0.51"]
    assert lines[cut + 1].split()[:4] == ["2", "◆", "a", "−0.92"]
    assert any(line.split()[:2] == ["2–64", "◆"] for line in lines)
    verdict = " ".join(" ".join(lines[-3:]).split())
    assert "SEARCH ERROR" in verdict and verdict.endswith("It wins at width 2.")


def test_text_stays_text(run, tmp_path):
    page = tmp_path / "beam.html"
    source = "<script>\x1b[31m[/b] 日本語"
    out = run("beam", source, "--expect", "[/i]\x1b", "--html", page, scorer=echo()).out
    assert "\x1b" not in out and "<script>\\x1b[31m[/b]" in out and "“[/i]\\x1b”" in out
    assert "<script>" not in page.read_text() and "&lt;script&gt;" in page.read_text()


def test_the_flags_that_the_app_copies_give_its_settings(run):
    scorer = TableScorer({"": {"-x": 0.5, "a:b": 0.3, "it's": 0.2}})
    changes = {"prefix": ("-x",), "banned": ("it's",), "banned_at": ((2, "a:b"),)}
    settings = Settings(width=2, length_penalty=-1, max_length=4, **changes)
    flags = shlex.split(command_line(*search_flags(settings, Settings())))[1:]
    used = json.loads(run("beam", "x", *flags, "--json", scorer=scorer).out)["settings"]
    assert used == json.loads(json.dumps(vars(settings)))


@pytest.mark.parametrize(
    ("name", "content", "out"),
    [
        ("lines.txt", "one, two\n\nthree\tx\n", "one,\n\nthree\n"),
        ("lines.txt", "\ufeffone\r\n\r\nthree", "one\n\nthree\n"),
        ("pairs.tsv", "one more\tun de plus\nthree\ttrois\n", "one\nthree\n"),
        ("pairs.csv", "id,target,source\n1,un,one\n2,trois,three\n", "one\nthree\n"),
        ("texts.jsonl", '{"text": "one"}\n{"text": "three"}\n', "one\nthree\n"),
        ("empty.txt", "", ""),
    ],
)
def test_generate_writes_a_line_for_each_line(run, tmp_path, name, content, out):
    (tmp_path / name).write_bytes(content.encode())
    assert run("generate", tmp_path / name, scorer=echo()).out == out


def test_generate_reads_a_pipe_and_agrees_with_beam(run, monkeypatch):
    sources, scorer = [f"a b{number}" for number in range(5)], RandomScorer(7, limit=5)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(sources).encode())))
    flags = ["--width", 3, "--coverage-penalty", 0.3, "--prefix", "t2", "--ban", "t1"]
    outputs = run("generate", "-", *flags, scorer=scorer).out.splitlines()
    found = [json.loads(run("beam", s, *flags, "--json", scorer=scorer).out) for s in sources]
    assert outputs == [each["hypotheses"][0]["text"] for each in found]


def test_generate_keeps_line_breaks_in_one_line_and_reports_cut_outputs(run, tmp_path):
    (tmp_path / "in.txt").write_text("x\ny\n")
    result = run("generate", tmp_path / "in.txt", scorer=TableScorer({"": {"a\nb": 1}}, limit=1))
    assert result.out == "a\\nb\na\\nb\n"
    assert "Line 1: The output was cut off" in result.err and "2 lines" in result.err


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ([" "], "The source is empty"),
        (["x", "--width", 0], "width must be a whole number from 1"),
        (["x", "--ban", "zebra"], "no token 'zebra'"),
        (["x", "--force", "a cat"], "not one token"),
        (["x", "--ban-at", "cat"], "a step, a colon and a token"),
    ],
)
def test_mistakes_give_one_line(run, argv, message):
    (line,) = run("beam", *argv, status=1).err.splitlines()
    assert message in line


def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch, capsys):
    monkeypatch.setattr(decoders, "find_spec", lambda name: None)
    assert main(["beam", "hf:google-t5/t5-small", "x"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert 'pip install ".[hf]"' in line


def test_a_banned_word_is_banned_in_both_its_subword_spellings(run):
    scorer = TableScorer({"": {"▁the": 0.5, "the": 0.3, "▁a": 0.2}})
    scorer.split = lambda text, source: [f"▁{word}" for word in text.split()]
    for flag, winner in [("--ban=the", "▁a"), ("--ban-at=all:the", "▁the"), ("--ban=▁the", "the")]:
        found = json.loads(run("beam", "x", flag, "--json", scorer=scorer).out)
        assert found["hypotheses"][0]["text"] == winner


@pytest.mark.parametrize("separator", ["", " "])
def test_a_banned_phrase_is_never_completed_however_it_is_spelled(separator):
    """A beam as wide as the problem finds all outputs. With subwords, "abc" has three spellings."""
    scorer = RandomScorer(size=6, limit=4)
    scorer.vocabulary, scorer.separator = ["</s>", "a", "b", "c", "ab", "bc"], separator
    settings = Settings(width=1024, banned_phrases=(("ab", "c"), ("c", "c")))
    found = {each.tokens for each in trace_search(scorer, "x", settings).hypotheses}

    def is_allowed(tokens):
        words = [scorer.vocabulary[token] for token in tokens]
        runs = {separator.join(words[i:j]) for j in range(len(words) + 1) for i in range(j)}
        return not runs & {f"ab{separator}c", f"c{separator}c"}

    assert found == set(filter(is_allowed, Oracle(scorer, "x", settings).outputs()))
