import json
import threading
from contextlib import asynccontextmanager

import pytest

from app_driver import running
from fasttext_engine.api.decoder_evaluation import Fault
from fasttext_engine.workflows import decoders
from fasttext_explorer.cli.main import main
from fasttext_explorer.exports import html_page
from toy_scorers import PathBatch, RandomScorer


@pytest.fixture
def errors(monkeypatch, tmp_path):
    """Open the Errors tab on a toy model and 40 sources."""

    @asynccontextmanager
    async def errors(scorer):
        monkeypatch.setattr(decoders, "open_scorer", lambda _: scorer)
        lines = (f"[/b]<i>{n} x\tt{n % 4 + 1} t{n % 3 + 1}\n" for n in range(40))
        (tmp_path / "test.tsv").write_text("".join(lines))
        async with running("hf:toy", tmp_path / "test.tsv", size=(80, 24)) as app:
            yield app

    return errors


async def test_a_sentence_opens_in_beam_at_the_step_that_matters_and_escape_returns(errors, capsys):
    async with errors(RandomScorer(size=6, limit=4, spread=0.7)) as app:
        await app.press(*["minus"] * 4, "5", "b")
        await app.see("40 sources of test.tsv; width 1")
        view = app.app.view
        screen, command = app.screen, view.command()

        await app.press("down", "down", "enter", "down")
        sentence = view.sentences.item
        assert Fault.SEARCH_WORSE in sentence.faults and sentence.source in app.screen
        export = view.export()
        page = html_page(export.title, *export.page)
        assert len(list(export.rows)) == len(view.sentences.items) == page.count("[/b]&lt;i&gt;")
        await app.press("enter")
        beam = app.app.view
        assert beam.name == "beam" and beam.answer.paths.trace.hypotheses[0] == sentence.output
        lost = sentence.rival.output.tokens[: beam.cursor.step]
        kept = beam.answer.paths.trace.steps[beam.cursor.step - 1].candidates[0]
        assert beam.cursor.tokens == lost != kept.tokens and lost[:-1] == kept.tokens[:-1]
        await app.press("plus", "escape")
        assert app.app.focused.item is sentence
        await app.press("escape")
        assert app.app.focused.item is Fault.SEARCH_WORSE
    capsys.readouterr()
    assert main([*map(str, command), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert f"chrF {found['chrf']:.1f}" in screen and f"{found['search_errors']} search" in screen


async def test_the_sweep_is_a_picture_whose_cells_can_be_chosen(errors):
    async with errors(RandomScorer(size=6, limit=3)) as app:
        await app.press("5", "w")
        await app.see("Use --width")
        view = app.app.view
        sweep = view.heat_map.sweep
        assert "★" in app.screen and view.heat_map.cell is sweep.choice
        assert len(list(view.export().rows)) == 16 and view.command()[-1] == "--sweep"
        await app.press(*["down"] * 3, "enter")
        await app.see("width 10,")
        await app.press("escape")
        assert view.page == "sweep" and view.heat_map.sweep is sweep
        await app.press("u")
        await app.see("width 5,")


async def test_sentences_fill_in_as_they_are_decoded_and_can_be_cancelled(errors):
    scorer, gate = RandomScorer(size=6, limit=3), threading.Event()

    def start(sources, width, attention):
        if any("20" in source for source in sources):
            gate.wait(60)
        return PathBatch(scorer, sources)

    async with errors(scorer) as app:
        scorer.start = start
        await app.pilot.press("5")
        await app.until(lambda: "16 of 40 sources" in app.screen and "decoding 40" in app.screen)
        await app.pilot.press("w")
        await app.until(lambda: "The sweep starts when decoding ends" in app.screen)
        await app.pilot.press("m", "ctrl+c")
        gate.set()
        await app.see("Cancelled. Press m to try again.")
        assert "16 of 40 sources" in app.screen
        await app.press("m")
        await app.see(" 40 sources of test.tsv")


async def test_without_pairs_it_asks_for_some_and_other_tabs_are_dimmed(monkeypatch):
    monkeypatch.setattr(decoders, "open_scorer", lambda _: RandomScorer())
    async with running("hf:toy") as app:
        await app.press("5")
        await app.see("Scores need sources with their references")
        (line,) = app.app.query_one("#tabs").lines()
        dimmed = {line.plain[span.start : span.end] for span in line.spans if span.style == "dim"}
        names = set(filter(str.isalpha, map(str.strip, dimmed)))
        assert names == {"Explain", "Subwords", "Huffman", "Graph", "Label", "Filter"}
