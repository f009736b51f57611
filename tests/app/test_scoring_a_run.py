"""Opening more data for the current run, and what the Train view says of its runs."""

import re

import pytest

from app_driver import QUICK, running
from fasttext_engine.runs.monitor import Progress
from fasttext_engine.workflows import decoders
from fasttext_explorer.exports import html_page
from fasttext_explorer.samples import sample_path
from fasttext_explorer.views.train.runs import differing
from fasttext_explorer.views.train.settings import value_text
from fasttext_explorer.views.train.status import progress_line
from fasttext_explorer.workspace.fasttext_run import FastTextRun
from inspected import SAMPLE, sample_model, saved
from toy_scorers import RandomScorer


@pytest.mark.parametrize(
    ("name", "flags", "scored"),
    [
        ("train.txt", QUICK, "30 lines of test"),
        ("pairs.tsv", ("--epoch", 1, "--dim", 16, "--hidden", 32), "sources of test"),
    ],
)
async def test_after_training_a_test_file_is_offered_for_scoring(tmp_path, name, flags, scored):
    path = (tmp_path / name).with_stem("test")
    lines = sample_path(name).read_bytes().splitlines()[:30]
    path.write_bytes(b"".join(line + b" zebra okapi\n" for line in lines))
    async with running(sample_path(name), *flags) as app:
        await app.press("5")
        await app.see("held-out")
        await app.press("1", "o")
        await app.type(str(path))
        await app.press("enter")
        await app.see("Score run 1 on it")
        await app.press("enter")
        await app.see(scored)
        assert len(app.state.runs) == 1 and str(path) in app.app.view.command()


async def test_a_model_opens_with_unlabelled_data(tmp_path):
    (path := tmp_path / "new.txt").write_text("where is my parcel\n\nI want a refund\n")
    async with running(saved(sample_model(), tmp_path), path) as app:
        await app.see("of 2 documents")
        await app.see("2 of the 3 rows in 1 file")
        await app.tab("2")
        await app.see("words known")
        assert app.state.text in path.read_text() and len(app.app.screen_stack) == 1


async def test_a_models_languages_reach_it_and_its_commands(monkeypatch):
    given = {}
    monkeypatch.setattr(decoders, "open_scorer", lambda _, **k: given.update(k) or RandomScorer())
    async with running("hf:toy", "--target-language", "fr", "--chat") as app:
        assert given == {"target_language": "fr", "chat": True}
        assert app.app.view.command()[3:] == ["--target-language", "fr", "--chat"]


async def test_runs_are_listed_by_what_was_changed_and_exported_as_true_charts():
    async with running(SAMPLE, "-epoch", 3, "-thread", 1) as app:
        first = app.state.run
        app.app.retrain(first, first.changes | {"loss": "hs"})
        await app.trained()
        app.state.run.settings["lr"] *= 2  # as the recipe may, for another head
        assert sorted(differing(app.state.runs).values()) == ["hs", first.settings["loss"]]
        export = app.app.view.export()
    page = html_page(export.title, *export.page)
    curves = re.findall(r'<polyline points="([^"]+)"', page)
    assert len(curves) == 5 and not re.search("[⠁-⣿]", page) and "precision at 1" in page
    assert max(float(point.split(",")[0]) for point in " ".join(curves).split()) <= 820


async def test_copied_commands_name_only_files_that_exist(tmp_path):
    lines = SAMPLE.read_bytes().splitlines(keepends=True)
    parts = [tmp_path / f"{part}.txt" for part in range(3)]
    for start, path in enumerate(parts):
        path.write_bytes(b"".join(lines[start:90:3]))
    async with running(saved(sample_model(), tmp_path), *parts) as app:
        for tab in "23":
            await app.tab(tab)
            assert "--data" not in app.app.view.command()
        await app.tab("5")
        assert app.app.view.command()[2] == "TEST_FILE"
        await app.press("a")
        assert app.app.view.command() is None


def test_large_settings_are_written_in_full():
    run = FastTextRun()
    run.stage, run.progress = "training", Progress("training", 0.05, epoch=113, epochs=2000)
    assert "epoch 113.0 of 2,000" in progress_line(run, 80).plain
    assert (value_text(2000.0), value_text(0.025)) == ("2,000", "0.025")
    runs = [FastTextRun(changes={"bucket": bucket}) for bucket in (1000, 2_000_000)]
    for run in runs:
        run.settings = run.changes
    assert list(differing(runs).values()) == ["bucket 1,000", "bucket 2,000,000"]
