import hashlib
import json
import os
import shutil
import sys
import tracemalloc

import pytest

from fasttext_engine.errors import Cancelled, InputError
from fasttext_engine.fasttext.formats.files import load_model
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.readers import streams
from fasttext_engine.workflows.scoring import score_files
from fasttext_engine.workflows.scoring_job import Options
from fasttext_explorer.cli.main import main


def records(outcome):
    return [json.loads(line) for line in outcome.output.read_bytes().splitlines()]


def visible_files(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".receipts")


@pytest.mark.parametrize(("k", "threshold"), [(1, 0.0), (1, 0.8), (3, 0.1), (-1, 0.0)])
def test_each_line_gets_the_models_answer(
    models, inputs, texts, tmp_path, monkeypatch, k, threshold
):
    monkeypatch.setattr("fasttext_engine.workflows.scoring_labels.ANSWERS_AT_ONCE", 2000)
    plain, table, zipped = score_files(models[0], inputs, tmp_path / "out", Options(k, threshold))
    predictor = Predictor(load_model(models[0]))
    for text, record in zip(texts, records(plain), strict=True):
        ids, probabilities = predictor.predict_one(text, k, threshold)
        assert record["labels"] == [predictor.model.label_names[label] for label in ids]
        assert record["probabilities"] == pytest.approx(probabilities.tolist(), abs=1e-5)
    assert records(table) == [{"id": n, **record} for n, record in enumerate(records(plain))]
    assert records(zipped) == records(plain) and plain.lines == len(texts)


def test_chosen_labels_keep_their_probabilities(models, inputs, tmp_path, command):
    (every,) = score_files(models[0], inputs[:1], tmp_path / "all", Options(k=-1))
    command("score", models[0], inputs[0], "-o", tmp_path, "--labels", "refund,returns", "-k", "5")
    chosen = (tmp_path / "a.txt.labels.jsonl").read_bytes().splitlines()
    for whole, limited in zip(records(every), map(json.loads, chosen), strict=True):
        pairs = [
            pair for pair in zip(*whole.values(), strict=True) if pair[0] in ("refund", "returns")
        ]
        assert pairs == list(zip(*limited.values(), strict=True))


def test_a_receipt_of_the_first_release_is_honoured(models, inputs, tmp_path):
    status, receipt = inputs[0].stat(), tmp_path / "out/.receipts/a.txt.json"
    facts = {
        "version": 1,
        "input": os.path.join("..", "a.txt"),
        "size": status.st_size,
        "modified": status.st_mtime_ns,
        "changed": status.st_ctime_ns,
        "model_sha256": hashlib.sha256(models[0].read_bytes()).hexdigest(),
        "k": 1,
        "threshold": 0.0,
        "text_column": None,
        "id_column": None,
    }
    receipt.parent.mkdir(parents=True)
    receipt.write_text(json.dumps(facts))
    (tmp_path / "out/a.txt.labels.jsonl").write_text("{}\n")
    (outcome,) = score_files(models[0], inputs[:1], tmp_path / "out")
    assert outcome.kept and records(outcome) == [{}]


