import re
import shlex
import threading

import numpy as np
import pytest

from app_driver import QUICK, running
from fasttext_engine.fasttext.formats.files import load_model
from fasttext_engine.runs.monitor import Progress
from fasttext_engine.workflows.training import TrainingRun
from fasttext_explorer.cli.main import main
from fasttext_explorer.samples import sample_path
from fasttext_explorer.views.train.charts import loss_chart, score_chart, smoothed
from fasttext_explorer.widgets.chart import Scale, Series, chart
from fasttext_explorer.workspace.run import ModelRun
from inspected import SAMPLE, sample_model, saved

ENDLESS = (*QUICK, "-epoch", 1_000_000)


def has_curve(screen):
    return sum("⠁" <= char <= "⣿" for char in screen) > 20


def test_the_untrained_score_does_not_set_the_scale():
    run = ModelRun()
    run.curves.add(Progress("training", 0.0, epoch=0.0, valid_loss=2.0, valid_score=0.05))
    assert "5.0%" in "".join(map(str, score_chart([run], 60, 14)))
    assert "2.00" in "".join(map(str, loss_chart([run], 60, 14)))
    for epoch, score in enumerate((0.8, 0.9, 0.95), 1):
        run.curves.add(Progress("training", epoch / 3, epoch=epoch, loss=1.0, valid_score=score))
    assert str(score_chart([run], 60, 14)[-2]).split()[0] == "80%"


async def test_a_file_trains_by_itself_and_runs_are_compared_and_chosen():
    async with running(SAMPLE, *QUICK) as app:
        first = app.state.run
        assert has_curve(app.screen) and f" {first.score:.0%} " in app.screen and first.score > 0.5
        assert len(first.curves.loss) >= 100 and len(first.curves.valid_score) >= 10
        await app.press("right", "r")
        await app.trained()
        second = app.state.run
        assert (first.settings["loss"], second.settings["loss"]) == ("softmax", "hs")
        assert second.settings["dim"] == 16
        rows = [line.split()[:5] for line in app.screen.replace("│", " ").split("\n")]
        assert any(row[:3] == ["━", "run", "2"] and row[3].startswith("hs") for row in rows)
        await app.press("tab", "down")
        assert app.state.run is first
        await app.press("d", "down", "enter")
        assert app.state.runs == [second] and app.state.run is second


async def test_training_pauses_answers_while_it_learns_and_stops():
    async with running(SAMPLE, *ENDLESS, wait=False) as app:
        run = app.state.run
        await app.until(lambda: run.ready)
        await app.press("space")
        await app.see("paused")
        await app.press("2")
        await app.see("as it learns")
        await app.see("words known")
        points, margin = len(run.curves.loss), app.app.view.explained.result.margin
        await app.press("escape", "s")
        await app.see("still training")
        assert len(run.curves.loss) == points
        await app.press("1", "space", "2")
        await app.until(lambda: app.app.view.explained.result.margin != margin)
        await app.press("escape", "ctrl+c")
        await app.trained()
        assert run.stage == "stopped" and run.unsaved and len(run.curves.loss) > points


async def test_saving_asks_before_replacing_and_the_command_trains_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "train.bin").write_text("precious")
    async with running(SAMPLE, *QUICK) as app:
        await app.press("s", "enter", "enter")
        assert path.read_text() == "precious" and app.state.run.unsaved
        await app.press("s", "enter", "down", "enter", "c")
        first, command, saved_bytes = app.state.run, app.app.clipboard, path.read_bytes()
        assert not first.unsaved
        np.testing.assert_array_equal(load_model(path).output, first.model.get_output_matrix())
        await app.press("right", "r")
        await app.trained()
        await app.press("s")
        await app.type("train")
        await app.press("enter", "down", "enter")
        assert app.app.unsaved_runs() == [first]  # its file now holds the other
    assert main(shlex.split(command)[1:]) == 0 and path.read_bytes() == saved_bytes


async def test_divergence_and_wrong_settings_are_named_and_can_be_mended():
    async with running(SAMPLE, *QUICK, "-lr", "1e25", size=(80, 24)) as app:
        await app.see("Training diverged")
        await app.see("Try -lr")
        await app.press("2")
        await app.see("run 1 has no model")
        await app.press("enter", "down", "down", "down", "enter")
        await app.type("fast")
        await app.press("enter")
        await app.see("lr must be a number")
        await app.press("delete", "r")
        await app.trained()
        assert app.state.run.stage == "done"


async def test_plain_text_is_asked_about_and_trains_word_vectors(tmp_path):
    (path := tmp_path / "plain.txt").write_text("the cat sat on the mat all day\n" * 500)
    async with running(path, *QUICK, wait=False) as app:
        await app.see("What should it train?")
        assert not app.state.runs
        await app.press("enter")
        await app.trained()
        assert app.state.run.model.core.settings.model == "skipgram" and has_curve(app.screen)
        await app.press("2")
        await app.see("needs a classifier")


async def test_pairs_train_with_curves_and_save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running(sample_path("pairs.tsv"), "-epoch", 1, "-dim", 16, "--hidden", 32) as app:
        assert "held-out exact match" in app.screen and has_curve(app.screen)
        await app.press("s", "enter", "c")
        assert app.app.clipboard.endswith("--output pairs.ftx --dim 16 --epochs 1 --hidden 32")
    async with running("pairs.ftx") as app:
        assert app.app.view.name == "beam" and app.state.decoder.stage == "opened"


