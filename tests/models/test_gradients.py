"""One step of the kernels that really train, in float64, against finite differences."""

import itertools
from collections import Counter

import numpy as np
import pytest

import reference
from fasttext_engine.fasttext.settings import LOSSES, POOLINGS, Settings
from fasttext_engine.fasttext.training.epoch_plan import choose_lines
from fasttext_engine.fasttext.training.initial import lay_out
from fasttext_engine.fasttext.training.negatives import SPAN, USES, draw_negative, negative_tables
from fasttext_engine.fasttext.training.skipgram import RUN_PAIRS
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.text.reading import corpus_of
from made_data import labelled_lines

RATE = 1e-7


def prepared(lines, settings):
    corpus = corpus_of(["\n".join(lines).encode()], "lines")
    trainer = Trainer(corpus, settings, np.array([0]), dtype=np.float64)
    trainer.thread_group.weights = trainer.thread_group.weights._replace(negligible=np.float32(0))
    model, random = trainer.model, np.random.default_rng(0)
    parts = [model.input[:, : settings.dim], model.output[:, : settings.dim], model.scores]
    for part in parts:
        part[:] = random.normal(0, 0.7, part.shape)
    return trainer, parts


def possible_losses(model, gold):
    """Return the head's loss, as a function of the logits, for every draw that it could make."""
    settings, labels = model.settings, range(model.dictionary.n_labels)
    wrong = [label for label in labels if label not in gold]

    def each_against(logits, others):
        return -np.mean([np.log(reference.softmax(np.append(others, logits[g]))[-1]) for g in gold])

    if settings.loss == "ova":
        return [lambda logits: reference.logistic_loss(logits, np.isin(labels, gold))]
    if settings.loss == "hs":
        rows, bits = zip(*model.tree.path(gold[0]), strict=True)
        return [lambda logits: reference.logistic_loss(logits[list(rows)], bits)]
    if settings.loss == "ns":
        draws = itertools.combinations_with_replacement(wrong, settings.neg)
        return [
            lambda logits, rows=rows: reference.logistic_loss(logits[rows], rows == gold[0])
            for rows in (np.array([gold[0], *drawn]) for drawn in draws)
        ]
    if settings.rivals:  # a draw that hits a gold label is dropped
        roots = np.sqrt(model.target_counts)
        offsets = np.log(settings.rivals * roots / roots.sum())
        return [
            lambda logits, drawn=drawn: each_against(logits, (logits - offsets)[list(drawn)])
            for size in range(1, settings.rivals + 1)
            for drawn in itertools.combinations_with_replacement(wrong, size)
        ]
    if settings.multi_label == "each":
        return [lambda logits: each_against(logits, logits[wrong])]
    return [lambda logits, g=g: -np.log(reference.softmax(logits)[g]) for g in gold]


def check_step(lines, settings):
    trainer, parts = prepared(lines, settings)
    before = [part.copy() for part in parts]
    reported = trainer.run(epochs=1, rate=RATE)
    model = trainer.model
    line = reference.units(model, lines[0])
    gold = [model.find_label(word) for word in lines[0].split() if word.startswith("__label__")]

    def logits(matrix, output, scores):
        return output @ reference.pool(settings.pooling, matrix, scores, line)

    # The kernel is not asked what it drew: the reported loss must be that of some valid draw.
    first = logits(*before)
    head_loss = min(possible_losses(model, gold), key=lambda loss: abs(loss(first) - reported))

    def loss(*weights):
        return head_loss(logits(*weights))

    assert reported == pytest.approx(loss(*before), abs=1e-4)
    random = np.random.default_rng(1)
    for index, part in enumerate(parts):
        for _ in range(3):
            direction = random.normal(size=part.shape)
            shifted = [
                [*before[:index], before[index] + h * direction, *before[index + 1 :]]
                for h in (1e-6, -1e-6)
            ]
            slope = (loss(*shifted[0]) - loss(*shifted[1])) / 2e-6
            taken = ((before[index] - part) * direction).sum() / RATE
            assert taken == pytest.approx(slope, rel=1e-4, abs=1e-6)
    assert not model.input[:, settings.dim :].any()


@pytest.mark.parametrize("pooling", POOLINGS)
@pytest.mark.parametrize("loss", LOSSES)
def test_every_head_with_every_pooling(loss, pooling):
    features = {"word_ngrams": 2, "minn": 2, "maxn": 3, "bucket": 97}
    check_step(labelled_lines(30, 19), Settings(dim=19, loss=loss, pooling=pooling, **features))


@pytest.mark.parametrize(
    ("loss", "rule"), [("softmax", "draw"), ("softmax", "each"), ("ova", "draw")]
)
def test_several_labels(loss, rule):
    lines = ["__label__l0 w1 w2 __label__l3 w1 __label__l2", *labelled_lines(30)]
    check_step(lines, Settings(dim=5, loss=loss, multi_label=rule))


@pytest.mark.parametrize("labels", ["__label__0", "__label__0 __label__3 __label__7"])
def test_softmax_over_drawn_rivals(labels):
    lines = [f"{labels} w1 w2", *(f"__label__{n % 9 * (n % 4)} w{n}" for n in range(1, 40))]
    lines.append("__label__7 w3")
    check_step(lines, Settings(dim=5, rivals=6, multi_label="each"))


