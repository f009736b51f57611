import threading

import pytest

import fasttext_engine as fasttext
from app_driver import running
from fasttext_engine.analysis.buckets import Census
from fasttext_engine.api import inspection
from fasttext_engine.fasttext.vectors import WordVectors
from fasttext_engine.runs.monitor import Progress
from fasttext_explorer.cli.main import main
from inspected import SAMPLE, sample_model, saved


async def test_a_model_alone_shows_rows_buckets_and_words(tmp_path, capsys):
    predictor = sample_model()
    async with running(saved(predictor, tmp_path), size=(80, 24)) as app:
        await app.press("3")
        await app.type("parcel")
        await app.press("enter")
        part = app.app.focused.item
        assert f"{part.row:,}" in app.screen and "word n-grams need the data" in app.screen
        command = app.app.view.command()

        await app.press("b", "right")
        assert f"Bucket {part.bucket + 1:,}" in app.screen and "collide" in app.screen
        await app.pilot.click("#map", (9, 1))
        await app.settle()
        assert f"Bucket {part.bucket + 1:,}" not in app.screen

        await app.press("w")
        nearest = WordVectors(predictor).nearest("parcel")[0][1]
        assert "parcels" in app.screen and app.app.focused.item[0] == nearest
        await app.press("enter")
        assert app.state.subject.word == nearest
        await app.press("escape", "slash")
        assert app.state.subject.word == "parcel"
        await app.type("parcel - order + refund")
        await app.press("enter")
        best = WordVectors(predictor).analogies("parcel", "order", "refund")[0][1]
        assert app.app.focused.item[0] == best
        await app.press("slash")
        await app.type("")
        assert predictor.model.dictionary.words[1] in app.screen
    assert main(command) == 0 and f"{part.row:,}" in capsys.readouterr().out


async def test_rows_come_before_the_census_which_can_be_cancelled_and_retried(
    tmp_path, monkeypatch
):
    released = threading.Event()

    def slow(model, corpus, monitor):
        while not released.wait(0.01):
            monitor.report(Progress("", 0.4))
        return Census(model, corpus)

    monkeypatch.setattr(inspection, "Census", slow)
    async with running(saved(sample_model(), tmp_path), size=(100, 24)) as app:
        await app.pilot.press("3", "escape")
        await app.until(lambda: "listing n-grams 40%" in app.screen and "toward" in app.screen)
        await app.press("ctrl+c")
        assert "Press n to try again" in app.screen
        released.set()
        await app.press("n")
        assert "in shared buckets" in app.screen


@pytest.mark.parametrize("size", [(80, 24), (120, 36)])
async def test_no_legend_or_caption_is_cut_off(size):
    async with running(SAMPLE, "-dim", 8, "-epoch", 1, size=size) as app:
        await app.press("3", "escape", "b")
        await app.see("N-grams in each bucket")
        captions = [line for line in app.screen.splitlines() if "╰" in line or "<1%" in line]
        assert captions and not any("… ─" in line or "…│" in line for line in captions)


async def test_a_derived_row_names_the_words_that_it_stands_for(tmp_path):
    trained = fasttext.train(["Broken, again", "fine thanks"] * 5, ["a", "b"] * 5, minn=2, maxn=3)
    trained.save_model(tmp_path / "m.bin")
    async with running(tmp_path / "m.bin", size=(80, 24)) as app:
        await app.press("3")
        await app.type("Broken,")
        assert "read as “broken” and “,”" in app.screen and "is not learned" in app.screen
        model = app.state.model
    assert model.subwords("broken").tied_to == ()
    rows = model.get_input_matrix()
    sums = [rows[model.get_subwords(word)[1]].sum(axis=0) for word in ("Broken", "broken")]
    assert model.subwords("Broken").tied_to == ("broken",)
    assert sums[0] == pytest.approx(sums[1], rel=1e-3)


async def test_the_nearest_words_are_those_of_the_fold_that_answers():
    async with running(SAMPLE) as app:
        scored = app.state.run.evaluation_set
        text_of_fold = {id(model): text for text, (_, model) in scored.by_text.items()}
        assert len(text_of_fold) > 1
        for text in text_of_fold.values():
            app.app.go("subwords", text=text, word="parcel", held_out=True)
            await app.press("w")
            await app.see("Nearest")
            cosine, _ = app.state.model.get_nearest_neighbors("parcel", 3)[2]
            await app.see(f"{cosine:.3f}")
