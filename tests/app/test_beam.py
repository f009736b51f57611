import csv
import json
import random
import threading
from contextlib import asynccontextmanager

import pytest
from textual.events import AppBlur
from textual.widgets import Input

from app_driver import Driver, running
from fasttext_engine.search import Settings
from fasttext_engine.seq2seq.tokens import join
from fasttext_engine.workflows import decoders
from fasttext_explorer.cli.main import main
from fasttext_explorer.samples import sample_path
from fasttext_explorer.scorer_app import scorer_app
from fasttext_explorer.views.beam.keys import KEYS
from toy_scorers import GARDEN_PATH, PathBatch, RandomScorer, TableScorer


@pytest.fixture
def beam(monkeypatch):
    """Open the Beam view on a toy model, by default the garden path's."""

    @asynccontextmanager
    async def beam(scorer=None, size=(80, 24), source="x y"):
        scorer = scorer or TableScorer(GARDEN_PATH)
        scorer.example = source
        monkeypatch.setattr(decoders, "open_scorer", lambda _: scorer)
        async with running("hf:toy", size=size) as app:
            await app.see("step 1 of")
            yield app

    return beam


async def expect(app, text):
    await app.press("x")
    await app.type(text)
    await app.press("enter")


def line_with(app, text):
    return next(line for line in app.screen.splitlines() if text in line)


def sentences(app):
    return " ".join(app.screen.split())


def winner(app):
    return app.app.view.answer.paths.trace.hypotheses[0].text


async def test_a_search_error_is_found_and_cured(beam):
    async with beam() as app:
        await expect(app, "a cat")
        await app.see("FOUND")
        await app.press(*["minus"] * 4)
        await app.see("It wins at width 2.")
        assert "SEARCH ERROR" in app.screen and "was a cat" in app.screen
        lines = app.screen.splitlines()
        cut = lines.index(line_with(app, " cut "))
        assert lines[cut - 1].split()[1:6] == ["1★", "the", "−0.51", "−0.51", "−0.51"]
        assert "▌" in lines[cut + 1] and "◆ a" in lines[cut + 1]
        await app.press("w")
        await app.see("2–64")
        await app.press("plus")
        await app.see("FOUND")


async def test_stepping_follows_the_chosen_output_and_shows_its_sum(beam):
    async with beam() as app:
        await app.press("up", "right")
        await app.see("step 2 of")
        # ln 0.6 + ln 0.35 = -1.561, and (7/6)^0.6 = 1.097
        await app.see("(−0.511 before + −1.050 token) ÷ 1.097 for length 2 = −1.423")
        await app.press("left", "left")
        assert "step 1 of" in app.screen and "the" in line_with(app, "▌")
        await app.press("space")
        await app.until(lambda: app.app.view.cursor.at_end and not app.app.view.playing)


async def test_forcing_banning_and_undoing(beam):
    async with beam() as app:
        await app.press("up", "f")
        assert winner(app) == "the dog" and "forced the" in app.screen
        await app.press("right", "b")
        assert winner(app) == "the cat" and "dog at 2" in app.screen
        assert "⊘" in line_with(app, "▌") and "· banned" in line_with(app, "probability")
        await app.press("b")
        assert winner(app) == "the dog"
        await app.press("left", "B")
        assert winner(app) == "a cat" and app.app.view.settings.prefix == ()
        await app.press("u")
        assert winner(app) == "the dog"
        await app.press("r", "F")
        await app.type("a dog")
        await app.press("enter")
        assert winner(app) == "a dog"


async def test_numbers_are_typed_and_mistakes_are_messages(beam):
    async with beam() as app:
        await app.press("slash", "tab", "tab")
        for typed, shown in [("many", "a whole number"), ("0", "from 1 to"), ("1", "was a cat")]:
            await app.type(typed)
            await app.press("tab", "shift+tab")
            await app.until(lambda shown=shown: shown in app.told + app.screen, patience=20)
        await app.press("enter", "right_square_bracket", "right_curly_bracket")
        settings = app.app.view.answer.paths.trace.settings
        assert (settings.length_penalty, settings.coverage_penalty) == (0.8, 0.1)
        await app.press("slash")
        await app.type("")
        await app.see("The source is empty.")
        await app.press("enter", "right", "f", "w", "d")


