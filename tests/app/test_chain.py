"""From a confusion to a line, a word, a bucket that it shares, and the lines that taught it."""

import html
import re

import pytest
from rich.cells import cell_len

from app_driver import running
from fasttext_engine.analysis.subwords import break_down
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.text.reading import read_corpus
from fasttext_engine.workflows.quantize import QuantizeOptions, quantize_classifier
from fasttext_explorer.exports import html_page
from fasttext_explorer.widgets.canvas import title_of
from inspected import AWKWARD, SAMPLE, awkward_file, sample_model, saved, trained

PAGES = {"3": "nbw", "4": "pfb", "5": "mxltra"}


async def test_a_wrong_label_is_followed_all_the_way_down_and_back():
    flags = "-epoch", 4, "-dim", 16, "-bucket", 5000, "-thread", 1
    async with running(SAMPLE, *flags, size=(80, 24)) as app:
        await app.press("5", "down")
        assert "held-out lines" in app.screen
        confusion = app.app.focused.item
        await app.press("enter")
        assert f"{confusion.label} → {confusion.predicted}" in app.screen
        mistake = app.app.focused.item
        given = SAMPLE.read_text("utf-8").splitlines()[mistake.line - 1].split()
        assert given == [f"__label__{confusion.label}", *mistake.text.split()]

        await app.press("enter")
        explanation = app.app.view.explained.result
        assert (explanation.label, explanation.versus) == (
            f"__label__{confusion.predicted}",
            f"__label__{confusion.label}",
        )
        assert explanation.probability == pytest.approx(mistake.probability, abs=1e-5)

        await app.press("w")
        if app.state.subject.word == "</s>":  # the bias, which has no n-grams
            await app.press("escape", "down", "w")
        word = app.state.subject.word
        assert app.app.view.name == "subwords" and word in mistake.text.split()
        part = app.app.focused.item
        assert part.shared_with > 0 and f"Bucket {part.bucket:,}" in app.screen

        await app.press("enter")
        while app.app.focused.item.text == part.text:
            await app.press("down")
        other = app.app.focused.item
        await app.press("enter")
        assert f"“{other.text}” is in" in app.screen
        await app.press("enter")
        assert app.app.view.name == "explain"
        taught = break_down(Predictor(app.state.model.core), app.state.text + " </s>")
        assert (other.text, part.row) in [(each.text, each.row) for each in taught.subwords]

        while app.app.view.name != "errors":
            await app.press("escape")
        assert app.app.focused.item == mistake


async def test_escape_retraces_every_step_with_its_cursor():
    flags = "-epoch", 4, "-dim", 16, "-bucket", 5000, "-thread", 1
    async with running(SAMPLE, *flags, size=(80, 24)) as app:

        def place():
            table = app.app.focused
            return app.app.view.name, len(app.app.screen_stack), table.id, table.cursor, table.item

        await app.press("5")
        places = []
        for _ in ("confusion", "line", "word", "feature", "training line"):
            await app.press("down")
            places.append(place())
            await app.press("enter")
        assert [each[2] for each in places[2:4]] == ["words", "features"] and places[4][1] == 2
        for before in reversed(places):
            await app.press("escape")
            await app.until(lambda before=before: place()[:4] == before[:4], patience=20)
            assert place() == before


async def test_an_export_is_the_view(tmp_path):
    async with running(saved(sample_model(epoch=1), tmp_path), SAMPLE, size=(80, 24)) as app:

        def page():
            export = app.app.view.export()
            return html.unescape(re.sub("<[^>]+>", "", html_page(export.title, *export.page)))

        await app.press("5")
        for keys in (["enter"], ["escape", "down", "enter"]):  # all mistakes, and one confusion's
            await app.press(*keys)
            lines, shown = app.app.focused.items, page()
            assert len(lines) > 50 or len(keys) > 1
            assert all(each.text[:30] in shown for each in lines)
            assert str(title_of(app.app.focused)) in shown and "Thresholds" not in shown
        await app.press("x")
        rows = [line.strip("│ ") for line in app.screen.splitlines() if " · " in line[1:70]]
        shown = page()
        assert len(rows) > 5 and all(row in shown for row in rows[:5])
        await app.press("3", "enter", "w")
        assert app.app.focused.item[0] in page()


async def visit_every_page(app, check=lambda: None):
    for tab, pages in PAGES.items():
        await app.tab(tab)
        if app.app.view.blocked:
            continue
        for page in ["enter"] * (tab != "5") + [*pages]:
            await app.press(page, "down")
            check()
            assert not app.app._notifications
            if export := app.app.view.export():
                assert all(len(row) == len(export.header) for row in export.rows)
                assert "<script>" not in html_page(export.title, *export.page)


async def test_awkward_text_stays_text_on_every_page(tmp_path):
    async with running(awkward_file(tmp_path), "-epoch", 2, "-dim", 8, size=(130, 40)) as app:
        app.state.look_at(text=AWKWARD, word="\x1b[2J")
        screens = []
        await visit_every_page(app, lambda: screens.append(app.screen))
        assert not any("\x1b" in screen for screen in screens)
        assert sum("[/b]" in screen and "\\x1b[31m红" in screen for screen in screens) >= 8
        assert {cell_len(line) for screen in screens for line in screen.splitlines()} == {130}


@pytest.mark.parametrize(
    "changes, with_data",
    [
        ({"loss": "ova", "maxn": 0, "word_ngrams": 1}, False),
        ({"loss": "hs", "pooling": "self-attention", "normalize": True}, True),
        ({"model": "skipgram", "loss": "hs", "epoch": 1}, False),
    ],
)
async def test_every_page_works_on_any_model(tmp_path, changes, with_data):
    async with running(saved(sample_model(**changes), tmp_path), *[SAMPLE] * with_data) as app:
        await visit_every_page(app)


async def test_every_page_works_on_a_pruned_and_quantized_model(tmp_path):
    small = Predictor(
        quantize_classifier(sample_model().model, QuantizeOptions(cutoff=1000, qnorm=True))
    )
    async with running(saved(small, tmp_path), SAMPLE) as app:
        app.state.look_at(word="parcel")
        screens = []
        await visit_every_page(app, lambda: screens.append(app.screen))
        assert "pruned" in screens[0] and "training lines" in screens[-1]


async def test_every_page_works_with_one_label(tmp_path):
    (data := tmp_path / "one.txt").write_text("__label__a x\n__label__a y\n")
    async with running(saved(trained(read_corpus(data), loss="hs"), tmp_path), data) as app:
        await visit_every_page(app)
