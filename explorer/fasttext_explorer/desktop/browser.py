"""Opening a window. A Chromium-family browser gives one with no tabs or address bar."""

import os
import shutil
import subprocess
import sys
import webbrowser
from contextlib import suppress

ON_PATH = ("google-chrome", "chromium", "chromium-browser", "microsoft-edge", "brave-browser")
MACOS = ("Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser")
WINDOWS = (r"Google\Chrome\Application\chrome.exe", r"Microsoft\Edge\Application\msedge.exe")
FAILS_WITHIN_SECONDS = 2


def find_chromium() -> str | None:
    roots = [os.environ.get(name) for name in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")]
    places = [
        *ON_PATH,
        *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in MACOS),
        *(os.path.join(root, program) for program in WINDOWS for root in roots if root),
    ]
    return next(filter(None, map(shutil.which, places)), None)


def show(address: str) -> bool:
    """Open an app window, or else a browser tab. Return whether either could be opened."""
    has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if sys.platform == "linux" and not has_screen:
        return False  # webbrowser would start a text browser in this terminal
    if chromium := find_chromium():
        with suppress(OSError):
            window = subprocess.Popen(
                [chromium, f"--app={address}", "--window-size=1360,860", "--no-first-run"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C here must not close the user's other windows
            )
            with suppress(subprocess.TimeoutExpired):
                window.wait(FAILS_WITHIN_SECONDS)
            if not window.returncode:
                return True
    return webbrowser.open(address)
