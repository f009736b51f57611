"""Running the real fastText. Tests that need it are skipped where it is not installed."""

import json
import os
import shutil
import subprocess
import sys

import pytest

# fastText 0.9.3 trains on uninitialised memory, unless glibc is told to hand out zeros.
ZEROED = os.environ | {"MALLOC_PERTURB_": "255"}
TRAIN = """
import json, sys, fasttext
for path, settings, quantize in json.loads(sys.argv[1]):
    train = fasttext.train_unsupervised if "model" in settings else fasttext.train_supervised
    model = train(thread=1, verbose=0, **settings)
    if quantize is not None:
        model.quantize(**quantize)
    model.save_model(path)
"""


def package():
    return pytest.importorskip("fasttext")


def train(*jobs):
    """Each job is a path to save to, the training arguments, and those of quantize or None."""
    package()
    subprocess.run([sys.executable, "-c", TRAIN, json.dumps(jobs)], env=ZEROED, check=True)


def command(*words, stdin=b""):
    """Return what fastText's command line prints."""
    program = shutil.which("fasttext") or pytest.skip("fastText's command line is not installed")
    arguments = [program, *map(str, words)]
    return subprocess.run(
        arguments, input=stdin, capture_output=True, check=True, env=ZEROED
    ).stdout
