"""Time `filter --top 10%` beside datatrove's fastText filter, and check what it keeps.

The step `ours` must come before `datatrove`, `exact` and `dask`, which compare with its outputs.
datatrove needs an environment of its own, since it installs another build of fastText:

    python -m venv /tmp/datatrove
    /tmp/datatrove/bin/pip install "datatrove[io]" fasttext-numpy2-wheel fasteners regex
    python -m benchmarks.filtering DATA --datatrove /tmp/datatrove/bin/python
"""

import filecmp
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from benchmarks import harness
from xopen import xopen

import fasttext_engine

SETS = {"20news": "lq", "ohsumed": "hq"}
TRAINING_LINES = 4000  # of each set
SHARDS = 8
SHARE = 0.1
STEPS = ("inputs", "ours", "datatrove", "one", "exact", "dask")


def passages(data: Path, name: str) -> list[str]:
    lines = Path(harness.data_file(data, name)).read_text(encoding="utf-8").split("\n")[:-1]
    words = ([word for word in line.split() if not word.startswith("__label__")] for line in lines)
    return [" ".join(each) for each in words if each]


def write_model(data: Path, folder: Path) -> None:
    lines = [
        f"__label__{label} {text}\n"
        for name, label in SETS.items()
        for text in passages(data, f"{name}/train.txt")[:TRAINING_LINES]
    ]
    random.Random(0).shuffle(lines)
    (folder / "train.txt").write_text("".join(lines), encoding="utf-8")
    model = fasttext_engine.train_supervised(folder / "train.txt", wordNgrams=2)
    model.save_model(folder / "model.bin")


def write_shard(texts: dict[str, list[str]], path: Path, size: int) -> None:
    """Each document is one to three random test texts of one set, with a crawl's usual fields."""
    weights, chance = list(map(len, texts.values())), random.Random(path.name)
    with open(path, "wb") as file, xopen(file, "wb", threads=0, format="zst") as packed:
        while file.tell() < size:
            (name,), key = chance.choices(list(texts), weights), f"{chance.getrandbits(64):016x}"
            text = "\n\n".join(chance.choices(texts[name], k=chance.randint(1, 3)))
            about = {"source": name, "url": f"https://example.org/{key}", "length": len(text)}
            packed.write(f"{json.dumps({'id': key, 'text': text, 'metadata': about})}\n".encode())


