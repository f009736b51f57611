import os

import pytest

import fasttext_engine as fasttext
from app_driver import QUICK, running


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


async def save_as(app, name, *answers):
    await app.press("s")
    await app.type(name)
    await app.press("enter", *answers)


async def test_a_name_means_what_it_says(six):
    async with running(six, *QUICK) as app:
        await save_as(app, "small.ftz")
        assert fasttext.load_model("small.ftz").is_quantized()
        assert "Quantizing took precision at 1 from" in app.told and app.state.run.unsaved
        await save_as(app, "models/")
        assert os.listdir("models") == ["six.bin"] and not app.state.run.unsaved


async def test_an_opened_model_that_is_saved_over_can_still_be_saved(six, folder):
    fasttext.train(six, dim=8, bucket=1000, seed=7).save_model("m.bin")
    old = (folder / "m.bin").read_bytes()
    async with running("m.bin", six) as app:
        opened = app.state.run
        app.app.train(opened.data, None, {"dim": 16, "bucket": 1000}, resume=None)
        await app.trained()
        await app.tab("1")
        await save_as(app, "m.bin", "down", "enter")
        assert (folder / "m.bin").read_bytes() != old and app.app.unsaved_runs() == [opened]
        app.state.select(opened)
        await save_as(app, "old")
    assert (folder / "old.bin").read_bytes() == old
