"""Random keys, clicks and resizes must never crash the app. RANDOM_INPUTS sets how many."""

import os
import random
import string

import pytest
from textual import events

from app_driver import QUICK, running
from fasttext_explorer.samples import sample_path
from fasttext_explorer.shell import file_picker, stray_typing
from fasttext_explorer.workspace import dataset
from inspected import AWKWARD, SAMPLE, awkward_file, sample_model, saved

COUNT = int(os.environ.get("RANDOM_INPUTS", "160"))
SEED = int(os.environ.get("RANDOM_SEED", "0"))
KEYS = [
    *string.ascii_lowercase,
    *"123456789" * 2,
    *["escape", "enter", "down"] * 5,
    *["up", "left", "right", "tab", "space"] * 2,
    *["shift+tab", "home", "end", "pageup", "pagedown", "backspace", "delete", "ctrl+u", "slash"],
    *["question_mark", "plus", "minus", "ctrl+t", "ctrl+c", "ctrl+p", "ctrl+q"],
    *["comma", "ctrl+z", "ctrl+s"],
]
PASTED = [AWKWARD, "my parcel is late", "the car is red", "a\nb\tc", "__label__x </s>", "w " * 300]
SIZES = [(80, 24), (80, 24), (120, 36), (160, 48), (200, 20), (60, 50), (30, 8), (3, 3)]
CLICK = (events.MouseDown, events.MouseUp)
MOUSE = [CLICK, CLICK, CLICK, CLICK * 2, (events.MouseScrollDown,), (events.MouseMove,)]
MOST_RUNS = 4


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Keep the app in a folder of small files, which no input below can name a way out of."""
    for name in ("train.txt", "pairs.tsv"):
        (tmp_path / name).write_bytes(
            b"".join(sample_path(name).read_bytes().splitlines(True)[::20])
        )
    (tmp_path / "plain.txt").write_text("the cat sat on the mat\n" * 50)
    rows = (f"{n % 3 if n < 40 else ''},word{n % 7} [/b] {n}\n" for n in range(60))
    (tmp_path / "tickets.csv").write_text("label,text\n" + "".join(rows))
    awkward_file(tmp_path)
    saved(sample_model(), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dataset, "sample_path", lambda name: tmp_path / name)
    monkeypatch.setattr(stray_typing, "MISSES", 5)  # or most random letters would be ignored
    monkeypatch.setattr(file_picker, "UP", os.curdir + os.sep)
    return tmp_path


async def send_one(app, rng):
    choice, size = rng.random(), app.app.size
    if choice < 0.82:
        key = rng.choice(KEYS)  # it has no character unless it is one, so no path gets a slash
        app.app.post_message(events.Key(key, " " if key == "space" else None))
    elif choice < 0.95:
        place = rng.randrange(size.width), rng.randrange(size.height)
        for kind in rng.choice(MOUSE):
            app.app.post_message(kind(None, *place, 0, 0, 1, False, False, False))
    elif choice < 0.98:
        app.app.post_message(events.Paste(rng.choice(PASTED)))
    else:
        await app.pilot.resize_terminal(*rng.choice(SIZES))


@pytest.mark.parametrize(
    "files",
    [
        (),
        (SAMPLE.name, *QUICK),
        ("model.bin",),
        ("pairs.tsv",),
        ("tickets.csv",),
        ("model.bin", "plain.txt"),
    ],
)
async def test_nothing_crashes(files, folder):
    rng = random.Random(f"{SEED} {files}")
    async with running(*files, size=(80, 24), wait=False) as app:
        app.app.exit = lambda *_, **__: None
        if files:
            await app.until(lambda: app.state.selected and app.state.selected.ready)
        if "tickets.csv" in files:
            await app.press("8")
        for _ in range(COUNT // 4):
            await send_one(app, rng)
            if rng.random() < 0.6:  # or else the next arrives before this is dealt with
                await app.pilot.pause(0)
            for run in app.state.runs:
                if run.ready and rng.random() < 0.2:
                    run.stop()
            if len(app.state.runs) > MOST_RUNS:
                app.state.remove(app.state.runs[0])
            assert not app.app.faults, app.app.faults
            assert app.app.return_code is None
            assert rng.random() < 0.9 or "\x1b" not in app.screen
        for _ in range(3):  # the last keys must have bubbled up before the screens are taken away
            await app.pilot.pause(0)
        del app.app.exit
