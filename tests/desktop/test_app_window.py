"""The window that `desktop` itself launches: Chromium with --app, though without a screen."""

import contextlib
import os
import shlex
import subprocess
import sys
import time

import pytest

from desktop_window import PATIENCE, Window
from fasttext_explorer.desktop.browser import ON_PATH, find_chromium
from inspected import sample_model, saved

playwright = pytest.importorskip("playwright.sync_api")
pytest.importorskip("textual_serve")
pytestmark = pytest.mark.skipif(
    find_chromium() is None or os.name == "nt", reason="needs Chromium and a POSIX shell"
)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


@pytest.fixture
def launched(tmp_path):
    """Yield the command's process and its window, in a Chromium that the test can reach."""
    profile, wrapper = tmp_path / "profile", tmp_path / ON_PATH[0]
    flags = "--headless=new", "--no-sandbox", "--remote-debugging-port=0"
    words = shlex.join([find_chromium(), *flags, f"--user-data-dir={profile}"])
    wrapper.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    wrapper.chmod(0o700)
    process = subprocess.Popen(
        [sys.executable, "-m", "fasttext_explorer", "desktop", saved(sample_model(), tmp_path)],
        env=os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "DISPLAY": ":99"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )
    try:
        announced = profile / "DevToolsActivePort"
        port = wait_until(lambda: announced.exists() and announced.read_text().split())[0]
        with playwright.sync_playwright() as driver:
            browser = driver.chromium.connect_over_cdp(f"http://127.0.0.1:{port}")
            try:
                (context,) = browser.contexts
                context.grant_permissions(["clipboard-read", "clipboard-write"])
                window = Window(
                    context.pages[0] if context.pages else context.wait_for_event("page")
                )
                window.page.wait_for_selector("body.-first-byte", state="attached")
                window.page.reload()  # so that the test hears every frame
                window.wait_for("words known")
                yield process, window
            finally:
                with contextlib.suppress(playwright.Error):  # it may have gone with its window
                    browser.new_browser_cdp_session().send("Browser.close")
    finally:
        process.terminate()
        process.wait(PATIENCE)
        process.stderr.close()


def test_ctrl_v_pastes_the_systems_clipboard_and_closing_the_window_ends_the_command(launched):
    process, window = launched
    page = window.page
    assert page.evaluate("matchMedia('(display-mode: standalone)').matches")
    window.wait_for("more keys")  # the keys are listed before any is pressed
    page.keyboard.press("Escape")
    window.wait_for("l why not")
    window.frames.clear()
    page.keyboard.press("c")
    window.wait_for("Copied: fasttext-explore explain")
    assert page.evaluate("navigator.clipboard.readText()").startswith("fasttext-explore explain")
    page.evaluate("navigator.clipboard.writeText('5 days late,\\nquit my order')")
    page.keyboard.press("/")
    window.wait_for("more keys")
    page.keyboard.press("Control+v")
    window.wait_for("5 days late, quit my order")
    window.wait_for("of 6 words known")
    page.close()
    assert (process.wait(PATIENCE), process.stderr.read(), window.errors) == (0, "", [])


def test_quitting_the_app_closes_its_window(launched):
    process, window = launched
    with window.page.expect_event("close"):
        window.page.keyboard.down("Control")
        window.page.keyboard.down("q")
    assert process.wait(PATIENCE) == 0