async def test_the_other_verdicts(beam):
    async with beam() as app:
        await expect(app, "a dog")
        await app.see("MODEL ERROR")
        assert "step 2 of" in app.screen and "where the winner has “cat”" in sentences(app)
        await expect(app, "a zebra")
        await app.see("“zebra” is not in the model's vocabulary")


async def test_attention_and_clicks(beam):
    async with beam(size=(160, 48), source="uno dos") as app:
        await app.see("uno dos")
        assert line_with(app, "│ cat ").split("│ cat ")[1].split()[:2] == ["·", "███"]
        lines = app.screen.splitlines()
        row = lines.index(line_with(app, "end 32%"))
        await app.pilot.click(offset=(lines[row].index("end 32%"), row))
        await app.see("step 2 of")
        assert "the end" in line_with(app, "▌")


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
async def test_the_cut_stays_in_view_in_a_wide_and_long_search(beam, size):
    scorer = RandomScorer(size=60, limit=30)
    scorer.excluded_tokens = scorer.end_tokens
    async with beam(scorer, size) as app:
        await app.press(*["plus"] * 5)
        for key in ["home", "right", "end", "left", "down", "down"]:
            await app.press(key)
            assert all(part in app.screen for part in ["of 30", " cut ", "▌", "▾"]), app.screen


async def test_users_text_stays_text(beam):
    scorer = TableScorer({"": {"[/b]": 0.5, "\x1b[31m": 0.3, "日本🙂": 0.2}})
    async with beam(scorer, (160, 48), source="[/i] \x1b[2J") as app:
        await expect(app, "[bold]")
        await app.press("f", "w")
        assert all(text in app.screen for text in ["[/b]", "\\x1b[31m", "日本🙂", "“[bold]”"])
        assert "\x1b" not in app.screen


async def test_random_keys_break_nothing(beam):
    keys = [binding.key.split(",")[0] for binding in KEYS if binding.key not in "xF"]
    rng = random.Random(0)
    async with beam(RandomScorer(size=3, limit=4)) as app:
        await expect(app, "t1 t2 t2")
        await app.press(*["B", "up"] * 6, "r", *rng.choices(keys, k=40), "r")
        assert app.app.view.answer.paths.trace.hypotheses


async def test_a_programs_own_scorer_can_be_stepped_through():
    async with scorer_app(TableScorer(GARDEN_PATH)).run_test() as pilot:
        app = Driver(pilot)
        await app.until(lambda: "The source is empty" in app.screen)
        await app.press("slash")
        await app.type("un chat")
        await app.see("winner   a cat")


