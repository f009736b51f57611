"""Small models for the tests of the tools that open a model up."""

import functools
import subprocess
import sys

import pytest

from fasttext_engine.fasttext.formats.files import save_model
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.text.reading import corpus_of, read_corpus
from fasttext_engine.workflows.training import TrainingRun
from fasttext_explorer.samples import sample_path

SAMPLE = sample_path("train.txt")
AWKWARD = "[/b] \x1b[2J 日本語 🙂 <script>"
SMALL = {"dim": 16, "epoch": 4, "bucket": 5000, "thread": 1}
# fastText leaves most of its weights uninitialised unless it has eleven threads.
STOCK = """
import ast, sys, fasttext
data, path, settings, shrinking = sys.argv[1], sys.argv[2], *map(ast.literal_eval, sys.argv[3:])
model = fasttext.train_supervised(data, dim=10, epoch=20, lr=0.5, thread=11, verbose=0, **settings)
if shrinking:
    model.quantize(**shrinking)
model.save_model(path)
"""


def corpus_from(*lines):
    return corpus_of(["\n".join([*lines, ""]).encode(errors="surrogateescape")], "data.txt")


@functools.cache
def sample():
    return read_corpus(SAMPLE)


def trained(corpus, **changes):
    run = TrainingRun(corpus, SMALL | changes)
    run.train()
    return Predictor(run.model)


@functools.cache
def sample_model(**changes):
    return trained(sample(), **changes)


def saved(predictor, folder):
    save_model(predictor.model, path := folder / f"model{predictor.model.suffix}")
    return path


def awkward_file(folder):
    """Write data whose words and labels hold markup, escape codes, Chinese and emoji."""
    labels, path = ["[/b]", "\x1b[31m红", "🙂<b>"], folder / "[b]data.txt"
    lines = [f"__label__{labels[n % 3]} {AWKWARD} w{n % 7} {labels[n % 4 % 3]}" for n in range(300)]
    path.write_bytes("\n".join([*lines, "__label__[/b] \udcff"]).encode(errors="surrogateescape"))
    return path


def stock_model(path, shrinking=None, **settings):
    """Train with real fastText, save to `path` and return its model."""
    fasttext = pytest.importorskip("fasttext")
    arguments = SAMPLE, path, settings, shrinking
    subprocess.run([sys.executable, "-c", STOCK, *map(str, arguments)], check=True)
    return fasttext.load_model(str(path))
