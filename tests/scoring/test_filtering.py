import json
import random
import tracemalloc

import numpy as np
import pytest

import peers
from fasttext_engine import filter_corpus
from fasttext_engine.errors import Cancelled, InputError
from fasttext_engine.text.readers import streams
from fasttext_engine.workflows.filtering import cut as filtering_cut
from fasttext_engine.workflows.filtering import job as filtering_job
from made_data import mail_corpus

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1 << 13)
    monkeypatch.setattr(streams, "HEAD_BYTES", 1 << 13)


@pytest.fixture
def corpus(tmp_path, texts):
    """Three shards of different sizes."""
    (folder := tmp_path / "corpus").mkdir()
    lines = [json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(texts)]
    for number, part in enumerate([lines[:50], lines[50:400], lines[400:]]):
        (folder / f"{number}.jsonl").write_text("".join(part))
    return folder


def kept(result):
    lines = (line for file in result.files for line in file.output.read_bytes().splitlines())
    return list(map(json.loads, lines))


@pytest.mark.parametrize("threads", [1, 5])
def test_it_keeps_what_sorting_fasttexts_scores_would(
    models, corpus, texts, tmp_path, small_blocks, threads
):
    peer = peers.package().load_model(str(models[0]))
    answers = (peer.f.predict(f"{text}\n", -1, 0.0, "strict") for text in texts)
    scores = np.array([next(p for p, name in row if name == "__label__refund") for row in answers])
    for cut in ({"top": 0.1}, {"threshold": 0.3}):
        out = tmp_path / next(iter(cut))
        result = filter_corpus(models[0], corpus, out, keep="refund", threads=threads, **cut)
        count = round(0.1 * len(texts)) if "top" in cut else (scores >= 0.3).sum()
        best, rows = np.argsort(-scores, kind="stable")[:count], kept(result)
        assert [row["id"] for row in rows] == sorted(best)
        assert [row["refund_score"] for row in rows] == pytest.approx(
            scores[sorted(best)], abs=1e-4
        )
        assert (result.read, result.kept) == (len(texts), count) and count > 20
        assert result.threshold <= min(row["refund_score"] for row in rows)


def test_the_cut_is_that_of_a_sort_and_ties_fill_the_share(tmp_path, monkeypatch):
    monkeypatch.setattr(filtering_cut, "CHUNK_BYTES", 64)
    chance = np.random.default_rng(0)
    for _ in range(40):
        values = np.append(chance.random(chance.integers(1, 50)) ** 30, [0, 1, np.nan])
        parts = [chance.choice(values, chance.integers(60)).astype("<f4") for _ in range(3)]
        paths, share = [tmp_path / str(number) for number in range(3)], 1 - chance.random()
        for part, path in zip(parts, paths, strict=True):
            part.tofile(path)
        ranked = np.sort(np.concatenate([part[part >= 0] for part in parts]))[::-1]
        count = max(round(share * len(ranked)), 1)
        threshold = filtering_cut.top_threshold(paths, share)
        assert np.float32(threshold) == ranked[count - 1]
        tallies = [filtering_cut.tally(path, threshold) for path in paths]
        ties = filtering_cut.share_out_ties(tallies, share)
        assert sum(ties) + sum(each.above for each in tallies) == count


def test_of_documents_that_tie_the_first_are_kept(models, tmp_path, small_blocks):
    paths = [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]
    for first, path in zip((0, 1000), paths, strict=True):
        path.write_text("".join(f'{{"id": {first + n}, "text": "refund"}}\n' for n in range(1000)))
    result = filter_corpus(models[0], paths, tmp_path / "out", keep="refund", top=0.75)
    assert [row["id"] for row in kept(result)] == list(range(1500))
    assert "2,000 documents tie" in result.notices[0]


def test_each_document_is_scored_once_whatever_the_cuts(
    models, corpus, texts, tmp_path, monkeypatch
):
    scored, scores_of = [], filtering_job.scores_of

    def count(predictor, part):
        scored.append(len(part.is_empty))
        return scores_of(predictor, part)

    def run(model=models[0], out="out", **cut):
        return filter_corpus(model, corpus, tmp_path / out, keep="refund", **cut)

    monkeypatch.setattr(filtering_job, "scores_of", count)
    first = kept(run(top=0.1))
    assert not any(file.is_new for file in run(top=0.1).files)
    assert len(kept(run(top=0.5))) == round(len(texts) / 2) and kept(run(threshold=0.9)) != first
    assert kept(run(top=0.1)) == first and sum(scored) == len(texts)
    assert kept(run(models[1], top=0.1)) == kept(run(models[1], "fresh", top=0.1)) != first
    assert len(list((tmp_path / "out/.receipts/.scores").iterdir())) == 3