async def test_a_model_never_trains_by_itself_but_can_be_trained_again_on_its_data(tmp_path):
    async with running(saved(sample_model(), tmp_path), SAMPLE) as app:
        assert [run.stage for run in app.state.runs] == ["opened"]
        assert app.state.run.evaluation_set.name == "training lines"
        await app.press("1")
        await app.see("commonest labels")
        await app.press("r")
        await app.trained()
        assert app.state.run.stage == "done" and app.state.run.settings["dim"] == 16


@pytest.mark.parametrize("height", [6, 9, 30])
def test_a_charts_points_stand_at_their_ticks(height):
    series = [Series([(0, 2.0), (1, float("nan")), (2, float("inf")), (3, 2.0)], "blue")]
    lines = [line.plain for line in chart(series, (40, height), 3, Scale(0, 4, "{:g}".format))]
    drawn = [line.split()[0] for line in lines if any("⠁" <= char <= "⣿" for char in line)]
    assert drawn == ["2"] and len(lines) == height


def test_late_losses_that_are_close_are_drawn_apart():
    run = ModelRun()
    for epoch in range(21):
        fall = 4 * 0.3**epoch
        run.curves.add(Progress("training", 0, epoch, loss=0.19 + fall, valid_loss=0.31 + fall))
    lines = [line.plain for line in loss_chart([run], 50, 14)]
    upper, lower = (row for row, line in enumerate(lines) if has_curve(line[-20:-6] * 2))
    assert lower - upper >= 2


async def test_one_of_a_thing_is_not_called_several(tmp_path):
    (path := tmp_path / "one.txt").write_text("__label__a hello\n")
    async with running(path, *QUICK) as app:
        assert "1 line, 1 label " in app.screen
        await app.press("2", "escape")
        await app.see("1 of 1 word known")
        await app.press("t")
        await app.see("is in 1 training line ")
        await app.press("escape", "5")
        await app.see("on 1 training line ")


async def test_word_vectors_open_on_their_neighbours_and_share_their_word(tmp_path):
    (path := tmp_path / "plain.txt").write_text("the kitten sat on the mat all day\n" * 500)
    async with running(path, "--as", "text", *QUICK, size=(80, 24)) as app:
        await app.press("3")
        await app.see("cosine")
        await app.tab("4")
        await app.see("kitten  code")


async def test_the_wait_between_reading_and_learning_is_named(monkeypatch):
    gate, plan = threading.Event(), TrainingRun.__init__
    monkeypatch.setattr(
        TrainingRun, "__init__", lambda *a, **k: plan(*a, **k) if gate.wait() else 0
    )
    async with running(SAMPLE, *QUICK, wait=False) as app:
        await app.until(lambda: app.state.run.stage == "preparing")
        await app.see("Choosing settings")
        gate.set()
        await app.trained()


def test_a_score_that_climbs_from_nothing_has_more_than_two_ticks():
    run = ModelRun()
    for epoch, score in enumerate((0.0, 0.5, 0.9), 1):
        run.curves.add(Progress("training", 0, epoch, valid_score=score))
    assert sum("┤" in line.plain for line in score_chart([run], 40, 15)) > 2


@pytest.mark.parametrize("ends", [(0.16, 0.17), (0.17, 0.16), (0.3, 0.9)])
def test_a_lower_figure_never_stands_above_a_higher_one(ends):
    series = [Series([(0, 5), (1, end), (9, end)], "blue", f"[{end}]") for end in ends]
    lines = chart(series, (40, 14), 9, Scale(0.16, 5, "{:g}".format, log=True))
    shown = [float(tag) for line in lines for tag in re.findall(r"\[(.*?)\]", line.plain)]
    assert ends[1] in shown and shown == sorted(shown, reverse=True)


def test_smoothing_keeps_the_start_and_the_level_and_drops_the_noise():
    points = [(at, 1 + 0.5 * (-1) ** at) for at in range(5000)]
    found = smoothed(points)
    assert found[0] == points[0] and found[-1][0] == 4999 and smoothed([]) == []
    assert all(abs(loss - 1) < 0.02 for at, loss in found if at > 100)


@pytest.mark.parametrize("low", [1e-30, 0.003, 0.097, 0.9])
@pytest.mark.parametrize("height", [4, 6, 11, 30])
def test_a_log_scales_ticks_stand_where_their_figures_are_drawn(height, low):
    def rows(value):
        level = [Series([(0, value), (3, value)], "blue")]
        return [line.plain for line in chart(level, (60, height), 3, Scale(low, 3, repr, log=True))]

    assert all(has_curve("".join(rows(value))) for value in (low, 3))
    ticks = [float(line.split()[0]) for line in rows(1) if "┤" in line]
    assert ticks or low < 1e-9
    for tick in ticks:
        assert [float(line.split()[0]) for line in rows(tick) if has_curve(line)] == [tick]


@pytest.mark.parametrize("height", [23, 24, 25, 36])
async def test_a_settings_description_is_never_cut_off(height):
    async with running(SAMPLE, "-epoch", 1, size=(136, height)) as app:
        assert ("Softmax:" in app.screen) == ("sum to 1." in app.screen) == (height > 23)
