"""The Label view, corrections and predictions, with pandas reading what they write."""

import os
import random
import shutil

import pytest

import fasttext_engine as fasttext
from app_driver import running
from made_data import topics

pd = pytest.importorskip("pandas")
TEXTS, LABELS = topics(240, cue_share=0.8, seed=5)
NAMES = "billing", "delivery", "refund", "other"
TRUTH = {text: NAMES[int(label[-1])] for text, label in zip(TEXTS, LABELS, strict=True)}
LABELLED, WRONG = 120, 7


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def tickets():
    labels = [TRUTH[text] if n < LABELLED else None for n, text in enumerate(TEXTS)]
    labels[WRONG] = NAMES[NAMES.index(labels[WRONG]) - 1]
    frame = pd.DataFrame({"id": range(240), "text": TEXTS, "category": labels, "amount": -1.5})
    frame["opened"] = pd.date_range("2024-01-01", periods=240, freq="h")
    frame.loc[200, "text"] = None
    frame.to_excel("tickets.xlsx", index=False)
    return pd.read_excel("tickets.xlsx")


def question(app):
    return app.app.view.box.question


async def test_the_whole_job_on_a_workbook_loses_no_row_column_or_decision(tickets, tmp_path):
    original, expected = (tmp_path / "tickets.xlsx").read_bytes(), tickets.copy()
    async with running("tickets.xlsx", size=(80, 24)) as app:
        await app.press("5", "enter")
        await app.see(TEXTS[WRONG][:20])
        assert app.app.focused.item.text == TEXTS[WRONG]  # the most confident mistake
        assert app.app.focused.item.file_line == WRONG + 2  # its row in the sheet
        await app.press("g")
        await app.write(TRUTH[TEXTS[WRONG]])
        await app.press("enter")
        await app.see(f"✓ {TRUTH[TEXTS[WRONG]]}")
        expected.loc[WRONG, "category"] = TRUTH[TEXTS[WRONG]]
        await app.press("8")
        await app.see("held-out rows")
        for label in (None, None, "=new [/b]", None):
            text = question(app).text
            expected.loc[expected.text == text, "category"] = label or TRUTH[text]
            await app.write(label or TRUTH[text])
            await app.press("enter")
        skipped = question(app).text
        await app.press("tab", "2")
        await app.press("ctrl+z")
        # A kill leaves what is on disk at this moment, with no chance to write more.
        shutil.copytree(tmp_path, tmp_path / "killed", ignore=shutil.ignore_patterns("killed"))
    os.chdir("killed")
    async with running("tickets.xlsx", size=(80, 24)) as app:
        assert "=new [/b]" in app.state.run.model.core.label_names
        await app.press("8")
        await app.see("5 decisions, unsaved")
        assert question(app).text != skipped
        await app.press("ctrl+s")
        await app.type("tickets.xlsx")
        await app.press("enter")
        assert "would overwrite that input" in app.told
        await app.press("ctrl+s", "enter")
        await app.see("5 decisions, saved")
        await app.press("ctrl+s", "enter")
        assert "Replace?" not in app.screen  # it is the app's own copy
        pd.testing.assert_frame_equal(pd.read_excel("tickets-labelled.xlsx"), expected)
        await app.press("escape", "r")
        await app.trained()
        assert "tickets-labelled.xlsx" in app.state.run.command()
        await app.press("p", "enter", "enter")
        await app.until(lambda: "240 rows, 239 with an answer" in app.told)
        answers = [app.state.run.model.predict(text)[0][0][9:] for text in TEXTS[:50]]
    predicted = pd.read_excel("tickets-labelled-predicted.xlsx")
    pd.testing.assert_frame_equal(predicted[list(expected)], expected)
    assert list(predicted.predicted_label[:50]) == answers
    assert (tmp_path / "killed" / "tickets.xlsx").read_bytes() == original