def test_a_cancelled_run_leaves_no_part_of_a_file(models, corpus, tmp_path):
    out, cut = tmp_path / "out", {"keep": "refund", "threshold": 0.5}
    with pytest.raises(Cancelled):
        filter_corpus(models[0], corpus, out, callback=lambda progress: False, **cut)
    assert [path.name for path in out.rglob("*") if path.is_file() and path.suffix != ".json"] == []
    again, fresh = (filter_corpus(models[0], corpus, each, **cut) for each in (out, tmp_path / "b"))
    assert kept(again) == kept(fresh)


def test_memory_does_not_grow_with_the_corpus(models, texts, tmp_path, small_blocks):
    peaks, chance = [], random.Random(0)
    for count in (200, 200, 6000):
        path = tmp_path / f"{len(peaks)}.jsonl"
        rows = (json.dumps({"text": " ".join(chance.choices(texts, k=10))}) for _ in range(count))
        path.write_text("\n".join(rows))
        tracemalloc.start()
        filter_corpus(models[0], path, tmp_path / "out", keep="refund", top=0.5, threads=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + path.stat().st_size / 10


def test_the_command_prints_its_counts(models, corpus, texts, tmp_path, command):
    (corpus / "3.jsonl").write_text('{"text": null}\n')
    words = "filter", models[0], corpus, "-output", corpus / "kept", "--keep", "refund"
    printed = json.loads(command(*words, "--top", "10%", "--json").out)
    assert (printed["read"], printed["kept"]) == (len(texts) + 1, round(len(texts) / 10))
    again = command(*words, "--top", "0.1")
    assert again.out.decode().split() == [str(corpus / f"kept/{n}.jsonl") for n in range(4)]
    assert f"refund at {printed['threshold']} or more; 1 had no text" in again.err
    assert "0 new, 4 up to date" in again.err


def test_a_wrong_label_lists_the_few_that_there_are(corpus, tmp_path, command):
    (tmp_path / "mail").mkdir()
    words = mail_corpus(tmp_path / "mail")[0], corpus, "-o", tmp_path / "out", "--top", "5%"
    assert "Its labels are hq, lq." in command("filter", *words, "--keep", "good").err


def test_a_bad_shard_stops_a_top_share_but_not_a_threshold(models, corpus, tmp_path, command):
    (corpus / "3.jsonl").write_text('{"text": "refund"}\n{"text": "cut sho\n')
    out = tmp_path / "out"
    words = "filter", models[0], corpus, "-output", out, "--keep", "refund"
    top = command(*words, "--top", "10%")
    assert top.status == 1 and "Line 2 of" in top.err and not list(out.glob("*.jsonl"))
    above = command(*words, "--threshold", "0.5")
    assert above.status == 1 and len(list(out.glob("*.jsonl"))) == 3
    skipping = command(*words, "--threshold", "0", "--skip-bad-rows")
    assert "1 malformed" in skipping.err and (out / "3.jsonl").read_text().count("\n") == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "--top --threshold is required"),
        (["--top", "10"], "such as 10% or 0.1"),
        (["--top", "nan%"], "such as 10% or 0.1"),
        (["--threshold", "nan"], "from 0 to 1"),
        (["--top", "5%", "--keep", "refnud"], "Did you mean refund?"),
        (["--top", "5%", "--score-column", "id"], 'already has a field "id"'),
        (["--top", "5%", "-output", "{corpus}"], "both an input and an output"),
    ],
)
def test_a_mistake_is_named_and_changes_no_input(models, corpus, tmp_path, command, words, cause):
    before = {path: path.read_bytes() for path in corpus.iterdir()}
    start = "filter", models[0], corpus, "-output", tmp_path / "out", "--keep", "refund"
    result = command(*start, *(word.format(corpus=corpus) for word in words))
    assert result.status == 1 and cause in result.err
    assert {path: path.read_bytes() for path in corpus.iterdir()} == before


def test_a_stray_file_among_the_shards_can_be_left_out(models, inputs, tmp_path):
    (stray := tmp_path / "stats.json").write_text('{"documents": 3}')
    with pytest.raises(InputError, match=r"stats\.json.*leave it out of the inputs"):
        filter_corpus(models[0], [*inputs, stray], tmp_path / "out", keep="refund", top=0.1)
