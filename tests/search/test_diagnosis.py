from collections import Counter
from dataclasses import replace
from functools import cache

import pytest

from fasttext_engine.search.diagnosis import Verdict, diagnose, sweep_widths
from fasttext_engine.search.settings import Settings
from fasttext_engine.search.trace import trace_search
from toy_scorers import END, GARDEN_PATH, Oracle, RandomScorer, TableScorer

SOURCE = "x y z"
LOST = Verdict.SEARCH_ERROR, Verdict.BOTH


def spelled(scorer, tokens):
    return " ".join(scorer.vocabulary[token] for token in tokens if token != END)


def every_diagnosis(settings, seeds, size):
    for seed in seeds:
        scorer = RandomScorer(size, limit=3, seed=seed, spread=0.8)
        oracle, trace = Oracle(scorer, SOURCE, settings), trace_search(scorer, SOURCE, settings)
        oracle.beam_search, oracle.score = cache(oracle.beam_search), cache(oracle.score)
        for tokens in oracle.outputs():
            yield oracle, trace, tokens, diagnose(scorer, trace, spelled(scorer, tokens))


def brute_force_verdict(oracle, tokens, winner):
    if not oracle.reachable(tokens):
        return Verdict.UNREACHABLE
    if tokens == winner:
        return Verdict.FOUND
    better = oracle.score(tokens) > oracle.score(winner)
    return Verdict.SEARCH_ERROR if better else Verdict.MODEL_ERROR


def check_verdict(oracle, tokens, winner, result):
    verdict = brute_force_verdict(oracle, tokens, winner)
    if result.verdict is Verdict.BOTH:
        assert verdict is Verdict.SEARCH_ERROR
        assert oracle.score(result.beaten_by.winner.tokens) > oracle.score(tokens)
    else:
        assert result.verdict == verdict


def test_every_verdict_against_brute_force():
    seen = Counter()
    for settings in [
        Settings(width=1, banned=("t2",), min_length=1),
        Settings(width=3, coverage_penalty=0.5, no_repeat=1, length_penalty=2),
    ]:
        for oracle, _, tokens, result in every_diagnosis(settings, range(3), size=6):
            finished, steps = oracle.beam_search(settings.width)
            check_verdict(oracle, tokens, finished[0], result)
            seen[result.verdict] += 1
            if result.verdict is Verdict.UNREACHABLE:
                continue
            assert result.score == pytest.approx(oracle.score(tokens), abs=1e-5)
            if tokens in finished:
                assert result.fall is None
                continue
            candidates, fallen = steps[result.fall.step - 1], tokens[: result.fall.step]
            assert result.fall.rank == candidates.index(fallen) + 1 > settings.width
            gap = oracle.score(candidates[settings.width - 1]) - oracle.score(fallen)
            assert result.fall.gap == pytest.approx(gap, abs=1e-5)
            seen["unlisted"] += result.fall.rank > settings.width + 8
            if result.verdict in LOST:
                width = next(w for w in range(1, 65) if tokens in oracle.beam_search(w)[0])
                assert result.rescue.width == width
                assert result.rescue.winner.tokens == oracle.beam_search(width)[0][0]
    assert all(seen[kind] for kind in {*Verdict, "unlisted"} - {Verdict.BOTH}), seen


def test_verdicts_under_the_transformers_rule():
    settings = Settings(width=2, rule="transformers", length_penalty=3, early_stopping=True)
    stopped = 0
    for oracle, trace, tokens, result in every_diagnosis(settings, range(12), size=3):
        check_verdict(oracle, tokens, trace.hypotheses[0].tokens, result)
        if result.verdict in LOST:
            stopped += result.fall.rank is None
            wider = trace_search(
                oracle.scorer, SOURCE, replace(settings, width=result.rescue.width)
            )
            assert wider.follow(tokens)[-1].fate == "finished"
    assert stopped


def test_a_model_error_names_the_tokens_that_lose_most():
    scorer = TableScorer(GARDEN_PATH)
    result = diagnose(scorer, trace_search(scorer, "x"), "a dog")
    assert result.verdict is Verdict.MODEL_ERROR
    losses = [(loss.candidate.label, loss.favourite) for loss in result.losses]
    assert losses == [("dog", "cat"), ("a", "the")]


@pytest.mark.parametrize(
    ("settings", "expected", "obstacle"),
    [
        (Settings(), "a zebra", "“zebra” is not in the model's vocabulary"),
        (Settings(max_length=1), "a cat", "over the maximum length"),
        (Settings(min_length=3), "a cat", "step 3 is under the minimum length"),
        (Settings(prefix=("the",)), "a cat", "step 1 is not the forced prefix"),
        (Settings(banned_at=((2, "cat"),)), "a cat", "“cat” at step 2 is banned"),
        (Settings(no_repeat=1), "a a", "repeated n-gram"),
        (Settings(), "a </s> cat", "after the end token"),
    ],
)
def test_an_unreachable_output_names_its_obstacle(settings, expected, obstacle):
    scorer = TableScorer(GARDEN_PATH)
    result = diagnose(scorer, trace_search(scorer, "x", settings), expected)
    assert result.verdict is Verdict.UNREACHABLE
    assert obstacle in result.obstacle


def test_an_unknown_word_is_reported_unless_attention_copies_it():
    scorer = TableScorer({"": {"hi": 1}, "hi": {"you": 0.6, "<unk>": 0.4}})
    scorer.unknown_token = scorer.token_ids["<unk>"]
    trace = trace_search(scorer, "hello Al Bo", Settings(width=1))
    copied, other = (diagnose(scorer, trace, text) for text in ("hi Al", "hi Bo"))
    assert copied.verdict is other.verdict is Verdict.MODEL_ERROR
    assert (copied.unknown, other.unknown) == ((), ("Bo",))


def test_a_sweep_shows_where_the_winner_changes():
    scorer = TableScorer(GARDEN_PATH)
    outcomes = list(sweep_widths(scorer, trace_search(scorer, "x")))
    assert [(o.width, o.winner.text) for o in outcomes[:2]] == [(1, "the dog"), (2, "a cat")]
    assert 5 in [outcome.width for outcome in outcomes]
