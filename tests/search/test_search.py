from dataclasses import replace

import numpy as np
import pytest

from fasttext_engine.errors import InputError
from fasttext_engine.search.beam import NOTHING, Search
from fasttext_engine.search.generation import generate
from fasttext_engine.search.scorer import Prediction
from fasttext_engine.search.settings import RULES, Settings
from fasttext_engine.search.trace import Fate, trace_search
from toy_scorers import END, GARDEN_PATH, Oracle, PathBatch, RandomScorer, TableScorer

SOURCE = "x y z"
VARIANTS = [
    Settings(length_penalty=0),
    Settings(),
    Settings(length_penalty=2, coverage_penalty=0.4),
    Settings(length_penalty=-0.5),
    Settings(min_length=2, no_repeat=1),
    Settings(no_repeat=2, banned=("t2",), length_penalty=3),
    Settings(prefix=("t3",), banned=("t3",), banned_at=((2, "t1"),), coverage_penalty=0.1),
]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("size", [3, 16, 37, 1000])
def test_width_one_is_greedy(rule, size):
    for seed in range(10):
        scorer, greedy = RandomScorer(size, limit=8, seed=seed), ()
        while len(greedy) < 8 and END not in greedy:
            greedy += (int(scorer.predict(SOURCE, greedy)[0].argmax()),)
        settings = Settings(width=1, rule=rule)
        (winner,) = generate(scorer, [SOURCE], settings)
        assert winner.tokens == greedy
        assert winner.score == pytest.approx(Oracle(scorer, SOURCE, settings).score(greedy), 1e-5)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_wide_beam_is_exhaustive(rule, variant):
    settings = replace(variant, width=200, rule=rule)
    for seed in range(4):
        scorer = RandomScorer(seed=seed)
        oracle = Oracle(scorer, SOURCE, settings)
        outputs = sorted(filter(oracle.reachable, oracle.outputs()), key=oracle.score, reverse=True)
        found = trace_search(scorer, SOURCE, settings).hypotheses
        assert [hypothesis.tokens for hypothesis in found] == outputs
        assert [h.score for h in found] == pytest.approx(list(map(oracle.score, outputs)), abs=1e-4)
        assert found[0].log_prob == pytest.approx(oracle.log_prob(outputs[0]), abs=1e-5)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_step_matches_a_plain_beam_search(variant):
    for seed in range(8):
        scorer, width = RandomScorer(size=5 + 4 * seed, limit=6, seed=seed), 2 + seed % 3
        settings = replace(variant, width=width)
        finished, steps = Oracle(scorer, SOURCE, settings).beam_search(width)
        trace = trace_search(scorer, SOURCE, settings)
        assert [hypothesis.tokens for hypothesis in trace.hypotheses] == finished[:width]
        for step, candidates in zip(trace.steps, steps, strict=True):
            listed = [c.tokens for c in step.candidates if c.fate is not Fate.BLOCKED]
            assert listed == candidates[: width + 8]
            assert step.cut == min(width, len(candidates))
            for c in step.candidates:
                before = c.parent.log_prob if c.parent else 0
                assert (before + c.token_log_prob) / c.divisor + c.coverage == pytest.approx(
                    c.score
                )


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("variant", VARIANTS)
def test_batches_and_shortcuts_do_not_change_the_winner(rule, variant):
    scorer = RandomScorer(size=6, limit=9, spread=2.5)
    scorer.batch_rows = 40
    sources = [" ".join(f"w{index}" for _ in range(1 + index % 5)) for index in range(60)]
    settings = replace(variant, width=3, rule=rule)
    alone = [trace_search(scorer, source, settings).hypotheses[0] for source in sources]
    assert generate(scorer, ["", *sources, " "], settings, threads=2) == [NOTHING, *alone, NOTHING]


@pytest.mark.parametrize("variant", VARIANTS)
def test_early_pruning_changes_only_winners_that_it_leaves_in_doubt(variant):
    scorer, settings = RandomScorer(size=8, limit=7, spread=2), replace(variant, width=3)
    sources = [f"w{index} x" for index in range(150)]
    right = Search(scorer, sources, settings).run().winners()
    pruned = Search(scorer, sources, settings, best_only=True, prune_early=True).run()
    sure = [index for index, doubt in enumerate(pruned.in_doubt()) if not doubt]
    winners = pruned.winners()
    assert sure and [winners[index] for index in sure] == [right[index] for index in sure]


def test_generate_hurries_over_a_sure_model_and_redoes_what_that_gets_wrong(monkeypatch):
    class Sure(TableScorer):
        """Only for the source "x" does the leader lose all that it had."""

        def predict(self, source, tokens):
            logits, attention = super().predict(source, tokens)
            return logits * (source != "x" or tokens[:1] != (1,)), attention

    scorer = Sure({"": {"a": 0.9, "b": 0.1}, "?": dict.fromkeys("cdefghijklmnopq", 1)})
    sources, rows, step = ["long"] * 200 + ["x"], [], PathBatch.step
    settings = Settings(width=2, length_penalty=0, max_length=2)
    assert Search(scorer, ["x"], settings, best_only=True, prune_early=True).run().in_doubt() == [
        True
    ]
    monkeypatch.setattr(PathBatch, "step", lambda *args: rows.append(len(args[1])) or step(*args))
    outputs = generate(scorer, sources, settings, threads=1)
    assert [output.text for output in outputs] == ["a"] * 200 + ["b"]
    assert sum(rows) < 2.5 * len(sources)  # the whole beam has three rows for each


