import json
import os
import re

import numpy as np
import pytest

import fasttext_engine as fasttext
from fasttext_engine.errors import Notice
from fasttext_engine.fasttext.training.trainer import Trainer
from made_data import labelled_lines, write

SMALL = ("-dim", 16, "-bucket", 2000, "-wordNgrams", 2, "-thread", 1)


@pytest.fixture(autouse=True)
def trained(command, six, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "new.txt", labelled_lines(300, seed=5))
    command("supervised", "-input", six, "-output", "m", "-lr", 1, "-epoch", 20, *SMALL)


@pytest.mark.parametrize(
    ("words", "made"),
    [
        ("m.bin", "m.ftz"),
        ("m", "m.ftz"),
        ("m.bin -output small.ftz", "small.ftz"),
        ("m.bin new.txt -output small", "small.ftz"),
        ("-output m -input missing.txt", "m.ftz"),
        ("new.txt -output m", "m.ftz"),
    ],
)
def test_each_way_to_name_the_model(command, words, made):
    before = set(os.listdir())
    assert command("quantize", *words.split()).status == 0
    assert set(os.listdir()) - before == {made} and fasttext.load_model(made).is_quantized()


@pytest.mark.parametrize(
    ("words", "cause"),
    [("", "Name the model"), ("new.txt", "is not a model"), ("m.bin gone.txt", "No such file")],
)
def test_a_mistake_is_named(command, words, cause):
    assert cause in command("quantize", *words.split()).err and not os.path.exists("m.ftz")


@pytest.mark.parametrize("is_new", [False, True])
def test_the_cost_is_what_test_measures(command, six, is_new):
    with open("m.bin", "r+b") as file:  # without its settings, as if fastText had saved it
        file.truncate(file.read().rindex(b"FTXFACTS"))
    valid = ["--valid", "new.txt"] if is_new else []
    told = command("quantize", "-input", six, "-output", "m", "-cutoff", 20, *valid).err
    data, models = "new.txt" if is_new else six, map(fasttext.load_model, ("m.bin", "m.ftz"))
    (before, sure), (after, still) = ([m.test(data, 1, t)[1] for t in (0, 0.5)] for m in models)
    assert after < before - 0.05
    assert f"precision at 1 from {before:.1%} to {after:.1%}" in told
    assert f"At threshold 0.5: precision from {sure:.1%} to {still:.1%}" in told
    assert ("training lines" in told) != is_new


def test_the_cost_is_measured_on_lines_that_neither_model_learned(command, tmp_path):
    words = np.random.default_rng(0).choice([*"abcdefghijklmnop"], (400, 8))
    noise = [f"__label__{n % 2} {''.join(word)}" for n, word in enumerate(words)]
    printed = command("train", write(tmp_path / "noise.txt", noise), "-output", "n.ftz", "--json")
    cost = json.loads(printed.out)["quantizing"]
    assert cost["kind"] == "held-out line"
    assert max(cost["before"]["precision"], cost["after"]["precision"]) < 0.8
    assert fasttext.load_model("n.ftz").test("noise.txt")[1] > 0.9

    command("train", "noise.txt", "-output", "n")
    told = command("quantize", "n.bin", "noise.txt", "-cutoff", 3000, "-retrain").err
    scores = re.search(r"at 1 from (.*?)% to (.*?)% on \d+ held-out lines", told).groups()
    assert max(map(float, scores)) < 80


def test_retraining_carries_on_with_the_models_own_optimizer(command, six, monkeypatch):
    command("train", six, "-output", "own")
    run, optimizers = Trainer.run, []

    def noting_run(trainer, *args, **keywords):
        optimizers.append(trainer.settings.optimizer)
        return run(trainer, *args, **keywords)

    monkeypatch.setattr(Trainer, "run", noting_run)
    command("quantize", "own.bin", six, "-cutoff", 100, "-retrain", "--valid", "new.txt")
    assert optimizers == ["scaled"]


def test_python_hears_of_the_cost(six):
    model = fasttext.load_model("m.bin")
    with pytest.warns(Notice) as notices:
        model.quantize(six, cutoff=20, retrain=True)
    assert re.search(r"precision at 1 from .* held-out lines", str(notices[0].message))
