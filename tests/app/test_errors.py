import math
import re

import pytest

from app_driver import running
from fasttext_engine.analysis.scores import score
from fasttext_explorer.views.errors import scores as scores_view
from inspected import SAMPLE, sample, sample_model, saved


def headline_start(scores):
    low, high = scores.precision_interval
    digits = 0 if high - low > 0.02 else 1
    return f"precision at {scores.k} {scores.precision:.{digits}%} ({100 * low:.{digits}f}–"


async def test_training_lines_are_named_and_the_threshold_changes_the_scores(tmp_path):
    predictor = sample_model(epoch=1)
    async with running(saved(predictor, tmp_path), SAMPLE, size=(80, 24)) as app:
        await app.press("5")
        assert headline_start(score(predictor, sample())) in app.screen
        assert f"on {len(sample()):,} training lines" in " ".join(app.screen.split())
        await app.press("t", "down", "down", "right", "k")
        scores = score(predictor, sample(), 2, 0.11)
        assert headline_start(scores) in app.screen and f"recall {scores.recall:.0%}" in app.screen
        assert app.app.view.command()[3:] == ["-k", 2, "--threshold", 0.11]

        await app.press("x")
        label, predicted = app.app.focused.pair
        await app.press("enter")
        assert f": {label} → {predicted}" in app.screen
        await app.press("escape", "l")
        label = app.app.focused.item.label
        await app.press("enter")
        assert f"{label} is confused with" in app.screen
        await app.press("escape", "h")
        assert f"{label}  code" in app.screen
        await app.press("t")
        await app.trained()
        await app.press("5", "r")
        assert "held-out lines" in " ".join(app.screen.split())
        assert "lines that model.bin trained on" in app.screen


async def test_a_run_is_scored_on_held_out_lines_compared_and_audited():
    async with running(SAMPLE, "-epoch", 3, "-dim", 8) as app:
        await app.press("5")
        assert f"precision at 1 {app.state.run.score:.0%} (" in app.screen
        assert "held-out lines" in app.screen
        await app.press("r")
        assert "no other run" in app.screen
        await app.press("n")
        await app.trained()
        await app.see("They disagree on")
        await app.press("enter")
        mine, theirs = app.app.focused.item
        assert mine.predicted != theirs.predicted
        await app.press("w")
        assert "Compare run 1 with" in app.screen

        await app.press("a", "enter")
        suspect = app.app.focused.item
        await app.press("enter")
        assert (app.app.view.name, app.state.text) == ("explain", suspect.text)


async def test_a_threshold_is_offered_and_each_mistake_is_explained_by_its_own_fold():
    async with running(SAMPLE, size=(80, 24)) as app:
        assert "cross-validated lines" in app.screen and "With a quarter of the lines" in app.screen
        assert "1,050 cross-validated " in app.screen.splitlines()[1]
        assert not re.search(r"run 1 .*\.\d%", app.screen)  # its interval is six points wide
        await app.press("5", "t", "n")
        scored = app.state.run.evaluation_set
        threshold = scored.answers.cutoff_for(0.95).threshold
        assert app.app.view.threshold == threshold > 0.5 and "Reliability" in app.screen
        assert f"Threshold {threshold:g} gives 95% precision" in app.screen
        assert f"│ {threshold:g} " in app.screen  # on the slider, with all its digits
        await app.press("right")
        assert app.state.threshold == math.floor(100 * threshold + 1) / 100
        for mistake in scored.answers.mistakes()[:20]:
            app.state.look_at(text=mistake.text, held_out=True)
            assert app.state.model.predict(mistake.text)[1][0] == pytest.approx(mistake.probability)


async def test_a_model_alone_opens_on_each_labels_strongest_words(tmp_path):
    async with running(saved(sample_model(), tmp_path)) as app:
        await app.press("5", "f")
        await app.type("refund")
        await app.press("enter", "enter")
        assert "Scores need labelled data" in app.screen
        word = app.app.focused.item.text
        await app.press("enter")
        assert "refund" in word and app.state.subject.word == word


async def test_recall_is_shown_against_what_k_answers_could_reach(tmp_path):
    path = tmp_path / "tags.txt"
    path.write_text("".join(f"__label__a{n % 3} __label__b{n % 2} w{n % 6}\n" for n in range(40)))
    async with running(path, "-dim", 8) as app:
        await app.press("5")
        assert "of a possible 50.0%" in app.screen and "macro F1" not in app.screen
        await app.press("k")
        assert "precision at 2" in app.screen and "macro F1" in app.screen


async def test_a_huge_file_is_scored_on_spaced_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(scores_view, "MOST_TOKENS", len(sample().tokens) // 2 + 1)
    async with running(saved(sample_model(), tmp_path), SAMPLE) as app:
        await app.press("5")
        assert f"on {(len(sample()) + 1) // 2:,} training lines, evenly spaced" in app.screen


async def test_lines_left_out_of_the_scores_are_told_in_full(tmp_path):
    (path := tmp_path / "test.txt").write_text("__label__spam win\n" + "__label__novel hi\n" * 9)
    async with running(saved(sample_model(), tmp_path), path, size=(80, 24)) as app:
        await app.press("5")
        await app.see("9 whose labels the model has never seen")
        await app.see("(__label__novel)")
