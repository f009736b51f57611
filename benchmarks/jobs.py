"""Time whole jobs on tables of three sizes, through Python, the command line and the app."""

import shutil
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from benchmarks import harness
from benchmarks.app_latency import Terminal

import fasttext_engine as fasttext

ROWS = (200, 20_000, 200_000)
KEEP = "REQUEST"  # a label of sgd-acts
Files = dict[str, Path]


class Job(NamedTuple):
    command: str  # a word in braces is a file
    call: Callable[[Files], Any]
    app: str = ""  # the app's arguments, if it does this job on opening
    shown: str = ""  # what the app shows once it has


def training(kind: str) -> Job:
    return Job(
        f"train {{{kind}}} -output {{out}}/model",
        lambda files: fasttext.train(files[kind]).save_model(files["out"] / "model.bin"),
        app=f"{{{kind}}}",
        shown="Done",
    )


def predicting(kind: str) -> Job:
    def call(files: Files) -> None:
        fasttext.load_model(files["bin"]).predict_table(files[kind], files["out"] / f"rows.{kind}")

    return Job(f"predict {{bin}} {{{kind}}} -output {{out}}/rows.{kind}", call)


def filtering(kind: str) -> Job:
    def call(files: Files) -> None:
        fasttext.filter_corpus(files["bin"], files[kind], files["out"], keep=KEEP, top=0.1)

    command = f"filter {{bin}} {{{kind}}} -output {{out}} --keep {KEEP} --top 10%"
    return Job(command, call, app=f"{{bin}} {{{kind}}} --as text", shown="Why documents are kept")


JOBS = {
    "train, CSV": training("csv"),
    "train, Excel": training("xlsx"),
    "train --resume": Job(
        "train {csv} --resume {bin} -output {out}/model",
        lambda files: fasttext.train(files["csv"], resume=files["bin"]),
    ),
    "quantize": Job(
        "quantize {bin} {csv} -output {out}/model",
        lambda files: fasttext.load_model(files["bin"]).quantize(files["csv"]),
    ),
    "evaluate": Job(
        "evaluate {bin} {csv}",
        lambda files: fasttext.load_model(files["bin"]).evaluate(files["csv"]),
    ),
    "audit": Job("audit {csv}", lambda files: fasttext.audit(files["csv"])),
    "predict -output, CSV": predicting("csv"),
    "predict -output, Parquet": predicting("parquet"),
    "predict -output, Excel": predicting("xlsx"),
    "filter, gzipped JSON Lines": filtering("jsonl"),
    "filter, Parquet": filtering("parquet"),
}


def write_files(table: pd.DataFrame) -> Files:
    """Save the rows in each format, and a model of them."""
    folder = harness.SCRATCH / str(len(table))
    folder.mkdir()
    files = {kind: folder / f"data.{kind}" for kind in ("csv", "xlsx", "parquet", "bin")}
    files |= {"jsonl": folder / "data.jsonl.gz", "out": folder / "out"}
    table.to_csv(files["csv"], index=False)
    table.to_excel(files["xlsx"], index=False)
    table.to_parquet(files["parquet"], index=False)
    table.to_json(files["jsonl"], orient="records", lines=True)
    fasttext.train(files["csv"]).save_model(files["bin"])
    return files


def through_python(job: Job, files: Files) -> float:
    return harness.timed(lambda: job.call(files))[0]


def through_command(job: Job, files: Files) -> float:
    words = [word.format(**files) for word in job.command.split()]
    command = [sys.executable, "-m", "fasttext_explorer", *words]
    return harness.timed(lambda: subprocess.run(command, check=True, capture_output=True))[0]


def through_app(job: Job, files: Files) -> float:
    terminal = Terminal([word.format(**files) for word in job.app.split()], 120, 36, cache=None)
    try:
        return terminal.wait_for(job.shown)
    finally:
        terminal.process.kill()
        terminal.process.wait()


def time_job(job: Job, files: Files) -> str:
    interfaces = [through_python, through_command]
    if job.app:
        interfaces.append(through_app)
    times = []
    for interface in interfaces:
        shutil.rmtree(files["out"], ignore_errors=True)
        files["out"].mkdir()
        times.append(f"{interface(job, files):.2f}")
    return " / ".join(times)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    lines = Path(harness.data_file(args.data, "sgd-acts/train.txt")).read_text("utf-8")
    table = pd.Series(lines.split("\n")[:-1]).str.extract(
        r"__label__(?P<label>\S+) (?:__label__\S+ )*(?P<text>.*)"
    )
    table = table.sample(frac=1, random_state=0).reset_index(names="id")
    sets = [write_files(table[:rows]) for rows in ROWS]
    harness.header("Seconds: Python / command / app", *(f"{rows:,} rows" for rows in ROWS))
    for name in args.only:
        time_job(JOBS[name], sets[0])  # compiles what it needs
        harness.row(name, *(time_job(JOBS[name], files) for files in sets))


if __name__ == "__main__":
    main()
