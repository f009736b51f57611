from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest

from fasttext_engine.analysis import buckets, spellings
from fasttext_engine.analysis.buckets import Census
from fasttext_engine.analysis.explanation import explain
from fasttext_engine.analysis.subwords import WordSearch, WordVectorIndex, break_down
from fasttext_engine.analysis.top_features import TopFeatures
from fasttext_engine.errors import Cancelled, InputError
from fasttext_engine.fasttext.formats.files import load_model
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.token_table import TokenTable
from inspected import SAMPLE, corpus_from, sample, sample_model, stock_model, trained

WORDS = ["parcel", "a", "unheardof", "naïve", "日本語", "🙂", "[/b]", "</s>", "/s"]


def fnv(text):
    state = 2166136261
    for byte in text.encode():
        state = ((state ^ (byte if byte < 128 else byte | 0xFFFFFF00)) * 16777619) % 2**32
    return state


def hash_of(text):
    if " " not in text:
        return fnv(text)
    state = 0
    for each in map(fnv, text.split(" ")):
        state = (state * 116049371 + each - (each >> 31 << 32)) % 2**64
    return state


def count_by_hand(lines, minn, maxn, longest):
    counts = Counter()
    for line in lines:
        words = [word for word in line.split() if not word.startswith("__label__")]
        for word in (f"<{word}>" for word in words):
            cuts = [(i, i + n) for i in range(len(word)) for n in range(minn, maxn + 1)]
            lone = [(0, 1), (len(word) - 1, len(word))]
            counts.update(word[i:j] for i, j in cuts if j <= len(word) and (i, j) not in lone)
        words.append("</s>")
        for size in range(2, longest + 1):
            counts.update(" ".join(words[i : i + size]) for i in range(len(words) - size + 1))
    return counts


@pytest.mark.parametrize("shrinking", [None, {"cutoff": 1500, "qnorm": True}])
def test_rows_and_norms_are_fasttexts(tmp_path, shrinking):
    oracle = stock_model(tmp_path / "m", shrinking, minn=2, maxn=4, bucket=3001, wordNgrams=2)
    predictor, pruned = Predictor(load_model(tmp_path / "m")), 0
    for word in WORDS:
        (texts, rows), found = oracle.get_subwords(word), break_down(predictor, word)
        assert [part.row for part in found.subwords] == rows.tolist()
        assert sorted(part.text for part in found.subwords + found.pruned) == sorted(texts)
        assert shrinking or [part.text for part in found.subwords] == texts
        norms = [np.linalg.norm(oracle.get_input_vector(row)) for row in rows]
        assert [part.norm for part in found.subwords] == pytest.approx(norms, abs=1e-5)
        pruned += len(found.pruned)
    assert bool(pruned) == bool(shrinking)


@pytest.mark.parametrize("changes", [{"word_ngrams": 3}, {"normalize": True}])
def test_a_phrase_has_the_features_that_prediction_uses(changes):
    predictor, text = sample_model(**changes), "Still hasn't 日本 arrived"
    used = [(f.text, f.kind, f.row) for f in explain(predictor, text).features]
    listed = [(part.text, part.kind, part.row) for part in break_down(predictor, text).subwords]
    assert listed == [feature for feature in used if "</s>" not in feature[0]]


@pytest.mark.parametrize(
    "minn, maxn, longest, min_count, with_data",
    [(1, 3, 3, 2, True), (3, 6, 2, 1, False), (0, 0, 2, 1, True), (4, 4, 1, 1, True)],
)
def test_collisions_match_a_count_by_hand(monkeypatch, minn, maxn, longest, min_count, with_data):
    monkeypatch.setattr(buckets, "BYTES_AT_ONCE", 500)
    lines, size = SAMPLE.read_text("utf-8").splitlines()[:150], 701
    lines += ["", "__label__x " + " ".join(WORDS[:7]), "__label__x /s"]
    corpus = corpus_from(*lines)
    shape = {"minn": minn, "maxn": maxn, "word_ngrams": longest, "min_count": min_count}
    predictor = trained(corpus, bucket=size, epoch=1, **shape)
    census = Census(predictor.model, corpus if with_data else None)
    counts = count_by_hand(lines, minn or 1, maxn, longest if with_data else 1)
    expected = defaultdict(dict)
    for text, count in counts.items():
        expected[hash_of(text) % size][text] = count
    for bucket in range(size):
        assert {each.text: each.count for each in census.entries(bucket)} == expected[bucket]
        assert all(t.text in f"<{t.word}>" for t in census.entries(bucket) if t.kind == "subword")
    loads = [len(expected[bucket]) for bucket in range(size)]
    assert census.loads(np.arange(size)).tolist() == loads
    assert census.load.histogram == tuple(np.bincount(loads))
    assert (census.load.missing is None) == with_data
    for sizing in census.load.sizes:
        others = Counter(hash_of(text) % sizing.buckets for text in counts)
        sharing = sum(load for load in others.values() if load > 1)
        assert sizing.collision_rate == pytest.approx(sharing / len(counts))
    for part in break_down(predictor, "my parcel zzqqx", census).subwords:
        if part.kind != "word":
            assert part.hash == hash_of(part.text)
            assert part.shared_with == len(expected[part.bucket].keys() - {part.text})