def test_long_sources_go_in_smaller_batches(monkeypatch):
    scorer, sizes = RandomScorer(limit=1), []
    start = scorer.start
    monkeypatch.setattr(scorer, "start", lambda *args: sizes.append(len(args[0])) or start(*args))
    generate(scorer, ["x" * 20_000] * 30, threads=1)
    assert sizes[:3] == [10, 10, 10]


def test_tensorflows_worked_step():
    class Worked(RandomScorer):
        def predict(self, source, tokens):
            logits = np.full(5, 1e-4 if len(tokens) == 2 else -np.inf, np.float32)
            if len(tokens) < 2:  # three beams of length 2, each with probability 1/3
                logits[[4] if tokens else [1, 2, 3]] = 0
            elif tokens[0] == 1:
                logits[[2, 3]] = 1.9, 2.1
            elif tokens[0] == 2:
                logits[[3, 4]] = 3.1, 0.9
            return logits, np.ones(1, np.float32)

    steps = trace_search(Worked(5, limit=3), "x", Settings(width=3)).steps
    kept = steps[2].candidates[: steps[2].cut]
    assert [candidate.token for candidate in kept] == [3, 3, 2]
    assert [steps[1].candidates.index(candidate.parent) for candidate in kept] == [1, 0, 0]


def test_an_evicted_output_can_still_win():
    table = {"": {"a": 0.7, "</s>": 0.3}, "a": {"a": 0.5, "b": 0.5}}
    table |= {path: {"a": 0.5, "b": 0.5} for path in ["a a", "a b"]}
    trace = trace_search(TableScorer(table), "x", Settings(width=2, length_penalty=0))
    assert trace.steps[1].candidates[2].fate is Fate.EVICTED
    assert trace.hypotheses[0].tokens == (END,)


def test_blocked_candidates_are_listed_with_their_reason():
    trace = trace_search(TableScorer(GARDEN_PATH), "x", Settings(width=1, banned=("the",)))
    blocked = trace.steps[0].candidates[-1]
    assert (blocked.label, blocked.fate, blocked.reason) == ("the", Fate.BLOCKED, "banned")
    assert trace.hypotheses[0].text == "a cat"


def test_an_unknown_token_copies_the_attended_word():
    scorer = TableScorer({"": {"hi": 1}, "hi": {"<unk>": 1}})
    scorer.unknown_token = scorer.token_ids["<unk>"]
    outputs = generate(scorer, ["hello Zoë", "hello Al and Bo"])
    assert [output.text for output in outputs] == ["hi Zoë", "hi Al"]


def test_constraints_that_allow_nothing_give_no_output():
    settings = Settings(banned=("</s>", "t1"))
    assert trace_search(RandomScorer(2), SOURCE, settings).hypotheses == ()
    assert generate(RandomScorer(2), [SOURCE], settings) == [NOTHING]


@pytest.mark.parametrize(
    ("prediction", "message"),
    [
        (Prediction(np.zeros((1, 3))), "logits of"),
        (Prediction(np.zeros((2, 20))), "logits of"),
        (Prediction(np.zeros((1, 20)), np.zeros((1, 2))), "attention of"),
        (Prediction(np.array([[0.0] * 19 + [np.nan]])), "NaN"),
        (Prediction(np.array([[np.inf] + [0.0] * 19])), "NaN or infinity"),
        (Prediction(np.full((1, 20), np.nan)), "NaN"),
    ],
)
def test_a_faulty_scorer_is_named(prediction, message, monkeypatch):
    monkeypatch.setattr("toy_scorers.PathBatch.step", lambda *_: prediction)
    with pytest.raises(InputError, match=message):
        generate(RandomScorer(20), [SOURCE])


@pytest.mark.parametrize(
    "changes",
    [
        {"width": 0},
        {"width": 2.5},
        {"width": None},
        {"length_penalty": "1"},
        {"length_penalty": float("nan")},
        {"coverage_penalty": -1},
        {"min_length": 5, "max_length": 4},
        {"banned": ("nonsense",)},
        {"prefix": "t1"},
        {"banned_at": ((0, "t1"),)},
    ],
)
def test_bad_settings_are_refused(changes):
    with pytest.raises(InputError):
        generate(RandomScorer(), [SOURCE], Settings(**changes))


def test_a_source_that_is_not_text_is_named():
    with pytest.raises(InputError, match="Source 2 is nan"):
        generate(RandomScorer(), [SOURCE, float("nan")])


def test_two_traces_differ_from_the_first_step_that_keeps_other_outputs():
    scorer, settings = TableScorer(GARDEN_PATH), Settings(width=2)
    trace = trace_search(scorer, "x", settings)
    for ban, step in [((1, "a"), 1), ((2, "dog"), 2), ((2, "end"), None)]:
        other = trace_search(scorer, "x", replace(settings, banned_at=(ban,)))
        assert trace.first_difference(other) == step
