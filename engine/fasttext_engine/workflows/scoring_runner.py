"""Running one job for each file, on this machine's threads or on a Dask cluster."""

import functools
import importlib
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from fasttext_engine.compute.threads import usable_cores
from fasttext_engine.errors import Cancelled, InputError, MissingExtraError
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.workflows.scoring_job import Job, ScoredFile, Tick, run_job
from fasttext_engine.workflows.scoring_threads import Cores

CONNECT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Runner:
    threads: int
    client: Any  # Dask's, or None
    monitor: Monitor

    def run(self, stage: str, jobs: Sequence[Job]) -> list[ScoredFile]:
        """Return each job's outcome, in any order."""
        # Large files go first, so that none is left running alone at the end.
        jobs = sorted(jobs, key=lambda job: -job.input.size)
        tick = _ticker(self.monitor, stage, jobs)
        if self.client is None:
            return _here(jobs, self.threads, tick)
        return list(_on_cluster(self.client, jobs, tick))


@contextmanager
def open_runner(threads: int, scheduler: str | None, monitor: Monitor | None) -> Iterator[Runner]:
    if threads < 0:
        raise InputError(f"The number of threads cannot be {threads}.")
    with nullcontext() if scheduler is None else _connect(scheduler) as client:
        yield Runner(
            min(threads or usable_cores(), 4 * usable_cores()), client, monitor or Monitor()
        )


def _ticker(monitor: Monitor, stage: str, jobs: Sequence[Job]) -> Tick:
    total = sum(job.input.size_hint for job in jobs) or 1
    done, began, lock = 0, monitor.clock(), threading.Lock()

    def tick(size: int) -> None:
        nonlocal done
        with lock:
            done = min(done + size, total)
            left = (monitor.clock() - began) * (total - done) / done if done else None
            monitor.report(Progress(stage, done / total, seconds_left=left))
        if monitor.stopped:
            raise Cancelled

    return tick


def _here(jobs: Sequence[Job], threads: int, tick: Tick) -> list[ScoredFile]:
    cores, over = Cores(threads), threading.Event()

    def tick_until_over(size: int) -> None:
        if over.is_set():
            raise Cancelled
        tick(size)

    with ThreadPoolExecutor(threads, "scoring") as pool:
        try:
            return list(pool.map(lambda job: run_job(job, cores, tick_until_over), jobs))
        finally:
            over.set()  # on Ctrl-C, each thread drops its unfinished output


@contextmanager
def _connect(scheduler: str) -> Iterator[Any]:
    try:
        from distributed import Client
        from distributed.comm import get_address_host
    except ImportError as error:
        raise MissingExtraError("cluster") from error
    try:
        get_address_host(scheduler)  # a Client made from a malformed address hangs as it closes
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}.") from error
    try:
        _require_package_on_scheduler(client, scheduler)
        yield client
    finally:
        client.close()


def _require_package_on_scheduler(client: Any, address: str) -> None:
    """The scheduler unpickles every task, and Dask's own error would not say what is missing."""
    try:
        client.run_on_scheduler(importlib.import_module, __name__)
    except ImportError as error:
        raise InputError(
            f"The Dask scheduler at {address} cannot import this package ({error}). "
            "Install the same release of fasttext-explore there and on the workers."
        ) from error


@functools.cache
def _worker_cores(count: int) -> Cores:
    return Cores(count)


def _run_on_worker(job: Job) -> ScoredFile:
    from distributed import get_worker

    return run_job(job, _worker_cores(get_worker().state.nthreads), lambda size: None)


def _on_cluster(client: Any, jobs: Sequence[Job], tick: Tick) -> Iterator[ScoredFile]:
    """Dask gives the jobs of a worker that dies to another one."""
    from distributed import as_completed

    futures = {
        client.submit(_run_on_worker, job, pure=False, priority=-position): job
        for position, job in enumerate(jobs)
    }
    for future in as_completed(futures, loop=client.loop):
        job = futures[future]
        try:
            outcome = future.result()
        except Exception as error:  # whatever another machine raised, or its loss
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            problem = f"The cluster failed on {job.input.path} ({cause})."
            outcome = ScoredFile(job.input.path, job.output, error=problem)
        yield outcome
        tick(job.input.size_hint)
