"""Typed text is never run as commands, and is never lost."""

import pytest
from textual.events import Paste

from app_driver import running
from fasttext_explorer.cli.main import main
from fasttext_explorer.shell.dialogs import ChoiceDialog
from inspected import SAMPLE, sample_model, saved


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return saved(sample_model(), tmp_path)


@pytest.mark.parametrize(
    ("tab", "text"), [("2", "5 days late"), ("2", "2 days late"), ("3", "1st")]
)
async def test_a_text_may_start_with_a_digit(model, tab, text):
    async with running(model) as app:
        await app.press("1")
        await app.write(tab + text)
        await app.press("enter")
        assert (app.state.text if tab == "2" else app.state.word) == text
        assert len(app.app.screen_stack) == 1 and list(model.parent.iterdir()) == [model]


async def test_a_sentence_outside_a_box_runs_no_commands(model):
    async with running(model, SAMPLE) as app:
        await app.press("5")
        await app.write("why does 1 quit")
        assert "That looked like text" in app.told
        assert app.app.view.name == "errors" and len(app.app.screen_stack) == 1
        await app.press("down", "l")
        assert app.app.view.page == "labels"


async def test_ctrl_v_never_pastes_a_copied_command_and_ctrl_z_undoes_typing(model):
    async with running(model) as app:
        text = app.state.text
        await app.press("escape", "c")
        assert "if it has one" in app.told
        await app.press("slash", "ctrl+v")
        assert app.state.text == text
        await app.press(*"new", "ctrl+z")
        assert app.state.text == text
        await app.press("ctrl+z")
        assert app.state.text == "new"


async def test_why_not_outlives_an_edit_but_not_a_new_text(model):
    async with running(model) as app:
        await app.press("2")
        await app.type("my parcel is late")
        await app.press("escape", "l", "down", "down", "enter", "slash", "end", *" again")
        assert app.state.subject.label is not None
        app.app.focused.select_all()
        app.app.post_message(Paste("I forgot the password"))
        await app.see("I forgot the password")
        assert app.state.subject.label is None


async def test_a_copied_command_runs_on_the_saved_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running(SAMPLE, "-epoch", 8, "-dim", 16, "-thread", 1) as app:
        await app.press("5", "enter")
        mistakes, final = app.app.focused.items, app.state.run.model
        # Once the model has learned a held-out line, it may give the answer that was the rival.
        at = next(n for n, x in enumerate(mistakes) if x.labels[0] in final.predict(x.text)[0][0])
        await app.press(*["down"] * at, "enter", "c")
        assert "save the model first" in app.told
        command = app.app.view.command()
        app.app.clear_notifications()
        await app.press("escape", "a", "c")
        assert "fasttext-explore audit" in app.told and "save the model" not in app.told
        app.state.run.save(app.state.run.file)
    assert main(list(map(str, command))) == 0


async def test_no_choice_is_cut_off():
    choices = [f"text from {'a long column name, ' * 4}label from desk {n}" for n in range(30)]
    for size in ((80, 24), (140, 40)):
        async with running(size=size) as app:
            app.app.push_screen(ChoiceDialog("Open", "Which?", choices))
            await app.press("end")
            assert "desk 29" in app.screen


async def test_every_column_of_a_wide_table_can_be_chosen(tmp_path):
    names = ["id", "customer wrote", "agent replied", *(f"desk {n}" for n in range(20))]
    rows = ([n, f"where is parcel {n} now", f"we sent it on day {n}"] for n in range(60))
    lines = [names, *([*row, *["ab"[row[0] % 2]] * 20] for row in rows)]
    (tmp_path / "t.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    async with running(tmp_path / "t.csv", "--as", "labels", size=(80, 24), wait=False) as app:
        await app.see("Which column")
        offered = ""
        for key in ("home", "end"):
            await app.press(key)
            offered += app.screen
        assert all(name in offered for name in names)
