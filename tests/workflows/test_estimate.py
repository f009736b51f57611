"""Scores and thresholds that `train` and `evaluate` report, against the truth on new lines."""

import json

import numpy as np
import pytest

import fasttext_engine as fasttext
from fasttext_engine.analysis.intervals import interval, lowest_threshold
from fasttext_engine.errors import DivergedError, InputError
from fasttext_engine.text.reading import read_corpus
from fasttext_engine.workflows.training import TrainingRun
from fasttext_explorer.samples import sample_path
from made_data import made_words, topics, write

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
SAMPLE = sample_path("train.txt")


def precision_of(model, texts, labels, threshold=0.0):
    found, probabilities = model.predict_batch(texts)
    return (found[:, 0] == np.array(labels))[probabilities[:, 0] >= threshold].mean()


def as_file(path, texts, labels):
    return write(path, [f"{label} {text}" for text, label in zip(texts, labels, strict=True)])


@pytest.mark.parametrize(("truth", "count"), [(0.5, 30), (0.8, 300), (0.97, 1000)])
def test_an_interval_holds_the_truth_95_times_in_100(truth, count):
    shares = np.random.default_rng(0).binomial(count, truth, 4000) / count
    held = [low <= truth <= high for low, high in (interval(share, count) for share in shares)]
    assert np.mean(held) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("precision", [0.8, 0.95])
def test_a_threshold_delivers_its_precision_9_times_in_10(precision):
    """An answer with probability p is right with probability p, so the truth is (1 + t) / 2."""
    random, offers = np.random.default_rng(0), []
    for _ in range(500):
        probabilities = np.sort(random.random(3000))
        offers.append(
            lowest_threshold(probabilities, random.random(3000) < probabilities, precision)
        )
    truths = (1 + np.array([each for each in offers if each is not None])) / 2
    assert len(truths) > 400 and 0.88 < np.mean(truths >= precision) < 0.99


def test_three_right_answers_promise_nothing():
    assert lowest_threshold(np.array([0.2, 0.96, 0.97, 0.99]), np.array([0, 1, 1, 1]), 0.95) is None


def test_labels_seen_once_count_against_the_score():
    texts, labels = topics(300, cue_share=0.9)
    words = made_words(300, np.random.default_rng(5))
    model = fasttext.train([*texts, *words], [*labels, *words], label_separator="none")
    assert model.outcome.precision == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("changes", [{}, {"normalize": True}])
def test_copies_in_other_case_or_spacing_stay_on_one_side(changes):
    random = np.random.default_rng(0)
    texts, labels = (
        [" , ".join(made_words(4, random)) for _ in range(300)],
        random.integers(5, size=300),
    )
    copies = [text.upper().replace(" ,", ",") for text in texts]
    model = fasttext.train([*texts, *copies], [*labels, *labels], **changes)
    assert model.outcome.precision < 0.3


def test_a_small_file_is_cross_validated_on_the_same_lines_whatever_the_seed():
    corpus = read_corpus(SAMPLE)
    corpus = corpus.select(np.random.default_rng(0).permutation(len(corpus))[:300])
    runs = [TrainingRun(corpus, {"seed": seed}) for seed in (0, 1)]
    first, second = (run.train() for run in runs)
    assert first.scored_lines == second.scored_lines == 300 and first.folds > 1
    assert first.precision == pytest.approx(second.precision, abs=0.03)
    assert runs[0].held_out.lines.tolist() == runs[1].held_out.lines.tolist()
    assert first.learning_curve[0] < first.learning_curve[1] < first.precision


def test_the_estimate_and_the_threshold_hold_on_new_lines():
    model, new = fasttext.train(*topics(2000), precision=0.95, thread=1), topics(5000, seed=1)
    outcome = model.outcome
    assert outcome.precision == pytest.approx(precision_of(model, *new), abs=0.04)
    assert precision_of(model, *new, outcome.threshold) >= 0.95 and 0.4 < outcome.coverage < 1