def test_blank_lines_and_odd_ids_keep_their_places(models, tmp_path):
    files = {
        "empty.txt": b"",
        "blank.txt": b"refund\n\ncaf\xe9 </s> x",
        "ids.jsonl": b'{"key":"\\ud83d\\"","text":"a"}\n{"text":null}\n{"key":1e3,"text":"\\n"}\n',
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    paths = [tmp_path / name for name in files]
    empty, blank, ids = score_files(models[0], paths, tmp_path / "out", Options(id_column="key"))
    assert (records(empty), len(records(blank))) == ([], 3)
    assert [record["id"] for record in records(ids)] == ['\ud83d"', None, 1000]


def test_a_rerun_does_only_what_is_missing_or_out_of_date(models, inputs, tmp_path):
    model, out = shutil.copy2(models[0], tmp_path), tmp_path / "out"

    def kept(options=None):
        return [outcome.kept for outcome in score_files(model, inputs, out, options)]

    assert kept() == [False] * 3 and kept() == [True] * 3
    (out / "b.jsonl.labels.jsonl").unlink()
    assert kept() == [True, False, True]
    before = inputs[0].stat()
    inputs[0].write_bytes(inputs[0].read_bytes().upper())  # the same size, and then the same time
    os.utime(inputs[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert kept() == [False, True, True]
    assert kept(Options(k=2)) == [False] * 3
    old = (out / "a.txt.labels.jsonl").read_bytes()
    before = os.stat(model)
    os.replace(shutil.copy(models[1], tmp_path / "new"), model)
    os.utime(model, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert kept(Options(k=2)) == [False] * 3
    assert (out / "a.txt.labels.jsonl").read_bytes() != old
    assert visible_files(out) == [f"{path.name}.labels.jsonl" for path in inputs]


def test_inputs_with_one_name_never_share_an_output(models, tmp_path):
    paths = [tmp_path / folder / "part.txt" for folder in ("x/1", "y/1", "z")]
    for count, path in enumerate(paths, 1):
        path.parent.mkdir(parents=True)
        path.write_text("refund\n" * count)
    for number, runs in enumerate([[paths], [paths[:1], paths[1:2], paths[2:]]]):
        out = tmp_path / f"out{number}"
        first = [outcome.output for run in runs for outcome in score_files(models[0], run, out)]
        again = score_files(models[0], [*reversed(paths), paths[0]], out)[::-1]
        assert [(each.output, each.kept) for each in again] == [(path, True) for path in first]
        assert [len(records(outcome)) for outcome in again] == [1, 2, 3]


def test_an_interrupted_run_leaves_no_part_and_nothing_outdated_in_place(models, inputs, tmp_path):
    out = tmp_path / "out"
    score_files(models[0], inputs, out)
    with pytest.raises(Cancelled):
        score_files(models[1], inputs, out, monitor=Monitor(lambda progress: False))
    assert visible_files(out) == [f"{path.name}.labels.jsonl.outdated" for path in inputs]
    assert not any(outcome.kept for outcome in score_files(models[1], inputs, out))


@pytest.mark.parametrize("moment", ["while it labels", "as it renames"])
def test_of_two_runs_that_overlap_the_later_has_the_output(
    models, inputs, tmp_path, monkeypatch, moment
):
    out, later = tmp_path / "out", []
    (expected,) = score_files(models[1], inputs[:1], tmp_path / "alone")

    def overtake(*_):
        if not later:
            later.append(True)
            score_files(models[1], inputs[:1], out)

    def overtake_and_replace(source, target, replace=os.replace):
        if str(target).endswith(".labels.jsonl"):
            overtake()
        replace(source, target)

    monitor = Monitor(overtake if moment == "while it labels" else None)
    monkeypatch.setattr(os, "replace", overtake_and_replace)
    (slower,) = score_files(models[0], inputs[:1], out, monitor=monitor)
    assert "A later run has taken over" in slower.error
    (again,) = score_files(models[1], inputs[:1], out)
    assert records(again) == records(expected) and again.kept == (moment == "while it labels")


def test_an_output_is_never_an_input(models, inputs, tmp_path):
    (outcome,) = score_files(models[0], inputs[:1], tmp_path)
    with pytest.raises(InputError, match="both an input and an output"):
        score_files(models[0], [inputs[0], outcome.output], tmp_path)


def test_a_file_that_score_did_not_write_is_left_alone(models, inputs, tmp_path):
    (mine := tmp_path / "a.txt.labels.jsonl").write_text('{"labels": ["refund"]}\n')
    with pytest.raises(InputError, match="no record that `score` wrote it"):
        score_files(models[0], inputs, tmp_path)
    assert mine.read_text() == '{"labels": ["refund"]}\n'


def test_memory_does_not_grow_with_the_input(models, inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1 << 14)
    monkeypatch.setattr(streams, "HEAD_BYTES", 1 << 14)
    score_files(models[0], inputs, tmp_path / "warm")
    peaks = []
    for copies in (1, 20):
        path = tmp_path / f"{copies}.jsonl"
        path.write_bytes(inputs[1].read_bytes() * copies)
        tracemalloc.start()
        score_files(models[0], [path], tmp_path / "out", threads=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + path.stat().st_size / 10


def test_the_command_labels_what_it_can_and_names_the_rest(models, inputs, tmp_path, capsys):
    inputs[1].write_bytes(inputs[1].read_bytes() + b"{oops\n")
    out = tmp_path / "out"
    assert main(["score", str(models[0]), *map(str, inputs), "-output", str(out)]) == 1
    printed = capsys.readouterr()
    assert visible_files(out) == ["a.txt.labels.jsonl", "c.txt.gz.labels.jsonl"]
    assert printed.out.splitlines() == [str(out / name) for name in visible_files(out)]
    assert printed.err.splitlines()[-1].endswith(
        "is not one whole JSON object. To skip such rows, give --skip-bad-rows."
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.txt"], "No such file"),
        (["-"], "only once"),
        (["-k", "0"], "k must be"),
        (["--threshold", "2"], "from 0 to 1"),
        (["--scheduler", "tcp://127.0.0.1:1"], 'pip install ".[cluster]"'),
    ],
)
def test_a_mistake_gives_one_line(models, inputs, tmp_path, capsys, monkeypatch, words, cause):
    monkeypatch.setitem(sys.modules, "distributed", None)
    out = tmp_path / "out"
    assert main(["score", str(models[0]), str(inputs[0]), *words, "-output", str(out)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not out.exists()
