import gzip
import json
import os

import pytest

from fasttext_engine.fasttext.formats.files import save_model
from fasttext_engine.text.reading import read_corpus
from fasttext_engine.workflows.training import TrainingRun
from fasttext_explorer.samples import sample_path


@pytest.fixture(scope="package")
def models(tmp_path_factory):
    """Two classifiers that differ only in their weights."""
    paths = [tmp_path_factory.mktemp("scoring") / "model.bin" for _ in range(2)]
    corpus = read_corpus(sample_path("train.txt"))
    for seed, path in enumerate(paths, 1):
        settings = {"dim": 16, "epoch": 10, "lr": 0.5, "thread": 1, "seed": seed}
        run = TrainingRun(corpus, settings, automatic=False)
        run.train()
        save_model(run.model, path)
    return paths


@pytest.fixture(scope="package")
def texts():
    lines = sample_path("train.txt").read_text(encoding="utf-8").splitlines()
    return [line.split(" ", 1)[1] for line in lines]


@pytest.fixture
def inputs(tmp_path, texts):
    """The same texts as plain text, JSON Lines and gzip."""
    plain = "".join(f"{text}\n" for text in texts).encode()
    records = "".join(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(texts))
    files = {"a.txt": plain, "b.jsonl": records.encode(), "c.txt.gz": gzip.compress(plain)}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    return [tmp_path / name for name in files]


@pytest.fixture
def fuzz_cases():
    return int(os.environ.get("FUZZ_CASES", 100))
