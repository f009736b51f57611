import csv
import json
import shlex
import threading

import pytest
from rich.cells import cell_len
from textual import events

from app_driver import QUICK, running
from fasttext_engine.analysis import corpus_index
from fasttext_engine.analysis.explanation import Explanation, explain
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_explorer.cli.main import main
from fasttext_explorer.printouts.explanation.explained import chance
from fasttext_explorer.views.lines import show_lines
from inspected import AWKWARD, SAMPLE, awkward_file, sample, sample_model, saved

TEXT = "my parcel is late and I want a refund"


def result(app):
    return app.app.view.explained.result


async def test_each_key_brings_the_explanation_of_what_has_been_typed():
    async with running(SAMPLE, *QUICK, size=(80, 24)) as app:
        await app.press("2")
        assert app.state.text in SAMPLE.read_text("utf-8") and "words known" in app.screen
        for typed, key in enumerate("a 2 q", 1):
            await app.press("space" if key == " " else key)
            assert result(app) == explain(Predictor(app.state.run.model.core), "a 2 q"[:typed])
        await app.type(TEXT)
        found = result(app)
        names = [label.removeprefix("__label__") for label in (found.label, found.versus)]
        await app.see("why {}? it leads {} by {:+.2f}".format(*names, found.margin))
        await app.see("closest line:")


async def test_a_word_leads_to_its_features_and_those_to_their_lines_and_back():
    async with running(SAMPLE, *QUICK, size=(80, 24)) as app:
        await app.press("2")
        await app.type("refund")
        await app.press("enter", "enter")
        await app.see("inside “refund”")
        feature = app.app.focused.item.text
        await app.press("enter")
        await app.see(f"“{feature}” is in")
        await app.press("enter")
        assert feature.strip("<>") in app.state.text != "refund"
        await app.press("escape", "escape")
        assert app.state.text == "refund"


async def test_why_not_versus_and_flips_can_be_undone(tmp_path):
    async with running(saved(sample_model(), tmp_path)) as app:
        await app.type(TEXT)
        winner = result(app).label
        await app.press("escape", "l", *"spa", "enter")
        await app.see("why not spam? it trails")
        await app.press("v", *"prai", "enter")
        assert (result(app).label, result(app).versus) == ("__label__spam", "__label__praise")
        await app.press("escape", "escape")
        await app.see("and it becomes")
        await app.press("f")
        assert result(app).label != winner and len(app.state.text) < len(TEXT)
        await app.press("escape")
        assert app.state.text == TEXT and result(app).label == winner
        await app.press("t")
        await app.see("needs the model's data")


async def test_a_words_lines_are_numbered_as_in_an_editor(tmp_path):
    rows = ["text,label", *["good film,pos", "awful film,neg"] * 10, "zebra film,pos"]
    (path := tmp_path / "films.csv").write_text("\n".join(rows))
    async with running(path, *QUICK) as app:
        show_lines(app.app.view, "zebra")
        await app.see("22  pos")


async def test_held_out_weights_answer_when_asked_and_say_so():
    async with running(SAMPLE, *QUICK) as app:
        await app.press("2", "escape")
        await app.see("same")
        final = result(app)
        await app.press("b")
        await app.see("from before it saw the held-out lines")
        assert result(app) == app.state.run.evaluation_set.model.explain(app.state.text) != final
        await app.until(lambda: app.app.view.explained.neighbours)
        assert not any(near.same for near in app.app.view.explained.neighbours)


async def test_attention_shows_its_weights_and_matrix(tmp_path):
    model = saved(sample_model(loss="softmax", pooling="self-attention"), tmp_path)
    async with running(model, size=(80, 24)) as app:
        await app.type("parcel late " * 150)
        await app.see("parcel ×150")
        assert "weight" in app.screen
        await app.press("escape", "m", "m")
        await app.see("attention of each row's word")