async def test_a_table_with_no_labels_gets_a_column_and_keys_typed_ahead_stay_in_order():
    pd.DataFrame({"id": range(60), "text": TEXTS[:60]}).to_csv("new.csv", index=False)
    async with running("new.csv", size=(80, 24), wait=False) as app:
        await app.until(lambda: "no labels yet" in app.screen)
        await app.press("end", "enter")
        await app.see("Type this row's label")
        await app.see("tab skip")  # the keys follow the view, though a question came first
        await app.tab("1")
        await app.see("Press 8 to label")
        assert "failed" not in app.screen
        await app.press("2")
        await app.see("label some rows")
        await app.press("enter")
        await app.burst(*"bugg", "backspace", "enter", *"bill", "enter", "1", "tab", *"BU,2")
        await app.burst(*"bi", "enter", "ctrl+z", *"new", "enter")
        view = app.app.view
        given = [view.box.names_of(each.labels) for _, each in view.labelling.history]
        assert given == ["bug", "bill", "bug", "", "bug, bill", "new"]
        lines = [line for line, each in view.labelling.history if each.labels]
        await app.press("escape", "r")
        await app.trained()
        assert [run.stage for run in app.state.runs] == ["done"]
        await app.press("c")
        assert "that file lacks the new labels" in app.told
        await app.press("8", "ctrl+s", "enter")
    saved = pd.read_csv("new-labelled.csv")
    assert list(saved) == ["id", "text", "label"]
    assert list(saved.label[lines][:4]) == ["bug", "bill", "bug", '["bug", "bill"]']
    assert saved.label.count() == len(lines)


async def test_digits_that_are_labels_give_themselves_and_explain_corrects_its_text():
    rng = random.Random(0)
    stars = [rng.choice("135") if n < 40 else "" for n in range(60)]
    pd.DataFrame({"text": TEXTS[:60], "label": stars}).to_csv("stars.csv", index=False)
    async with running("stars.csv") as app:
        await app.press("8", "5", "escape", "2")
        assert [each.labels for _, each in app.state.run.data.labelling.history] == [
            ("__label__5",)
        ]
        await app.type(TEXTS[3])
        await app.press("escape", "g", "3")
        assert app.state.run.data.labelling.changes[3] == ("__label__3",)
        await app.press("slash")
        await app.type("some other words")
        await app.press("escape", "g")
        assert "No row of stars.csv has this text" in app.told


async def test_a_saved_model_guesses_for_new_rows_and_predicts_them_at_the_threshold(tmp_path):
    model = fasttext.train(TEXTS[:200], [TRUTH[text] for text in TEXTS[:200]], epoch=3)
    model.save_model("m.bin")
    pd.DataFrame({"id": range(40), "text": TEXTS[200:]}).to_csv("new.csv", index=False)
    async with running("m.bin", "new.csv", size=(80, 24)) as app:
        await app.press("8", "enter")
        await app.until(lambda: "no labels yet" in app.screen)
        await app.press("enter")
        await app.see("0 of 40 labelled")
        assert len(app.state.runs) == 1
        text = question(app).text
        await app.press("enter")
        assert list(app.app.view.labelling.changes.values()) == [model.predict(text)[0]]
        app.state.threshold = 1.0
        await app.press("escape", "p", "enter", "enter", "r")
        await app.trained()
        answers = app.state.run.model.predict(TEXTS[200:])[0]  # it has not forgotten the others
        assert {labels[0][9:] for labels in answers} == set(NAMES)
    predicted = pd.read_csv("new-predicted.csv")
    assert list(predicted.predicted_label.notna()) == list(predicted.confidence == 1)
    assert predicted.predicted_label.isna().any()


async def test_decisions_on_data_in_a_read_only_folder_are_kept_at_home(tmp_path, monkeypatch):
    os.mkdir("shared")
    pd.DataFrame({"text": TEXTS[:30], "label": [*"ab", *[None] * 28]}).to_csv("shared/d.csv")
    access = os.access
    monkeypatch.setattr(
        os, "access", lambda path, mode: access(path, mode) and not str(path).endswith("shared")
    )
    for seen in ("2 of 30 labelled", "3 of 30 labelled"):
        async with running("shared/d.csv") as app:
            await app.press("8")
            await app.see(seen)
            await app.press("enter")
    assert os.listdir("shared") == ["d.csv"]
