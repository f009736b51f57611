"""What the benchmarks share: their data, fresh processes, and tables."""

import argparse
import gzip
import importlib
import multiprocessing
import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

OURS, FASTTEXT, RUST, GENSIM = "fasttext_engine", "fasttext", "fasttext_new", "gensim"
CLASSIFICATION_SETS = ("banking77", "clinc150", "cooking", "goemotions", "tatoeba-langid")
_scratch = tempfile.TemporaryDirectory(prefix="fasttext-explore-")
SCRATCH = Path(_scratch.name)


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("data", type=Path, help="the folder of data sets; see docs/benchmarks.md")
    result.add_argument("--threads", type=int, default=2)
    result.add_argument("--rounds", type=int, default=3, help="runs of each; the median is shown")
    return result


def data_file(folder: Path, name: str) -> str:
    """Return the path of a plain copy, since the peers cannot read gzip."""
    if (folder / name).exists():
        return str(folder / name)
    copy = SCRATCH / name.replace("/", "-")
    if not copy.exists():
        with gzip.open(folder / f"{name}.gz") as packed, open(copy, "wb") as plain:
            shutil.copyfileobj(packed, plain)
    return str(copy)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage would count the parent's peak too
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def _call(work: Callable[..., dict], library: str, args: tuple) -> dict:
    warnings.simplefilter("ignore")
    name, _, folder = library.partition("@")  # fasttext-turbo has fastText's import name
    if folder:
        sys.path.insert(0, folder)
    return work(importlib.import_module(name), *args)


def in_fresh_process(work: Callable[..., dict], library: str, *args: Any) -> dict:
    """Return `work(the library's module, *args)`."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(_call, work, library, args).result()
        except RuntimeError as error:
            if "NaN" not in str(error) or "MALLOC_PERTURB_" in os.environ:
                raise
    os.environ["MALLOC_PERTURB_"] = "255"  # fastText 0.9.3 began on uninitialised memory
    try:
        return in_fresh_process(work, library, *args)
    finally:
        del os.environ["MALLOC_PERTURB_"]


def race(work: Callable[..., dict], libraries: Iterable[str], rounds: int, *args: Any) -> dict:
    """Run the libraries in turn, `rounds` times over. Return each one's median figures."""
    runs: dict[str, list[dict]] = {library: [] for library in libraries}
    for _ in range(rounds):
        for library, figures in runs.items():
            figures.append(in_fresh_process(work, library, *args))
    return {
        library: {key: statistics.median(run[key] for run in figures) for key in figures[0]}
        for library, figures in runs.items()
    }


def lead(results: dict, key: str = "seconds") -> str:
    """Return how many times our figure goes into the best peer's."""
    best = min(figures[key] for library, figures in results.items() if library != OURS)
    return f"{best / results[OURS][key]:.1f}x"


def each(results: dict, key: str, style: str) -> str:
    return " / ".join(format(figures[key], style) for figures in results.values())


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: Any) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