def test_negative_sampling_never_draws_the_gold_label():
    lines = ["__label__a w1 w2"] * 50 + ["__label__b w3"]  # so most of the table is the gold label
    check_step(lines, Settings(dim=5, loss="ns"))


def test_self_attention_over_several_blocks():
    check_step(labelled_lines(8, words=300), Settings(dim=4, pooling="self-attention"))


@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
def test_word_vectors_follow_fasttexts_update(mode):
    """Every input row gets the whole gradient of the mean, unless its word repeats rows."""
    settings = Settings.defaults(mode).with_changes(
        dim=7, loss="softmax", ws=1, t=1, min_count=1, bucket=50
    )
    words = ["red", "green", "red", "-------", "</s>"]
    trainer, parts = prepared([" ".join(words[:-1])], settings)
    matrix, output = (part.copy() for part in parts[:2])
    order = trainer.thread_group.prepare(np.zeros(1, np.int32))
    trainer.thread_group.learn(order, RATE, RATE, 1)  # at a rate that does not fall
    rows = [reference.units(trainer.model, word)[0] for word in words]
    ids = [trainer.model.dictionary.word_id(word) for word in words]
    d_matrix, d_output = np.zeros_like(matrix), np.zeros_like(output)
    for centre in range(len(words)):
        around = [other for other in (centre - 1, centre + 1) if 0 <= other < len(words)]
        steps = [([rows[centre]], ids[other]) for other in around]
        if mode == "cbow":
            steps = [([rows[other] for other in around], ids[centre])]
        for inputs, target in steps:
            hidden = matrix[np.concatenate(inputs)].mean(axis=0)
            errors = np.eye(len(output))[target] - reference.softmax(output @ hidden)
            d_output += np.outer(errors, hidden)
            for own in inputs:
                np.add.at(d_matrix, own, errors @ output * len(own) / (np.bincount(own) ** 2).sum())
    np.testing.assert_allclose((parts[0] - matrix) / RATE, d_matrix, atol=1e-4)
    np.testing.assert_allclose((parts[1] - output) / RATE, d_output, atol=1e-4)


@pytest.mark.parametrize("threads", [1, 3])
def test_skipgram_sorts_every_pair_into_one_run_of_its_word(threads):
    random = np.random.default_rng(threads)
    lines = [[f"w{n}" for n in random.zipf(1.6, size) % 40] for size in random.integers(0, 9, 300)]
    corpus = corpus_of(["\n".join(map(" ".join, lines)).encode()], "lines")
    settings = Settings.defaults("skipgram").with_changes(ws=1, t=1, min_count=1, maxn=0)
    trainer = Trainer(corpus, settings, threads=threads)
    words, found = trainer.model.dictionary.words, Counter()
    for _ in range(2):  # the second sorting must not see the first
        order = trainer.thread_group.prepare(np.arange(len(corpus), dtype=np.int32))
        for first, stop, start, *_ in trainer.thread_group.pairs.runs[order].tolist():
            assert 0 < stop - first <= RUN_PAIRS
            centre = words[trainer._lexicon.rows[start]]
            found.update(
                (centre, words[each]) for each in trainer.thread_group.pairs.targets[first:stop]
            )
    forward = [pair for line in lines for pair in itertools.pairwise([*line, "</s>"])]
    assert found == Counter(2 * (forward + [pair[::-1] for pair in forward]))


def test_long_lines_are_cut_into_pieces_for_word_vectors():
    sizes = [3, 1023, 1024, 0, 2500, 1]  # and each has a </s>
    corpus = corpus_of(["".join("a " * size + "\n" for size in sizes).encode()], "lines")
    settings = Settings.defaults("skipgram")
    starts, chosen = choose_lines(corpus, settings, lay_out(corpus, settings, None).lexicon, None)
    assert np.diff(starts).tolist() == [4, 1024, 1024, 1, 1, 1024, 1024, 453, 2]
    assert chosen.tolist() == [0, 1, 2, 5, 6, 7, 8]


def test_a_pass_over_the_table_draws_each_negative_equally_often():
    [table] = negative_tables(np.arange(1, 50), 0, 1, divide=False)
    drawn, turn = Counter(), 0
    while turn or not drawn:
        negative, turn = draw_negative(table, turn)
        drawn[negative] += 1
    assert drawn == Counter(table[:-SPAN].tolist() * USES)


def test_adagrads_first_step_has_one_length_for_every_row():
    settings = Settings(dim=9, optimizer="adagrad")
    trainer, parts = prepared(["__label__a one two", "__label__b three"], settings)
    before = parts[0].copy()
    trainer.run(epochs=1, rate=0.01)
    moved = dict(
        zip(trainer.model.dictionary.words, np.linalg.norm(parts[0] - before, axis=1), strict=True)
    )
    assert moved == pytest.approx({"</s>": 0.08, "one": 0.08, "two": 0.08, "three": 0}, abs=1e-4)


@pytest.mark.parametrize("targets", [5, 20_000])
def test_threads_together_draw_negatives_by_the_root_of_the_count(targets):
    counts = 10**6 // np.arange(1, targets + 1)
    parts = [table[:-SPAN] for table in negative_tables(counts, 0, 4, divide=True)]
    shares = np.mean([np.bincount(part, minlength=targets) / len(part) for part in parts], axis=0)
    np.testing.assert_allclose(shares, np.sqrt(counts) / np.sqrt(counts).sum(), rtol=0.15)
    assert len(np.intersect1d(parts[0], parts[2])) == (5 if targets == 5 else 0)
