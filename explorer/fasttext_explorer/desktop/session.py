"""The app's process, and the one window that shows it.

textual-serve would start an app for each connection. Here one app outlives them, so a reload
loses nothing, not even a run that is still training.
"""

import asyncio
import json
import os
import shlex
import sys
from contextlib import redirect_stdout, suppress

from aiohttp import WSMsgType, web
from textual_serve.app_service import AppService
from textual_serve.download_manager import DownloadManager

from fasttext_explorer.desktop import ARGUMENTS

LINGER_SECONDS = 5.0  # after the window has gone, in case it is only reloading
LOADING_SECONDS = 60.0
MAX_CELLS = 1000  # across or down


class Session:
    def __init__(self, argv: list[str]) -> None:
        self.ended = asyncio.Event()
        self._window: web.WebSocketResponse | None = None
        self._end_timer: asyncio.TimerHandle | None = None
        self._started = self._expecting = False
        self._connecting = asyncio.Lock()
        # textual-serve runs its command in a shell, so the arguments go in the environment.
        os.environ[ARGUMENTS] = json.dumps(argv)
        python = f'"{sys.executable}"' if os.name == "nt" else f"exec {shlex.quote(sys.executable)}"
        self._app = _Service(
            f"{python} -P -m fasttext_explorer.cli.hosted",
            write_bytes=self._send,
            write_str=self._send,
            close=self._end,
            download_manager=DownloadManager(),
        )

    async def show_in(self, window: web.WebSocketResponse, width: int, height: int) -> None:
        """Relay keys and frames until the window closes, or another one replaces it."""
        async with self._connecting:
            if self._end_timer is not None:
                self._end_timer.cancel()
            previous, self._window, self._expecting = self._window, window, False
            if self._started:
                await self._app.set_terminal_size(width, height)
                await self._app.send_meta({"type": "repaint"})
            else:
                self._started = True
                await self._app.start(width, height)
        try:
            if previous is not None:
                await previous.close()
            async for message in window:
                if message.type == WSMsgType.TEXT:
                    await self._pass_on(*message.json())
        finally:
            if self._window is window:
                self._window = None
                self._end_after(LOADING_SECONDS if self._expecting else LINGER_SECONDS)

    def expect_window(self) -> None:
        """Wait longer for a window that has asked for the page and is still loading it."""
        self._expecting = True
        if self._started and self._window is None:
            self._end_after(LOADING_SECONDS)

    def _end_after(self, seconds: float) -> None:
        if self._end_timer is not None:
            self._end_timer.cancel()
        self._end_timer = asyncio.get_running_loop().call_later(seconds, self.ended.set)

    async def close(self) -> int:
        """End the app, wait until it has put its unsaved runs on disk, and return its status."""
        await self._app.stop()
        if self._window is not None:
            await self._window.close()
        return self._app.status

    async def _pass_on(self, kind: str, *content: object) -> None:
        match kind, *content:
            case "stdin", str(keys):
                await self._app.send_bytes(keys.encode(errors="replace"))
            case "resize", {"width": int(width), "height": int(height)}:
                await self._app.set_terminal_size(cells(width), cells(height))
            case ("focus" | "blur",):
                await self._app.send_meta({"type": kind})

    async def _send(self, data: bytes | str) -> None:
        if (window := self._window) is not None:
            with suppress(ConnectionError):
                await (window.send_str(data) if isinstance(data, str) else window.send_bytes(data))

    async def _end(self) -> None:
        self.ended.set()


def cells(count: int) -> int:
    return min(max(count, 1), MAX_CELLS)


class _Service(AppService):
    status = 0

    async def run(self) -> None:
        try:
            with redirect_stdout(sys.stderr):  # where textual-serve repeats the app's stderr
                await super().run()
            self.status = await self._process.wait()
        finally:
            await self.remote_close()  # also when the app crashed
