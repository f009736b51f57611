"""Two real models, fetched from the hub. benchmarks/hf_decoding.py compares many more prompts."""

from dataclasses import replace

import pytest

pytest.importorskip("torch")
pytest.importorskip("transformers")

from fasttext_engine.search.diagnosis import Verdict, diagnose
from fasttext_engine.search.trace import trace_search
from fasttext_engine.workflows.decoders import open_scorer
from hf_reference import reference


def checked_trace(name, prompt, length):
    scorer = open_scorer(f"hf:{name}")
    trace = trace_search(scorer, prompt, replace(scorer.defaults, width=4, max_length=length))
    theirs = reference(scorer.model, scorer.tokenizer, prompt, 4, 1.0, max_new_tokens=length)
    assert [h.tokens for h in trace.hypotheses] == [tokens for tokens, _ in theirs]
    assert [h.score for h in trace.hypotheses] == pytest.approx([s for _, s in theirs], abs=1e-4)
    return scorer, trace


def test_t5():
    scorer, trace = checked_trace("google-t5/t5-small", "translate English to German: Thanks.", 8)
    assert len(trace.steps[0].candidates[0].attention) == len(trace.source_tokens)
    assert diagnose(scorer, trace, trace.hypotheses[0].text).verdict is Verdict.FOUND
    assert diagnose(scorer, trace, "Das Haus.").verdict is Verdict.MODEL_ERROR
    assert "“猫” is not in" in diagnose(scorer, trace, "Danke 猫").obstacle


def test_gpt2():
    scorer, trace = checked_trace("distilbert/distilgpt2", "The best way to learn", 5)
    assert trace.source_tokens[:2] == ("The", "▁best")
    assert scorer.split("mat.", trace.source) == ["Ġmat", "."]
    greedy = trace_search(scorer, trace.source, replace(trace.settings, width=1))
    # A real case of a wider beam losing what greedy search finds.
    result = diagnose(scorer, trace, greedy.hypotheses[0].text.strip())
    assert result.verdict is Verdict.SEARCH_ERROR
    assert result.score == pytest.approx(greedy.hypotheses[0].score, abs=1e-4)
    assert result.rescue.width == 1
