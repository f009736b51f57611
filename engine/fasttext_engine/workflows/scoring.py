"""Labelling many files, on this machine's threads or on a Dask cluster."""

import importlib
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from fasttext_engine.compute.threads import usable_cores
from fasttext_engine.errors import Cancelled, InputError, MissingExtraError
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.source import Source
from fasttext_engine.workflows.scoring_folder import Folder
from fasttext_engine.workflows.scoring_job import (
    Options,
    ScoredFile,
    ScoringJob,
    Stamped,
    predictor_for,
    run_job,
)

CONNECT_SECONDS = 10


def score_files(
    model: PathLike,
    inputs: Iterable[PathLike],
    folder: PathLike,
    options: Options | None = None,
    *,
    threads: int = 0,
    scheduler: str | None = None,
    monitor: Monitor | None = None,
) -> list[ScoredFile]:
    """Write a JSON Lines file of labels in `folder` for each input that lacks a current one.

    An input that fails has an `error` in its outcome, and the others are still labelled.
    """
    options = options or Options()
    if not 0 <= options.threshold <= 1:
        raise InputError(f"The threshold must be from 0 to 1, not {options.threshold}.")
    if threads < 0:
        raise InputError(f"The number of threads cannot be {threads}.")
    options.source(Path())  # so that a wrong option is told once, and not for each file
    _refuse_url(folder)
    with nullcontext() if scheduler is None else _connect(scheduler) as client:
        stamped = Stamped.of(_whole_path(model))
        predictor_for(stamped).wanted(options.k)
        paths = list(dict.fromkeys(_whole_path(file) for each in inputs for file in _files(each)))
        place = Folder(Path(folder).resolve(), stamped)
        jobs = [
            place.job_for(path, output, options)
            for path, output in zip(paths, place.outputs_for(paths), strict=True)
        ]
        # Large files go first, so that none is left running alone at the end.
        missing = [job for job in jobs if not place.is_current(job)]
        missing.sort(key=lambda job: -job.input.size)
        for job in missing:
            place.begin(job)
        tick = _ticker(monitor or Monitor(), missing)
        ran = _on_cluster(client, missing, tick) if client else _here(missing, threads, tick)
        made = {outcome.output: outcome for outcome in ran}
    outcomes = [
        made.get(job.output, ScoredFile(job.input.path, job.output, kept=True)) for job in jobs
    ]
    if finished := [outcome.output for outcome in outcomes if outcome.error is None]:
        place.tidy(finished)
    return outcomes


def _refuse_url(path: PathLike) -> None:
    if re.match(r"[A-Za-z][\w+.-]+:/", os.fspath(path)):
        raise InputError(
            f"{path} is a URL, and `score` reads and writes only local or mounted folders."
        )


def _files(path: PathLike) -> list[str]:
    _refuse_url(path)
    return [file.path for file in Source(path).files()]


def _whole_path(path: PathLike) -> Path:
    """Return the path that a worker can open. A link keeps its own name."""
    Source(path).require_file()
    return Path(path).parent.resolve() / Path(path).name


def _ticker(monitor: Monitor, jobs: list[ScoringJob]) -> Callable[[int], None]:
    total = sum(Source(job.input.path).size_hint() for job in jobs) or 1
    done, began, lock = 0, monitor.clock(), threading.Lock()

    def tick(size: int) -> None:
        nonlocal done
        with lock:
            done = min(done + size, total)
            left = (monitor.clock() - began) * (total - done) / done if done else None
            monitor.report(Progress("scoring", done / total, seconds_left=left))
        if monitor.stopped:
            raise Cancelled

    return tick


def _here(jobs: list[ScoringJob], threads: int, tick: Callable[[int], None]) -> list[ScoredFile]:
    threads = min(threads or usable_cores(), 4 * usable_cores())
    at_once = max(min(threads, len(jobs)), 1)
    over = threading.Event()

    def tick_until_over(size: int) -> None:
        if over.is_set():
            raise Cancelled
        tick(size)

    with ThreadPoolExecutor(at_once, "scoring") as pool:
        try:
            return list(
                pool.map(lambda job: run_job(job, threads // at_once, tick_until_over), jobs)
            )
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
        client.run_on_scheduler(importlib.import_module, run_job.__module__)
    except ImportError as error:
        raise InputError(
            f"The Dask scheduler at {address} cannot import this package ({error}). "
            "Install the same release of fasttext-explore there and on the workers."
        ) from error


def _on_cluster(
    client: Any, jobs: list[ScoringJob], tick: Callable[[int], None]
) -> Iterator[ScoredFile]:
    """Dask gives the jobs of a worker that dies to another one."""
    from distributed import as_completed

    futures = {
        client.submit(run_job, job, pure=False, priority=-position): job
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
        tick(Source(job.input.path).size_hint())