def test_a_model_without_ngrams():
    predictor = sample_model(maxn=0, word_ngrams=1)
    census = Census(predictor.model, sample())
    assert (census.load.ngrams, census.load.buckets) == (0, 0)
    assert [part.kind for part in break_down(predictor, "parcel", census).subwords] == ["word"]
    unknown = break_down(predictor, "unheardof", census)
    assert (unknown.known, unknown.subwords, unknown.pruned) == (False, (), ())
    assert TopFeatures(predictor, census).ngrams("refund", 5) == []


def test_phrases_in_a_foreign_dictionary_are_left_out():
    model = trained(corpus_from("__label__a New_York city"), minn=3, maxn=3, word_ngrams=1).model
    table = TokenTable.of([word.replace(b"_Y", b" Y") for word in model.dictionary.table.tokens()])
    census = Census(replace(model, dictionary=replace(model.dictionary, table=table)))
    assert census.load.ngrams == len(["<ci", "cit", "ity", "ty>"])


@pytest.mark.parametrize("word", ["", " \t", "x" * 3000])
def test_blank_and_huge_words_are_refused(word):
    with pytest.raises(InputError):
        break_down(sample_model(), word)


@pytest.mark.parametrize("part", ["", "arce", "<re", "ed>", "<a>", "é", "nowhere", "a> <"])
def test_search_finds_what_a_scan_finds(part):
    dictionary = sample_model().model.dictionary
    entries = zip(dictionary.words, dictionary.word_counts.tolist(), strict=True)
    expected = [(word, count) for word, count in entries if count and part in f"<{word}>"]
    assert WordSearch(sample_model().model).holding(part, 10_000) == expected


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova", "ns"])
def test_the_strongest_features_alone_win_their_label(loss):
    predictor = sample_model(loss=loss, epoch=10)
    top_features = TopFeatures(predictor, Census(predictor.model, sample()))
    words = [each.text for each in top_features.words("refund", 5)]
    assert any("refund" in word for word in words)
    assert explain(predictor, " ".join(words)).label == "__label__refund"


def test_indexes_report_and_can_be_cancelled():
    monitor = Monitor(lambda _: monitor.cancel())
    with pytest.raises(Cancelled):
        Census(sample_model().model, sample(), monitor)
    with pytest.raises(Cancelled):
        WordVectorIndex(sample_model(), monitor)


@pytest.mark.parametrize("most", [None, 3])
def test_words_are_found_by_any_part(most, monkeypatch):
    monkeypatch.setattr(spellings, "EARLY_BYTES", 200)
    words = [word.encode() for word in [*sample_model().model.dictionary.words, "aaa", "日本"]]
    found = spellings.Spellings(TokenTable.of(words))
    for part in (b"", b"e", b"aa", b"<re", b"d>", b"<aaa>", b"> <", "本".encode(), b"z" * 99_999):
        expected = [at for at, word in enumerate(words) if part in b"<%b>" % word]
        assert found.holding(part, most).tolist() == expected[:most]


def test_a_labels_strongest_ngrams_come_from_different_words():
    census = Census((predictor := sample_model()).model, sample())
    found = TopFeatures(predictor, census).ngrams("refund", 10)
    owners = {
        entry.text: entry.word or entry.text
        for bucket in range(census.load.buckets)
        for entry in census.entries(bucket, 1)
    }
    assert len({owners[each.text] for each in found}) == 10


def test_a_huge_corpus_is_counted_in_spaced_lines(monkeypatch):
    monkeypatch.setattr(buckets, "MOST_TOKENS", len(sample().tokens) // 2 + 1)
    census = Census(sample_model(normalize=True).model, sample())
    assert "one line in 2" in census.load.missing and len(census.corpus) == (len(sample()) + 1) // 2
