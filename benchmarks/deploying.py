"""A new process that answers from our .ftz, with each library: its start-up, memory and size.

Several ports are imported as `fasttext`, so pip installs each into a scratch folder of its own.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import harness

import fasttext_engine

ROOT = Path(__file__).parents[1]
PACKAGES = {  # what pip is asked for, and the module
    str(ROOT): harness.OURS,
    "fasttext": harness.FASTTEXT,
    "fasttext-predict": harness.FASTTEXT,
    "fasttext-new": harness.RUST,
    "fasttext-turbo": harness.FASTTEXT,
}
# fastText 0.9.3 cannot give one text its answer under NumPy 2, other than through `model.f`.
ANSWER = """
import importlib, json, sys, time
package, module, path, texts = sys.argv[1:]
model = importlib.import_module(module).load_model(path)
def predict(text):
    if package == "fasttext":
        return model.f.predict(text + "\\n", 1, 0.0, "strict")[0][1]
    return model.predict(text)[0][0]
predict("my card has not arrived")
ready = time.time()
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
texts = open(texts, encoding="utf-8").read().splitlines()
began = time.perf_counter()
labels = [predict(text) for text in texts]
each = (time.perf_counter() - began) / len(texts)
print(json.dumps({"ready": ready, "peak": peak, "each": each, "labels": labels}))
"""


def install(package: str) -> Path:
    folder = harness.SCRATCH / Path(package).name
    command = [sys.executable, "-m", "pip", "install", "-q", "--target", folder, package]
    subprocess.run(command, check=True, capture_output=True)
    return folder


def answer(folder: Path, *words: object) -> dict:
    command = [sys.executable, "-S", "-c", ANSWER, *map(str, words)]
    kernels = harness.SCRATCH / "kernels"
    environment = os.environ | {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": str(kernels)}
    began = time.time()
    found = json.loads(subprocess.check_output(command, env=environment))
    return found | {"seconds": found["ready"] - began}


def main() -> None:
    args = harness.parser(__doc__).parse_args()
    data, path = harness.data_file(args.data, "banking77/train.txt"), harness.SCRATCH / "m.ftz"
    train = [sys.executable, "-m", "fasttext_explorer", "train", data, "-output", path]
    subprocess.run(train, check=True, capture_output=True)
    lines = Path(harness.data_file(args.data, "banking77/test.txt")).read_text("utf-8").splitlines()
    texts = [line.split(" ", 1)[1] for line in lines]
    (texts_path := harness.SCRATCH / "texts.txt").write_text("\n".join(texts), "utf-8")
    expected = fasttext_engine.load_model(path).predict_batch(texts)[0][:, 0]
    folders = {package: install(package) for package in PACKAGES}
    print(f"The model has {path.stat().st_size / 1e6:.1f} MB.")
    times = "First ever start, s", "Later starts, s"
    harness.header("Library", *times, "Peak MB", "µs a text", "Installed MB", "Same labels")
    for package, folder in folders.items():
        first, *runs = (
            answer(folder, package, PACKAGES[package], path, texts_path)
            for _ in range(args.rounds + 1)
        )
        seconds, peak, each = (
            statistics.median(run[key] for run in runs) for key in ("seconds", "peak", "each")
        )
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        harness.row(
            "Ours" if PACKAGES[package] == harness.OURS else package,
            *(f"{first['seconds']:.2f}", f"{seconds:.2f}", f"{peak:.0f}", f"{each * 1e6:.0f}"),
            *(f"{size / 1e6:.0f}", f"{(expected == first['labels']).mean():.2%}"),
        )


if __name__ == "__main__":
    main()
