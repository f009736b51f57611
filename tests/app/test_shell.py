"""Launching, opening, moving about and quitting."""

import subprocess
import sys
import threading

import pytest

from app_driver import QUICK, running
from fasttext_engine.errors import InputError, ModelFileError
from fasttext_explorer.cli.launching import make_app
from fasttext_explorer.cli.main import main
from inspected import SAMPLE, sample_model, saved

FIRST_FRAME = """
import asyncio, sys
from fasttext_explorer.cli.launching import make_app

async def first_frame():
    app = make_app(sys.argv[1:])
    app.state.drawn.set = lambda: None  # so that the run never begins
    async with app.run_test() as pilot:
        await pilot.pause()
        print(*(strip.text for strip in app.screen._compositor.render_strips()))
        print({"numpy", "numba"} & set(sys.modules))

asyncio.run(first_frame())
"""


def test_the_first_frame_needs_no_numpy_and_warns_of_the_compile():
    command = [sys.executable, "-X", "utf8", "-c", FIRST_FRAME, str(SAMPLE)]
    shown = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
    assert "train.txt" in shown and "compiles" in shown and shown.endswith("set()\n")


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["explian", "m.bin"], "Did you mean explain?"),
        (["missing.txt"], "missing.txt: No such file"),
        ([SAMPLE.parents[1]], "holds both files"),
        ([SAMPLE, "-epochz", "3"], "did you mean --epoch"),
        ([SAMPLE, "-dim", "0"], "dim must be"),
        ([SAMPLE, "--cell", "gru"], "--cell does not apply"),
        ([SAMPLE, SAMPLE, SAMPLE], "at most two"),
        ([SAMPLE], "needs a terminal"),
    ],
)
def test_a_mistake_gets_one_line_and_no_app(argv, message, capsys):
    assert main(list(map(str, argv))) == 1
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1


async def test_a_damaged_model_ends_the_app_with_its_cause(tmp_path):
    path = saved(sample_model(), tmp_path)
    with pytest.raises(InputError, match="trains nothing"):
        make_app([str(path), "-epoch", "3"])
    path.write_bytes(path.read_bytes()[:5000])
    async with running(path, wait=False) as app:
        await app.until(lambda: app.app.failure)
    assert isinstance(app.app.failure, ModelFileError)


async def test_the_start_screen_trains_the_sample():
    async with running(*QUICK, wait=False) as app:
        await app.see("Train a classifier")
        await app.press("2")
        await app.see("No classifier is open")
        await app.press("enter")
        await app.trained()
        await app.see("words known")
        await app.press("escape", "5", "2", "x", "1")
        assert app.app.view.name == "explain" and app.state.text == "x1"
        await app.press("escape", "escape")
        assert app.app.view.name == "errors" and app.state.text == "x1"


async def test_a_picked_table_with_unclear_columns_is_asked_about(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "[b]in").mkdir()
    rows = (f"this is line {n} of it,{'xy'[n % 2]},{'uvw'[n % 3]}\n" for n in range(90))
    (tmp_path / "[b]in" / "t.csv").write_text("a,b,c\n" + "".join(rows))
    async with running() as app:
        await app.press("o", "enter", "enter")
        await app.see("A classifier: choose the columns next")
        await app.press("enter")
        await app.see("holds the label?")
        await app.press("down", "enter")
        await app.trained()
        assert sorted(app.state.run.model.core.label_names) == ["u", "v", "w"]
        await app.press("c")
        assert app.app.clipboard.endswith("--label-column c")


async def test_a_second_file_is_for_validation(tmp_path):
    (valid := tmp_path / "valid.txt").write_bytes(
        b"".join(SAMPLE.read_bytes().splitlines(True)[:40])
    )
    async with running(SAMPLE, valid, *QUICK) as app:
        scored = app.state.run.evaluation_set
        assert (
            "scored on valid.txt" in app.screen and len(scored.corpus) == 40 and not scored.held_out
        )


async def test_quitting_offers_to_save_unsaved_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running(SAMPLE, *QUICK) as app:
        await app.press("q", "escape", "ctrl+q")
        await app.see("Not saved: run 1")
        assert app.app.return_code is None
        await app.press("enter")
        await app.pilot.press("enter")
        await app.until(lambda: app.app.return_code == 0)
    assert (tmp_path / "train.bin").exists()


async def test_help_and_the_palette_know_every_action():
    async with running(SAMPLE, *QUICK) as app:
        await app.press("question_mark")
        await app.see("Train again, with the settings shown")
        await app.press("escape", "ctrl+p")
        await app.type("train again")
        await app.see("Train again")
        await app.press("enter")
        await app.until(lambda: len(app.state.runs) == 2)


async def test_only_the_latest_question_is_answered_and_an_error_is_a_message(tmp_path):
    def refuse():
        raise InputError("No [/b] here.")

    async with running(saved(sample_model(), tmp_path)) as app:
        view, gate, answers = app.app.view, threading.Event(), []
        for work in (gate.wait, lambda: "second", lambda: "third"):
            view.ask(work, answers.append, key="test")
        gate.set()
        await app.settle()
        assert answers == ["third"]
        view.ask(refuse, answers.append, key="test")
        await app.see("No [/b] here.")


async def test_a_tick_while_the_app_closes_draws_nothing(tmp_path):
    async with running(saved(sample_model(), tmp_path)) as app:
        await app.tab("1")
        await app.app.view.remove()
        app.state.run.updates += 1
        app.app.sync()
        assert not app.app.faults


async def test_every_view_survives_a_terminal_with_no_room():
    async with running(SAMPLE, *QUICK, "-lr", "1e25") as app:
        await app.pilot.resize_terminal(2, 30)
        await app.press("down", "down", "down", "delete", "r")
        await app.trained()
        for number in "23456712":
            await app.tab(number)
        await app.pilot.resize_terminal(80, 24)
        await app.see("words known")


async def test_the_palette_offers_only_what_can_be_done():
    async with running() as app:
        await app.press("ctrl+p")
        assert "Open data" in app.screen
        assert "Pause training" not in app.screen and "Save the model" not in app.screen
