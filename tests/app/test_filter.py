import json

import pytest

from app_driver import QUICK, running
from fasttext_engine.text import unlabelled
from fasttext_explorer.exports import html_page
from inspected import SAMPLE
from made_data import mail_corpus

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")


async def test_it_shows_what_is_kept_and_why(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    async with running(*mail_corpus(tmp_path), size=(80, 24)) as app:
        await app.see("Subject:")
        view = app.app.view
        assert "Keeps 10.0%: 30 of 300 documents, with hq" in app.screen
        assert {each.text for each in view.features[1].items[:3]} == {"From:", "me", "Subject:"}
        await app.press("shift+left", "right", "tab", "enter")
        assert "Keeps 19.0%" in app.screen and "Dropped: 100," in app.screen
        await app.press("enter")
        assert app.app.view.name == "explain" and app.state.text.startswith("From: me Subject:")
        await app.press("escape", "escape", "t")
        await app.type("0.5")
        await app.press("enter", "g")
        assert view.page == "groups" and "Kept by meta.source" in app.screen
        assert [group.kept for group in view.groups.items if group.value == "mail"] == [0]
        await app.press("b", "l", "l", "enter")
        assert "Kept by site of url" in app.screen and "with lq at 0.5" in app.screen
        assert "<b>" not in html_page("", *view.export().page)
        words, screen = view.command(), app.screen
        await app.pilot.click(view.histogram, offset=(1, 2))
        await app.see("Keeps 100.0%")
    assert f": {json.loads(command(*words, '--json').out)['kept']} of 300" in screen


async def test_a_large_corpus_is_never_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(unlabelled, "SMALL_BYTES", 1000)
    model, corpus = mail_corpus(tmp_path)
    async with running(model, *[*corpus.glob("*/*")] * 2) as app:
        await app.see("of 300 documents")
        assert app.state.run.corpus is None


async def test_a_run_that_is_not_saved_can_filter_a_file(tmp_path):
    _, corpus = mail_corpus(tmp_path)
    async with running(SAMPLE, *QUICK) as app:
        app.app.files._picked(str(corpus / "2025/0.jsonl"))
        await app.see("keeps of it, as a filter")
        await app.press("enter")
        await app.see("of 150 documents")
