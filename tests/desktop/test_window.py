import shutil
from urllib.parse import urlsplit

import pytest

from desktop_window import PATIENCE, Window
from fasttext_engine.fasttext.formats.files import load_model
from fasttext_explorer.desktop.browser import find_chromium
from fasttext_explorer.samples import sample_path

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(find_chromium() is None, reason="needs Chromium")


def test_train_explain_reload_and_close(desktop, tmp_path):
    data = shutil.copy(sample_path("train.txt"), tmp_path / "it's $(my) data; 1.txt")
    process, address = desktop(data)
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=find_chromium())
        window = Window(chromium.new_page(viewport={"width": 1360, "height": 820}))
        page = window.page
        page.goto(address)
        window.wait_for(", unsaved")
        page.screenshot(path=tmp_path / "train.png")
        page.keyboard.press("2")
        window.wait_for("words known")
        page.keyboard.press("Control+e")
        page.keyboard.press("Control+u")
        page.keyboard.type("I forgot my password")
        explained = r"(?s)why account\? it leads \w+ by \+\d.*password +\+\d"
        window.wait_for(explained)
        page.screenshot(path=tmp_path / "explain.png")

        window.frames = []
        page.reload()
        window.wait_for(explained)
        window.wait_for("I forgot my password")
        assert page.locator("#terminal canvas").last.is_visible()
        assert not page.locator("#closed").is_visible()
        page.screenshot(path=tmp_path / "reloaded.png")
        window.frames.clear()
        page.keyboard.type(" too")
        window.wait_for("of 5 words known")
        chromium.close()

    assert not window.errors
    assert {urlsplit(url).netloc for url in window.requests} == {urlsplit(address).netloc}
    told = process.communicate(timeout=PATIENCE)[1]
    (kept,) = (tmp_path / "fasttext-explore-unsaved").iterdir()
    assert (process.returncode, told) == (0, f"Kept an unsaved run as {kept}\n")
    assert "account" in load_model(kept).label_names
    assert kept.parent.stat().st_mode & 0o777 == 0o700
