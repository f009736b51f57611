"""Running kernels side by side. They free the GIL, so Python's threads are enough."""

import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_THREADS = 256


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool to a process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(MAX_THREADS, "kernel")


def in_parallel(work: Callable[[int], Result], threads: int) -> list[Result]:
    """Return `work(0)`, ..., `work(threads - 1)`, each run on its own thread."""
    others = [_pool(os.getpid()).submit(work, thread) for thread in range(1, threads)]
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
    turn, failed = threading.Lock(), threading.Event()

    def take_turns(thread: int) -> None:
        try:
            while not failed.is_set():
                with turn:
                    entry = next(numbered, None)
                if entry is None:
                    return
                results[entry[0]] = work(entry[1])
        except BaseException:
            failed.set()
            raise

    in_parallel(take_turns, len(first))
    return [results[number] for number in range(len(results))]
