"""Shutting down cleanly on Ctrl-C, on SIGTERM, and on the SIGHUP that a closing terminal sends."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

ENDINGS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
ECHO_SECONDS = 1.0  # a parent such as `timeout` may forward the same Ctrl-C again


def abort() -> None:
    raise KeyboardInterrupt


class Interruption:
    """The first signal calls `react`. After that, only a second Ctrl-C does anything: it aborts."""

    def __init__(self) -> None:
        self.react: Callable[[], object] = abort
        self.number: int | None = None  # of the first signal
        self.lost_terminal = False
        self._time = 0.0

    def receive(self, number: int, _: object = None) -> None:
        self.lost_terminal |= _silence_lost_terminal()
        if self.number is None:
            self.number, self._time = number, time.monotonic()
            self.react()
        elif number == signal.SIGINT and time.monotonic() > self._time + ECHO_SECONDS:
            abort()


def _silence_lost_terminal() -> bool:
    """Printing to a terminal that has closed is an error, which would stop the saving."""
    is_lost = False
    for descriptor in (1, 2):
        try:
            os.write(descriptor, b"")
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            is_lost = True
    return is_lost


@contextmanager
def interruptible() -> Iterator[Interruption]:
    """If a signal comes, end the command after this block, with a shell's status for it."""
    interruption = Interruption()
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in ENDINGS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                    previous = signal.signal(number, interruption.receive)
                    restore.callback(signal.signal, number, previous)
        try:
            yield interruption
        except KeyboardInterrupt:
            if interruption.number is None:
                raise
    if interruption.number == signal.SIGINT:
        raise KeyboardInterrupt
    if interruption.number is not None:
        raise SystemExit(128 + interruption.number)
