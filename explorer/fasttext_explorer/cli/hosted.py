"""The process behind the window: the same app, drawing into a pipe."""

import json
import os
import signal
import sys
from contextlib import suppress

from textual.drivers.web_driver import WebDriver
from textual.messages import ExitApp

from fasttext_explorer.cli.desktop import desktop_parser
from fasttext_explorer.cli.launching import app_from
from fasttext_explorer.cli.output import note
from fasttext_explorer.cli.running import run_app
from fasttext_explorer.desktop import ARGUMENTS

# A reloaded window needs these again: the alternate screen, a hidden cursor, mouse and paste.
TERMINAL_MODES = "\x1b[?1049h\x1b[?25l\x1b[?1000h\x1b[?1003h\x1b[?1015h\x1b[?1006h\x1b[?2004h"


class WindowDriver(WebDriver):
    def on_meta(self, packet_type: str, payload: dict[str, object]) -> None:
        if packet_type == "repaint":
            self._app.call_later(self._repaint)
        else:
            super().on_meta(packet_type, payload)

    def run_input_thread(self) -> None:
        super().run_input_thread()
        if not self.exit_event.is_set():  # the server was killed
            self._app.post_message(ExitApp())

    def _repaint(self) -> None:
        self.write(TERMINAL_MODES)
        self._app.refresh(layout=True)

    def write(self, data: str) -> None:
        with suppress(BrokenPipeError):
            super().write(data)

    def write_meta(self, data: dict[str, object]) -> None:
        with suppress(BrokenPipeError):
            super().write_meta(data)


def main() -> int:
    if hasattr(signal, "SIGHUP"):  # when its terminal closes, the server shuts the app down
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    app = app_from(desktop_parser().read(json.loads(os.environ[ARGUMENTS])))
    app.driver_class = WindowDriver
    run_app(app)
    if app.failure is not None:
        note(f"error: {app.describe(app.failure)}")
    return app.return_code or 0


if __name__ == "__main__":
    sys.exit(main())