async def test_the_copied_command_and_the_export_give_what_is_shown(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    async with running(saved(sample_model(), tmp_path), SAMPLE) as app:
        await app.type("-it's $HOME =1+1")
        await app.press("escape", "l", *"spa", "enter", "c", "e")
        await app.type("out.csv")
        await app.press("enter")
        shown, command = result(app), app.app.clipboard
    capsys.readouterr()
    assert main([*shlex.split(command)[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["margin"] == pytest.approx(shown.margin)
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert sum(float(row["contribution"]) for row in rows) == pytest.approx(shown.margin, abs=1e-4)
    assert "'=1+1" in [row["word"] for row in rows]


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
async def test_awkward_texts_labels_and_file_names_stay_text(tmp_path, size):
    async with running(awkward_file(tmp_path), *QUICK, size=size) as app:
        assert "[b]data.txt" in app.screen
        await app.press("2")
        assert app.state.text.startswith(AWKWARD)
        for key in ("escape", "t", "escape", "l", "down", "enter", "enter", "m", "c", "s"):
            await app.press(key)
            assert "[/b]" in app.screen and "\x1b" not in app.screen
            assert {cell_len(line) for line in app.screen.split("\n")} == {size[0]}


async def test_the_mouse_picks_tabs_words_labels_and_keys():
    async with running(SAMPLE, *QUICK) as app:

        async def click(text, after=""):
            y, line = next(
                (y, s) for y, s in enumerate(app.screen.split("\n")) if after + text in s
            )
            await app.pilot.click(offset=(line.index(after + text) + len(after), y))
            await app.settle()

        await click("Explain")
        await app.type("my parcel refund")
        await click("parcel", after="my   ")
        assert app.state.subject.word == "parcel"
        rival = result(app).versus.removeprefix("__label__")
        for _ in range(2):
            await click(rival)
        await app.see(f"why not {rival}?")
        await click("subwords")
        assert app.app.view.name == "subwords"


async def test_a_long_text_names_its_strongest_words_and_the_outcome_is_in_sight(tmp_path):
    async with running(saved(sample_model(), tmp_path), size=(80, 24)) as app:
        await app.type(" ".join(SAMPLE.read_text("utf-8").replace("__label__", "").split()[:300]))
        await app.until(lambda: app.app.view.explained.edits)
        explained = app.app.view.explained
        edit = explained.edits.flip_by_removing
        strongest = next(row for row in explained.rows if row[0] in edit.removed)
        await app.see(f"remove “{result(app).words[strongest[0]].text}”")
        await app.see(f"and it becomes {explained.name(edit.answer)} ")


async def test_a_text_with_no_spaces_shows_its_inside_at_once(tmp_path):
    path = tmp_path / "zh.txt"
    path.write_text("__label__a 我的包裹到了\n__label__b 请给我退款吧\n" * 20, "utf-8")
    async with running(path, *QUICK, size=(80, 24)) as app:
        await app.press("2")
        await app.type("我的退款还没有到请问什么时候到")
        await app.see("inside “我的")
        assert "0 of 1 word known, the rest read by their subwords" in app.screen
        assert " it leads " in app.screen


def test_a_probability_that_rounds_to_certainty_is_not_called_certain():
    assert [chance(each) for each in (0.0, 0.01, 1.0)] == ["<0.1%", "1%", ">99.9%"]


async def test_counts_from_a_sample_of_the_lines_say_so(monkeypatch):
    monkeypatch.setattr(corpus_index, "MOST_TOKENS", len(sample().tokens) // 3 + 1)
    async with running(SAMPLE, *QUICK) as app:
        await app.press("2")
        await app.see("counts are of one line in 3")


async def test_a_document_is_folded_in_its_box_and_its_features_are_gathered_off_the_screen(
    tmp_path, monkeypatch
):
    threads, gather = set(), Explanation.features_of
    monkeypatch.setattr(
        Explanation, "features_of", lambda *a: threads.add(threading.get_ident()) or gather(*a)
    )
    document = "refund " + "my parcel is late " * 1000
    async with running(saved(sample_model(), tmp_path), size=(160, 48)) as app:
        threads.clear()
        await app.type(document)
        await app.press("end", "x")
        assert app.state.text == document + "x" and len(app.app.focused.value) < 5000
        await app.see("inside “")
        assert threads and threading.get_ident() not in threads
        await app.press("ctrl+u", "y")
        assert app.state.text == "y"


async def test_editing_keys_that_arrive_at_once_act_in_their_order(tmp_path):
    async with running(saved(sample_model(), tmp_path)) as app:
        await app.press("2")
        for key in ["x", "ctrl+u", *"abc", "backspace", "d", "left", "e"]:
            app.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await app.settle()
        assert app.app.focused.text == app.state.text == "abed"
