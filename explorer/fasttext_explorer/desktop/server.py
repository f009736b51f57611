"""The server behind the window. Whoever reaches the app can read and write the user's files."""

import asyncio
import secrets
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.resources import files
from string import Template

from aiohttp import web

from fasttext_engine.errors import InputError
from fasttext_explorer.desktop import browser
from fasttext_explorer.desktop.session import Session, cells

LOOPBACK = "127.0.0.1"
POLICY = (
    "default-src 'none'; script-src 'self' 'nonce-{token}'; style-src 'self' 'unsafe-inline'; "
    "font-src 'self'; img-src data:; connect-src ws://{host}; frame-ancestors 'none'"
)
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Server:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.token = secrets.token_urlsafe(24)
        # Other users can read a browser's command line, so it gets a ticket that works only once.
        self.ticket: str | None = secrets.token_urlsafe(24)
        self.hosts: tuple[str, ...] = ()
        self.app = web.Application(middlewares=[self.guard])
        self.app.router.add_get("/", self.page)
        self.app.router.add_get("/{token}/socket", self.socket)
        self.app.router.add_static(f"/{self.token}/static", str(files("textual_serve") / "static"))

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Refuse other sites (Origin), names rebound to this machine (Host) and other users."""
        host = request.headers.get("Host")
        origin = request.headers.get("Origin")
        if host not in self.hosts or origin not in (None, f"http://{host}"):
            raise web.HTTPForbidden(text="This app answers only its own window.")
        if _same(request.query.get("ticket", ""), self.ticket):
            self.ticket = None
            raise web.HTTPSeeOther(f"/?token={self.token}")
        if not _same(request.query.get("token") or request.path[1:].split("/")[0], self.token):
            raise web.HTTPForbidden(text="Open the whole address that fasttext-explore printed.")
        return await handler(request)

    async def page(self, request: web.Request) -> web.Response:
        self.session.expect_window()
        values = {"token": self.token, "host": request.host}
        page = (files("fasttext_explorer.desktop") / "page.html").read_text(encoding="utf-8")
        headers = {
            "Content-Security-Policy": POLICY.format(**values),
            "Referrer-Policy": "same-origin",
            "Cache-Control": "no-store",
        }
        text = Template(page).substitute(values)
        return web.Response(text=text, content_type="text/html", headers=headers)

    async def socket(self, request: web.Request) -> web.WebSocketResponse:
        width, height = 80, 24
        with suppress(KeyError, ValueError):
            width, height = (cells(int(request.query[side])) for side in ("width", "height"))
        window = web.WebSocketResponse()
        await window.prepare(request)
        await self.session.show_in(window, width, height)
        return window


def _same(given: str, secret: str | None) -> bool:
    return secret is not None and given.isascii() and secrets.compare_digest(given, secret)


async def serve(argv: list[str], port: int, open_window: bool) -> int:
    """Serve until the app ends or its window has closed, and return the app's exit status."""
    session = Session(argv)
    server = Server(session)
    runner = web.AppRunner(server.app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, LOOPBACK, port).start()
        except OSError as error:
            raise InputError(f"Port {port} is in use or not allowed. Leave out --port.") from error
        port = runner.addresses[0][1]
        server.hosts = f"{LOOPBACK}:{port}", f"localhost:{port}"
        with suppress(NotImplementedError, AttributeError):  # on Windows
            for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(ending, session.ended.set)
        print(f"http://{server.hosts[0]}/?token={server.token}", flush=True)
        ticket = f"http://{server.hosts[0]}/?ticket={server.ticket}"
        if open_window and not await asyncio.to_thread(browser.show, ticket):
            advice = "Open that address in a browser; Ctrl-C ends the app."
            print(f"No window could be opened. {advice}", file=sys.stderr)
        await session.ended.wait()
    finally:
        status = await session.close()
        await runner.cleanup()
    return status
