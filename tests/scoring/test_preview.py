import json
from collections import Counter

import numpy as np
import pytest

import fasttext_engine as fasttext
from fasttext_engine.analysis.filter_preview import FilterCut
from fasttext_engine.api.filtering import sample_corpus
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.readers import streams
from fasttext_engine.text.source import Source
from fasttext_engine.workflows.filtering import sample as filtering_sample
from fasttext_explorer.samples import sample_path
from made_data import mail_corpus

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")


@pytest.fixture
def numbered(tmp_path, monkeypatch):
    """Files of 1,000 and 3,000 documents, each of which is its number."""
    for module in (streams, filtering_sample):
        monkeypatch.setattr(module, "BLOCK_BYTES", 1 << 11)
    monkeypatch.setattr(streams, "HEAD_BYTES", 1 << 11)
    for name, numbers in (("a.jsonl", range(1000)), ("b.jsonl", range(1000, 4000))):
        (tmp_path / name).write_text("".join(f'{{"text": "{n:04}"}}\n' for n in numbers))
    return Source(tmp_path)


@pytest.mark.parametrize(("limit", "value"), [("MOST_DOCUMENTS", 800), ("MOST_CHARACTERS", 3200)])
def test_the_sample_is_bounded_and_even(models, numbered, monkeypatch, limit, value):
    monkeypatch.setattr(filtering_sample, limit, value)
    sample = sample_corpus(fasttext.load_model(models[0]), numbered, Monitor())
    numbers = [int(each.text) for each in sample.documents]
    assert (len(set(numbers)), sample.read, sample.is_whole) == (800, 4000, True)
    assert all(160 < count < 240 for count in Counter(n // 1000 for n in numbers).values())
    assert str(sample.documents[-1].place) == f"line {numbers[-1] - 999:,} of b.jsonl"


def test_of_a_large_corpus_the_same_share_of_each_file_is_read(models, numbered):
    sample = sample_corpus(fasttext.load_model(models[0]), numbered, Monitor(), most_bytes=1 << 15)
    counts = Counter(each.place.file for each in sample.documents)
    assert not sample.is_whole and sample.read < 2400
    assert counts["b.jsonl"] / counts["a.jsonl"] == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
def test_the_gaps_add_up_to_the_kept_documents_lead(texts, tmp_path, loss):
    settings = {"dim": 32, "wordNgrams": 3, "minn": 3, "maxn": 4, "bucket": 5000, "thread": 1}
    model = fasttext.train_supervised(sample_path("train.txt"), loss=loss, lr=1, **settings)
    (tmp_path / "a.txt").write_text("\n".join(texts[:60]), encoding="utf-8")
    sample = sample_corpus(model, Source(tmp_path / "a.txt"), Monitor())
    preview = model.inspector.filter_preview(sample, "refund")
    features = model.inspector.filter_features(preview, Monitor())
    expected, holders = Counter(), {}
    for rank, document in enumerate(preview.documents):
        explained = model.explain(document.text, label="refund")
        assert explained.probability == pytest.approx(preview.scores[rank], abs=1e-4)
        for each in explained.features:
            name = each.text if each.n_words > 1 else explained.words[each.first_word].text
            expected[name] += each.contribution * (1 / 15 if rank < 15 else -1 / 45)
            holders.setdefault(name, set()).add(rank)
    found = [each for side in features.strongest(15, 20) for each in side]
    assert len(found) == 40 and max(each.gap for each in found) == pytest.approx(
        max(expected.values()), abs=1e-4
    )
    for each in found:
        assert each.gap == pytest.approx(expected[each.text], abs=1e-4)
        assert features.ranks_with(each).tolist() == sorted(holders[each.text])
        assert each.in_kept == sum(rank < 15 for rank in holders[each.text]) / 15


def test_a_preview_of_a_whole_corpus_is_what_filter_keeps(tmp_path, command):
    path, corpus = mail_corpus(tmp_path)
    model, page = fasttext.load_model(path), tmp_path / "page.html"
    preview = model.inspector.filter_preview(sample_corpus(model, Source(corpus), Monitor()), "hq")
    words = "filter", path, corpus, "-o", corpus / "kept", "--keep", "hq", "--json"
    printed = json.loads(command(*words, "--top", "30%", "--html", page).out)
    cut = FilterCut(top=0.3)
    assert (preview.kept(cut), preview.threshold(cut)) == (printed["kept"], printed["threshold"])
    lines = (line for each in corpus.glob("kept/2*/*") for line in each.read_bytes().splitlines())
    sources = Counter(json.loads(line)["meta"]["source"] for line in lines)
    groups = preview.groups("meta.source", preview.kept(cut))
    assert Counter({group.value: group.kept for group in groups}) == sources
    assert preview.fields == ["meta.source", "site of url", "file", "text length"]
    assert np.sum(preview.histogram(20, 90)[1:], axis=1).tolist() == [90, 210]
    html = page.read_text(encoding="utf-8")
    assert "Kept 90 of 300 documents" in html and "all 300 rows in 2 files" in html
    assert "Subject:" in html.partition("Why they are dropped")[2][:1500] and "<b>" not in html
