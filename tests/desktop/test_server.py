import asyncio
import re
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import fasttext_engine as fasttext
from fasttext_explorer.cli.main import main
from fasttext_explorer.desktop import browser

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def test_only_the_apps_own_window_is_answered(desktop):
    address = urlsplit(desktop()[1])
    token = address.query.removeprefix("token=")
    assert address.hostname == "127.0.0.1" and len(token) >= 32

    def status(path, **headers):
        connection = HTTPConnection(address.netloc, timeout=60)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            connection.close()
            return response.status

    assert status(f"/?token={token}") == status(f"/{token}/static/js/textual.js") == 200
    for path in ("/", "/?token=", "/?token=%C3%A9", "/?ticket=", "/static/js/textual.js"):
        assert status(path) == 403
    assert status(f"/{token[:-1]}/socket", **UPGRADE) == 403
    for path, headers in ((f"/?token={token}", {}), (f"/{token}/socket", UPGRADE)):
        assert status(path, Host=f"example.com:{address.port}", **headers) == 403
        for origin in ("http://example.com", "null", f"http://127.0.0.1:{address.port + 1}"):
            assert status(path, Origin=origin, **headers) == 403


async def test_the_browsers_ticket_works_once(monkeypatch, capsys):
    pytest.importorskip("textual_serve")
    from aiohttp import ClientSession

    from fasttext_explorer.desktop import ARGUMENTS, server

    loop, opened = asyncio.get_running_loop(), asyncio.Queue()
    monkeypatch.setenv(ARGUMENTS, "")
    monkeypatch.setattr(
        browser, "show", lambda to: loop.call_soon_threadsafe(opened.put_nowait, to)
    )
    serving = asyncio.create_task(server.serve([], 0, open_window=True))
    ticket = await asyncio.wait_for(opened.get(), 60)
    printed = capsys.readouterr().out.strip()
    async with ClientSession() as client:
        first, second = await client.get(ticket), await client.get(ticket)
    assert (first.status, str(first.url), second.status) == (200, printed, 403)
    assert printed.split("token=")[1] not in ticket
    serving.cancel()
    await asyncio.wait([serving])


async def test_a_file_that_the_app_cannot_open_ends_the_command(desktop, tmp_path):
    (tmp_path / "cut.bin").write_bytes(b"\xba\x16\x4f\x2f\x0c\0\0\0")
    process, address = desktop("cut.bin")
    from aiohttp import ClientSession

    socket = address.replace("?token=", "") + "/socket"
    async with ClientSession() as client, client.ws_connect(socket) as window:
        async for _ in window:
            pass
    (line,) = process.communicate(timeout=240)[1].splitlines()
    assert process.returncode == 1 and "cut.bin is damaged" in line


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in browser is a shell script")
@pytest.mark.parametrize("status", [0, 1])
def test_a_tab_opens_only_if_an_app_window_does_not(tmp_path, monkeypatch, status):
    program, tabs = tmp_path / "chromium", []
    program.write_text(f'#!/bin/sh\necho "$1" > "$0.arguments"\nexit {status}\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DISPLAY", ":stand-in")
    monkeypatch.setattr(browser, "FAILS_WITHIN_SECONDS", 60)
    monkeypatch.setattr(browser.webbrowser, "open", lambda to: tabs.append(to) or True)
    assert browser.show("address")
    assert (tmp_path / "chromium.arguments").read_text() == "--app=address\n"
    assert tabs == ["address"] * status


def test_without_the_extra_it_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "textual_serve", None)
    assert main(["desktop"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith('pip install ".[desktop]"')


async def test_closing_the_window_keeps_a_run_that_is_learning(desktop, six, tmp_path):
    process, address = desktop(six, "-dim", 16, "-bucket", 2000, "-thread", 1, "-epoch", 100_000)
    from aiohttp import ClientSession

    socket = address.replace("?token=", "") + "/socket?width=120&height=36"
    async with ClientSession() as client, client.ws_connect(socket) as window:
        while not re.search(rb"epoch \d", await window.receive_bytes(timeout=240)):
            pass
    told = process.communicate(timeout=240)[1]
    (kept,) = (tmp_path / "fasttext-explore-unsaved").iterdir()
    assert (process.returncode, told) == (0, f"Kept an unsaved run as {kept}\n")
    assert kept.name.startswith("six-run1-interrupted-")
    assert fasttext.load_model(kept).test(six)[1] > 0.7