def write_inputs(data: Path, folder: Path, size: int) -> None:
    shutil.rmtree(folder / "cache", ignore_errors=True)
    (folder / "shards").mkdir(parents=True, exist_ok=True)
    write_model(data, folder)
    paths = [folder / "shards" / f"{number}.jsonl.zst" for number in range(SHARDS)]
    texts = {name: passages(data, f"{name}/test.txt") for name in SETS}
    with ProcessPoolExecutor() as pool:
        list(pool.map(write_shard, [texts] * SHARDS, paths, [size // SHARDS] * SHARDS))


def measured(command: list) -> dict:
    """Run a command. Memory is summed over its processes, and `own` leaves out mapped files."""
    began, own, resident = time.perf_counter(), 0, 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        children, looked = [], began
        while process.poll() is None:
            with suppress(psutil.Error):
                if time.perf_counter() - looked > 1:  # listing them is slow
                    children, looked = process.children(recursive=True), time.perf_counter()
                uses = [each.memory_info() for each in [process, *children]]
                own = max(own, sum(use.rss - use.shared for use in uses))
                resident = max(resident, sum(use.rss for use in uses))
            time.sleep(0.02)
        seconds, printed = time.perf_counter() - began, process.stdout.read()
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return {"seconds": seconds, "own": own / 1e6, "resident": resident / 1e6, "printed": printed}


def our_command(folder: Path, inputs: str, output: str, *flags: object) -> list[str]:
    shutil.rmtree(folder / output, ignore_errors=True)
    words = [folder / "model.bin", folder / inputs, "-output", folder / output, *flags]
    start = [sys.executable, "-m", "fasttext_explorer", "filter", "--keep", "hq", "--json"]
    return [*start, "--top", str(SHARE), *map(str, words)]


def report(name: str, run: dict) -> None:
    harness.row(name, f"{run['seconds']:.1f}", f"{run['own']:,.0f}", f"{run['resident']:,.0f}")


def run_datatrove(folder: Path, datatrove: str, threads: int, ours: dict) -> None:
    """datatrove cannot keep a top share, so it is given our threshold and makes only one pass."""
    threshold = json.loads(ours["printed"])["threshold"]
    shutil.rmtree(folder / "datatrove", ignore_errors=True)
    script = Path(__file__).with_name("filtering_datatrove.py")
    os.environ["HF_HOME"] = str(folder / "cache")  # it keeps a copy of the model there
    theirs = measured([datatrove, script, folder, threshold, threads])
    report(f"datatrove: {theirs['seconds'] / ours['seconds']:.1f} times as long", theirs)


def one_shard(folder: Path, threads: int) -> None:
    with open(folder / "joined.jsonl.zst", "wb") as joined:
        for path in sorted((folder / "shards").iterdir()):
            joined.write(path.read_bytes())
    for count in (1, threads):
        command = our_command(folder, "joined.jsonl.zst", "one", "--threads", count)
        report(f"One shard, --threads {count}", measured(command))
    (folder / "joined.jsonl.zst").unlink()


def fasttext_scores(shard: Path) -> dict[str, float]:
    import fasttext

    model, scores = fasttext.load_model(str(shard.parents[1] / "model.bin")), {}
    with xopen(shard, "rb", threads=0) as file:
        for record in map(json.loads, file):
            answers = model.f.predict(record["text"].replace("\n", " ") + "\n", -1, 0.0, "strict")
            scores[record["id"]] = next(p for p, label in answers if label == "__label__hq")
    return scores


def check_exact(folder: Path) -> None:
    shards, scores, ours = sorted((folder / "shards").iterdir()), {}, {}
    with ProcessPoolExecutor() as pool:
        for shard, found in zip(shards, pool.map(fasttext_scores, shards), strict=True):
            scores |= found
            with xopen(folder / "ours" / shard.name, "rb", threads=0) as file:
                ours |= {record["id"]: record["hq_score"] for record in map(json.loads, file)}
    best = sorted(scores, key=scores.get, reverse=True)[: round(SHARE * len(scores))]
    gaps = [abs(scores[key] - scores[best[-1]]) for key in set(best) ^ set(ours)]
    errors = np.array([scores[key] - score for key, score in ours.items()])
    print(
        f"\nOf {len(scores):,} documents fastText keeps {len(best):,} and we keep {len(ours):,}. "
        f"{len(gaps)} are kept by only one, within {max(gaps, default=0):.1g} of the cut. "
        f"fastText's scores are {errors.min():.2g} to {errors.max():.2g} above ours."
    )


def check_dask(folder: Path, workers: int) -> None:
    """Kill one worker while it scores, and another while it writes."""
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=workers, **local) as cluster, Client(cluster) as client:
        command = our_command(folder, "shards", "dask", "--scheduler", cluster.scheduler_address)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            for unfinished in (".receipts/.scores/.*.partial", ".*.partial"):
                while len(list((folder / "dask").glob(unfinished))) < workers:
                    if process.poll() is not None:
                        raise SystemExit("The run ended before a worker could be killed.")
                    time.sleep(0.05)
                os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
    names = sorted(os.listdir(folder / "ours"))
    same, _, _ = filecmp.cmpfiles(folder / "ours", folder / "dask", names, shallow=False)
    others = set(os.listdir(folder / "dask")) - set(names)
    print(
        f"\nDask, two workers killed: {len(same)} of {SHARDS} files the same, {len(others)} more."
    )


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--datatrove", default=sys.executable, help="the Python that has it")
    parser.add_argument("--gigabytes", type=float, default=1.0, help="of compressed shards")
    parser.add_argument("--folder", type=Path, default=harness.SCRATCH, help="to keep the files in")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    args = parser.parse_args()
    if "inputs" in args.steps:
        write_inputs(args.data, args.folder, int(args.gigabytes * 1e9))
    (args.folder / "warm.jsonl").write_text('{"text": "so that the kernels are compiled"}\n')
    measured(our_command(args.folder, "warm.jsonl", "warm"))
    harness.header("Run", "Seconds", "Own MB", "Resident MB")
    if "ours" in args.steps:
        command = our_command(args.folder, "shards", "ours", "--threads", args.threads)
        report("`filter --top 10%`", ours := measured(command))
        if "datatrove" in args.steps:
            run_datatrove(args.folder, args.datatrove, args.threads, ours)
    if "one" in args.steps:
        one_shard(args.folder, args.threads)
    if "exact" in args.steps:
        check_exact(args.folder)
    if "dask" in args.steps:
        check_dask(args.folder, args.threads)


if __name__ == "__main__":
    main()
