"""Two real models, fetched from the hub. benchmarks/hf_decoding.py compares many more prompts."""

from dataclasses import replace

import pytest

pytest.importorskip("torch")
pytest.importorskip("transformers")

from fasttext_engine.api.decoding import with_word_banned
from fasttext_engine.search import generate
from fasttext_engine.search.diagnosis import Verdict, diagnose
from fasttext_engine.search.trace import trace_search
from fasttext_engine.workflows.decoders import open_scorer
from hf_reference import reference


@pytest.fixture(scope="module")
def t5():
    return open_scorer("hf:google-t5/t5-small")


def checked_trace(scorer, prompt, length):
    trace = trace_search(scorer, prompt, replace(scorer.defaults, width=4, max_length=length))
    theirs = reference(scorer.model, scorer.tokenizer, prompt, 4, 1.0, max_new_tokens=length)
    assert [h.tokens for h in trace.hypotheses] == [tokens for tokens, _ in theirs]
    assert [h.score for h in trace.hypotheses] == pytest.approx([s for _, s in theirs], abs=1e-4)
    return scorer, trace


def test_t5(t5):
    scorer, trace = checked_trace(t5, "translate English to German: Thanks.", 8)
    assert len(trace.steps[0].candidates[0].attention) == len(trace.source_tokens)
    assert diagnose(scorer, trace, trace.hypotheses[0].text).verdict is Verdict.FOUND
    assert diagnose(scorer, trace, "Das Haus.").verdict is Verdict.MODEL_ERROR
    result = diagnose(scorer, trace, "Danke 猫")
    assert (result.verdict, result.unknown) == (Verdict.MODEL_ERROR, ("猫",))


def test_t5_says_what_it_cannot_read_and_sentinels_count(t5):
    source = "translate English to German: Dear {customer}, 明天 is <9."
    assert t5.warnings(source) == ("Unknown to the model: {, }, 明天, <",)
    assert t5.warnings("Thanks.") == ()
    settings = replace(t5.defaults, max_length=8)
    trace = trace_search(t5, "The <extra_id_0> walks in <extra_id_1> park", settings)
    written = trace.hypotheses[0]
    assert "<extra_id_0>" in [candidate.label for candidate in trace.winning_path]
    moved = f"{written.text} <extra_id_0>"
    assert diagnose(t5, trace, moved, rescue=False).verdict is not Verdict.FOUND


def test_t5_bans_a_word_of_several_tokens_and_its_unknown_token(t5):
    source = "translate English to German: You are welcome."
    assert "willkommen" in generate(t5, [source])[0].text
    settings = with_word_banned(t5, t5.defaults, "willkommen", source)
    settings = with_word_banned(t5, settings, "<unk>", source)
    assert "<unk>" in settings.banned
    assert "willkommen" not in generate(t5, [source], settings)[0].text


def test_t5_translates_all_of_a_long_sentence(t5):
    source = (
        "translate English to German: When the last train had left the station, we walked home"
        " through the rain and talked about the things that we would do in the summer."
    )
    (whole,) = generate(t5, [source])
    assert len(whole.tokens) > 20 and not whole.cut_off


def test_gpt2():
    scorer, trace = checked_trace(
        open_scorer("hf:distilbert/distilgpt2"), "The best way to learn", 5
    )
    assert trace.source_tokens[:2] == ("The", "▁best")
    assert scorer.split("mat.", trace.source) == ["Ġmat", "."]
    greedy = trace_search(scorer, trace.source, replace(trace.settings, width=1))
    # A real case of a wider beam losing what greedy search finds.
    result = diagnose(scorer, trace, greedy.hypotheses[0].text.strip())
    assert result.verdict in (Verdict.SEARCH_ERROR, Verdict.BOTH)
    assert result.score == pytest.approx(greedy.hypotheses[0].score, abs=1e-4)
    assert result.rescue.width == 1
