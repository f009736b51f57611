"""The real app, in a terminal or behind a window, ended while a run is learning or paused."""

import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import fasttext_engine as fasttext

pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
PATIENCE = 240  # seconds: enough to compile the kernels on a busy machine
ENDLESS = ("-dim", "16", "-bucket", "2000", "-thread", "1", "-epoch", "100000")
LEARNING = rb"epoch \d"


def kept_run(home, data):
    (kept,) = (home / "fasttext-explore-unsaved").iterdir()
    assert kept.name.startswith("six-run1-interrupted-")
    assert fasttext.load_model(kept).test(data)[1] > 0.7
    return kept


def read_until(terminal, pattern):
    shown = b""
    while not re.search(pattern, shown):
        assert select.select([terminal], [], [], PATIENCE)[0], shown[-2000:]
        try:
            shown += os.read(terminal, 1 << 16)
        except OSError:
            pytest.fail(f"The app has ended, after: {shown[-2000:]}")
    return shown


@pytest.fixture
def in_terminal(six, tmp_path):
    terminal, its_end = pty.openpty()
    termios.tcsetwinsize(terminal, (36, 120))
    cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    script = (
        "import os, signal, sys; os.login_tty(0); signal.signal(signal.SIGHUP, signal.SIG_DFL); "
        "from fasttext_explorer.cli.main import main; sys.exit(main())"
    )
    process = subprocess.Popen(
        [sys.executable, "-c", script, six, *ENDLESS],
        stdin=its_end,
        stdout=its_end,
        stderr=its_end,
        env=os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": cache},
    )
    os.close(its_end)
    try:
        read_until(terminal, LEARNING)
        yield process, terminal
    finally:
        process.kill()
        process.wait()


def test_sigterm_keeps_a_paused_run_and_restores_the_terminal(in_terminal, six, tmp_path):
    process, terminal = in_terminal
    os.write(terminal, b" ")
    read_until(terminal, rb"[Pp]aused")
    process.terminate()
    shown = read_until(terminal, rb"Kept an unsaved run as .*\n")
    assert b"\x1b[?1049l" in shown and termios.tcgetattr(terminal)[3] & termios.ECHO
    assert process.wait(PATIENCE) == 128 + signal.SIGTERM
    assert bytes(kept_run(tmp_path, six)) in shown
    os.close(terminal)


def test_closing_the_terminal_keeps_a_run_that_is_learning(in_terminal, six, tmp_path):
    process, terminal = in_terminal
    os.close(terminal)
    assert process.wait(PATIENCE) == 128 + signal.SIGHUP
    kept_run(tmp_path, six)
