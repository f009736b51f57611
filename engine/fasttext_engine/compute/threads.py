"""Running kernels side by side. They free the GIL, so Python's threads are enough."""

import functools
import itertools
import math
import os
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_THREADS = 256
Inbox = SimpleQueue[tuple[Callable[[int], Any], int, Future[Any]]]

# ThreadPoolExecutor refuses work once the main thread has ended, though other threads may go on.
# So the pool is a list of idle daemon threads, for each process: a forked child has none of them.
_idle: dict[int, list[Inbox]] = {}


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _cpu_quota() or sys.maxsize)


@functools.cache
def _cpu_quota(root: Path = Path("/")) -> int | None:
    """Return the cores, rounded up, that this process's cgroup and its ancestors allow."""
    groups, quotas = {Path()}, []
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers == "" or "cpu" in controllers.split(","):
                own = Path(path.lstrip("/"))
                groups |= {own, *own.parents}
    for group in groups:
        version2, version1 = root / "sys/fs/cgroup" / group, root / "sys/fs/cgroup/cpu" / group
        for files in (
            [version2 / "cpu.max"],
            [version1 / "cpu.cfs_quota_us", version1 / "cpu.cfs_period_us"],
        ):
            with suppress(OSError, ValueError):  # no limit reads "max" in version 2, and -1 in 1
                quota, period = map(int, " ".join(file.read_text() for file in files).split())
                if quota > 0 and period > 0:
                    quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


def _serve(inbox: Inbox, idle: list[Inbox]) -> None:
    while True:
        work, thread, future = inbox.get()
        try:
            finish = functools.partial(future.set_result, work(thread))
        except BaseException as error:
            finish = functools.partial(future.set_exception, error)
        idle.append(inbox)  # before the caller wakes, so that its next call reuses this thread
        finish()
        del work, future, finish  # an idle thread must not keep a model alive


def _submit(work: Callable[[int], Result], thread: int) -> Future[Result]:
    idle = _idle.setdefault(os.getpid(), [])
    try:
        inbox = idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox, idle), name="kernel", daemon=True).start()
    future: Future[Result] = Future()
    inbox.put((work, thread, future))
    return future


def in_parallel(work: Callable[[int], Result], threads: int) -> list[Result]:
    """Return `work(0)`, ..., `work(threads - 1)`, each run on its own thread."""
    others = [_submit(work, thread) for thread in range(1, threads)]
    try:
        first = work(0)
    finally:
        wait(others)  # also on Ctrl-C, so that no kernel outlives the call
    return [first, *(other.result() for other in others)]


def share(length: int, thread: int, threads: int) -> tuple[int, int]:
    """Return the start and stop of one thread's part of `range(length)`."""
    return length * thread // threads, length * (thread + 1) // threads


def map_in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0
) -> list[Result]:
    """Return `[work(item) for item in items]`, on at most `threads` threads; 0 means every core."""
    remaining = iter(items)
    first = list(itertools.islice(remaining, min(threads or MAX_THREADS, usable_cores())))
    numbered, results = enumerate(itertools.chain(first, remaining)), {}
    lock, failed = threading.Lock(), threading.Event()

    def drain(thread: int) -> None:
        try:
            while not failed.is_set():
                with lock:
                    entry = next(numbered, None)
                if entry is None:
                    return
                number, item = entry
                results[number] = work(item)
        except BaseException:
            failed.set()
            raise

    in_parallel(drain, len(first))
    return [results[number] for number in range(len(results))]