async def test_the_view_agrees_with_the_commands(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running(sample_path("pairs.tsv"), "--epoch", 1) as app:
        await app.press("6")
        await app.see("the car is red")
        await app.press("m", "minus", "right", "b")
        view = app.app.view
        app.state.decoder.save("model.ftx")
        shown, source, command = winner(app), view.question.source, view.command()
        await app.press("e")
        await app.type("steps.csv")
        await app.press("enter")
    with open("steps.csv", encoding="utf-8-sig") as file:
        assert {row["fate"] for row in csv.DictReader(file)} >= {"live", "pruned", "finished"}
    assert any(word.startswith("--ban-at=") for word in command)
    capsys.readouterr()
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["hypotheses"][0]["text"] == shown
    (tmp_path / "source.txt").write_text(source)
    flags = [word for word in command[3:] if not word.startswith("--expect")]
    assert main(["generate", "model.ftx", "source.txt", *flags]) == 0
    assert capsys.readouterr().out == shown + "\n"


async def test_a_model_with_no_examples_says_how_to_get_some(beam):
    async with beam() as app:
        await app.press("escape", "1")
        assert "with a file of pairs" in app.screen


async def test_train_offers_no_settings_for_a_model_from_elsewhere(beam):
    async with beam() as app:
        assert "/ source" in app.screen
        await app.press("1")
        assert "trained elsewhere" in app.screen
        assert "bridge" not in app.screen and "retrain" not in app.screen


async def test_tokens_read_as_text(beam):
    tokens = ["Puis", "‿-‿", "je", "‿,"]
    table = {" ".join(tokens[:at]): {token: 0.9} for at, token in enumerate(tokens)}
    scorer = TableScorer(table)
    scorer.join = lambda tokens: join(tokens, "word")
    async with beam(scorer) as app:
        await app.press("right", "right", "right")
        await app.see("Puis-je,")
        await expect(app, "Puis ‿, ‿.")
        assert "‿" not in "".join(app.screen.splitlines()[3:])
        await app.press("v")
        await app.see("v outputs · z zoom")


async def test_the_token_that_the_model_prefers_is_in_sight_in_a_narrow_pane(beam):
    async with beam(size=(120, 48)) as app:
        await expect(app, "a dog")
        await app.see("2.20 behind cat")


async def test_a_number_applies_only_when_it_is_complete(beam):
    async with beam(size=(81, 24)) as app:
        view = app.app.view
        for name, typed in [("length_penalty", "0,8"), ("width", "2000")]:
            view.knobs.boxes[name].focus()
            await app.settle()
            await app.press(*typed, "enter")
            assert f"{name} must be" in app.told
            assert view.settings == Settings() and "width 5 length pen. 0.6" in sentences(app)
        await app.press("slash", "tab", "tab", *"128")
        app.app.post_message(AppBlur())  # as when another window comes to the front
        await app.pilot.pause()
        assert view.settings.width == 5 and "esc more keys" in app.screen
        await app.press("enter")
        assert view.answer.paths.trace.settings.width == 128
        await app.press("u")
        assert view.answer.paths.trace.settings.width == 5
        await app.press("slash", "tab", "tab", "9", "escape")
        assert view.settings.width == 5 and not isinstance(app.app.focused, Input)
        await app.press("slash", "tab", "tab", "tab", *"-0.25", "enter")
        assert " -0.25 " in app.screen and "no repeat 0" in app.screen


async def test_every_change_can_be_undone(beam):
    async with beam() as app:
        view = app.app.view
        await app.press("B", "f")
        forced = view.settings.prefix
        await app.press("slash", *"uno", "enter")
        assert view.settings.banned and not view.settings.prefix
        await app.press("u")
        assert view.settings == Settings() and view.question.source == "uno"
        await expect(app, "a dog")
        await app.press("n")
        assert view.question.pair == ("x y", "")
        await app.press("p")
        assert view.question.pair == ("uno", "a dog")
        await app.press("n", "u")
        assert view.question.pair == ("uno", "a dog")
        await app.press(*"uuuu")
        assert view.question.pair == ("x y", "") and view.settings.prefix == forced


async def test_ctrl_c_also_cancels_a_search_that_waits_its_turn(beam):
    scorer, gate, widths = TableScorer(GARDEN_PATH), threading.Event(), []
    async with beam(scorer) as app:

        def start(sources, width, attention):
            widths.append(width)
            gate.wait(60)
            return PathBatch(scorer, sources)

        scorer.start = start
        await app.pilot.press("plus", "plus", "ctrl+c")
        gate.set()
        await app.see("Cancelled.")
        assert widths == [6]


async def test_a_cut_off_output_is_plain_to_see_and_a_key_lifts_the_limit(beam):
    table = {"": {"a": 1}, "a": {"b": 1}, "a b": {"c": 1}}
    async with beam(TableScorer(table, limit=2)) as app:
        await app.see("cut off at 2 tokens: L doubles the limit")
        assert "max 2 " in app.screen
        await app.press("L")
        assert winner(app) == "a b c" and "cut off at" not in app.screen


async def test_a_search_error_is_shown_with_nothing_expected(beam):
    async with beam() as app:
        await app.see("NO SEARCH ERROR")
        await app.press(*["minus"] * 4, "right", "d")
        assert "SEARCH ERROR Width 32 finds “a cat”" in sentences(app)
        assert "step 1 of" in app.screen and "▲  a" in line_with(app, "▌")
        await expect(app, "the dog")
        assert "FOUND" in app.screen and "make the output worse" in sentences(app)


async def test_search_and_model_are_both_blamed(beam):
    table = {**GARDEN_PATH, "": {"the": 0.4, "a": 0.32, "my": 0.28}, "my": {"dog": 0.9, "cat": 0.1}}
    async with beam(TableScorer(table)) as app:
        await app.press(*["minus"] * 4)
        await expect(app, "my dog")
        assert "SEARCH AND MODEL ERROR" in app.screen and "loses to “a cat”" in sentences(app)