def test_the_commands_give_a_threshold_or_say_that_there_is_none(command, tmp_path):
    data, model = as_file(tmp_path / "data.txt", *topics(1000)), tmp_path / "m.bin"
    new = as_file(tmp_path / "new.txt", *topics(2000, seed=1))
    small = "train", data, "-output", tmp_path / "small.ftz"
    for words in (("train", data, "-output", model), small, ("evaluate", model, new)):
        found = json.loads(command(*words, "--precision", 0.9, "--json").out)
        assert 0 < found["threshold"] < 1 and 0.3 < found["coverage"] < 1
        assert found["precision_interval"][0] < found["precision"] < found["precision_interval"][1]
        assert json.loads(command(*words, "--precision", 0.9999, "--json").out)["threshold"] is None
        assert b"cannot show" in command(*words, "--precision", 0.9999).out
        assert "between 0 and 1" in command(*words, "--precision", 95).err
    assert "learned from" in command("evaluate", model, data, "--precision", 0.9).err


def test_a_resumed_run_has_no_held_out_score_unless_it_is_given_new_lines():
    first = fasttext.train(*topics(600))
    with pytest.warns(fasttext.errors.Notice, match="no held-out score"):
        assert fasttext.train(*topics(600), resume=first).outcome.precision is None
    assert (
        fasttext.train(*topics(600), resume=first, valid=topics(300, seed=1)).outcome.precision
        > 0.5
    )
    with pytest.raises(InputError, match="--valid"):
        fasttext.train(*topics(600), resume=first, patience=2)


@pytest.mark.parametrize("are_new", [False, True])
def test_resuming_on_three_labels_keeps_the_others(are_new):
    def part(data, is_of_three):
        three = [f"__label__{n}" for n in range(3)]
        rows = [row for row in zip(*data, strict=True) if (row[1] in three) == is_of_three]
        return tuple(map(list, zip(*rows, strict=True)))

    data, new = topics(4000, 20, 0.5), topics(3000, 20, 0.5, seed=1)
    first = fasttext.train(*(part(data, False) if are_new else data), thread=1)
    resumed = fasttext.train(*part(topics(4000, 20, 0.5, seed=2), True), resume=first, thread=1)
    assert precision_of(resumed, *part(new, False)) > precision_of(first, *part(new, False)) - 0.03
    assert precision_of(resumed, *part(new, True)) > 0.8


def test_training_lines_are_told_from_new_ones(tmp_path):
    (texts, labels), new = topics(600), topics(600, seed=1)
    lines = [f"{label} {text}" for text, label in zip(texts, labels, strict=True)]
    data = write(tmp_path / "data.txt", [*lines, *(f"no label {n}" for n in range(300))])
    words = {word for text in texts + new[0] for word in text.split()}
    vectors = write(tmp_path / "words.vec", [f"{word} 0.1 0.2" for word in words])
    for changes in ({}, {"pretrained_vectors": vectors}):
        fasttext.train(data, **changes).save_model(tmp_path / "m.bin")
        model = fasttext.load_model(tmp_path / "m.bin")
        assert model.evaluate(data).on_training_lines
        assert model.evaluate((texts[:200], labels[:200])).on_training_lines
        assert not model.evaluate(new).on_training_lines


def test_the_audit_of_a_small_file_does_not_suspect_every_line_that_it_cannot_predict():
    texts, labels = topics(300, 40, cue_share=0.5)
    found = fasttext.audit((texts, labels)).cross_validation
    assert found.doubted < (1 - found.accuracy) * 300 / 5


def test_a_rate_of_1000_either_learns_or_is_said_to_diverge():
    assert fasttext.train(SAMPLE, lr=1000).outcome.precision > 0.7
    with pytest.raises(DivergedError):
        fasttext.train(SAMPLE, lr=1000, optimizer="adagrad")
