import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fasttext_engine as fasttext
import reference
from fasttext_engine.analysis.scores import score
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.settings import LOSSES, POOLINGS, Settings
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.text.reading import corpus_of, read_corpus
from fasttext_engine.workflows import training
from fasttext_engine.workflows.held_out import HeldOut, hold_out
from fasttext_engine.workflows.profile import Profile
from fasttext_engine.workflows.recipe import choose_recipe
from fasttext_engine.workflows.training import TrainingRun
from fasttext_explorer.samples import sample_path
from made_data import labelled_lines, texts_of, write

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
PREFIX = "__label__"


def corpus_from(lines):
    return corpus_of(["\n".join(lines).encode()], "lines")


def test_held_out_lines_are_a_tenth_and_share_no_text_with_the_rest():
    lines = labelled_lines(900) + labelled_lines(300) + ["__label__once alone", "no label"]
    corpus = corpus_from(lines)
    held = hold_out(corpus, PREFIX).lines
    kept = HeldOut(corpus, held, False).others(PREFIX)
    assert sorted([*kept, *held]) == list(range(1201))
    assert not {corpus.text(n, PREFIX) for n in kept} & {corpus.text(n, PREFIX) for n in held}
    assert len(held) / 1201 == pytest.approx(0.1, abs=0.02)


def test_scores_are_the_held_out_models_and_the_final_model_learns_those_lines_too():
    run = TrainingRun(read_corpus(sample_path("train.txt")))
    outcome = run.train(keep_held_out=True)
    held = run.corpus.select(run.held_out.lines)
    before, after = (
        score(Predictor(model), held).precision for model in (run.held_out_model, run.model)
    )
    assert 0.75 < before < 0.95 < after and outcome.precision == pytest.approx(before, abs=0.06)


def test_long_documents_train_well_with_no_flags(tmp_path):
    random = np.random.default_rng(0)
    common = np.array([f"w{n}" for n in random.zipf(1.3, 500_000) % 20_000]).reshape(500, 1000)
    for number, document in enumerate(common):  # one word in a hundred tells the label
        document[::100] = [f"t{number % 5}-{n}" for n in random.integers(60, size=10)]
    texts, labels = [" ".join(document) for document in common], np.arange(500) % 5
    found = fasttext.train(texts[:400], labels[:400].tolist()).predict_batch(texts[400:])[0][:, 0]
    assert np.mean(found == [f"{PREFIX}{label}" for label in labels[400:]]) > 0.9


@pytest.mark.parametrize(
    "changes", [{"loss": loss} for loss in LOSSES] + [{"optimizer": "adagrad", "dropout": 0.3}]
)
def test_64_workers_learn_about_as_well_as_one(changes):
    corpus, unseen = corpus_from(labelled_lines(4000)), corpus_from(labelled_lines(1000, seed=1))
    precisions = []
    for threads in (1, 64):
        trainer = Trainer(
            corpus, Settings(dim=16, lr=0.3, minn=2, maxn=3, bucket=999, **changes), threads=threads
        )
        trainer.run()
        precisions.append(score(Predictor(trainer.model), unseen).precision)
    assert precisions[1] > precisions[0] - 0.03 > 0.85


@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
@pytest.mark.parametrize("loss", ["ns", "hs"])
def test_word_vectors_group_words_that_share_contexts(tmp_path, mode, loss):
    random = np.random.default_rng(0)
    words = [
        f"{chr(97 + n)}{topic}"
        for topic in random.integers(4, size=3000)
        for n in random.integers(9, size=20)
    ]
    path = write(tmp_path / "one-line.txt", " ".join(words))
    model = fasttext.train_unsupervised(path, mode, loss=loss, dim=10, maxn=0, t=1, ws=2)
    assert {word[1] for _, word in model.get_nearest_neighbors("a2", 8)} == {"2"}


@pytest.mark.parametrize("pooling", POOLINGS)
@pytest.mark.parametrize("loss", LOSSES)
def test_prediction_pools_as_defined_and_explanations_add_up(six, pooling, loss):
    model = fasttext.train(six, pooling=pooling, loss=loss, dim=12, epoch=5, normalize=False)
    assert model.test(six)[1] > 0.85
    core = model.core
    for text in ("w1 café unseen w1", " ".join(texts_of(labelled_lines(40)))):
        expected = reference.pool(
            pooling, core.input[:, :12], core.scores, reference.units(core, text)
        )
        np.testing.assert_allclose(model.get_sentence_vector(text), expected, atol=1e-4)
        explanation = model.explain(text, label="l3", versus="l1")
        for parts in (explanation.features, explanation.words):
            summed = explanation.baseline + sum(part.contribution for part in parts)
            assert summed == pytest.approx(explanation.margin, abs=1e-4)
        if loss in ("softmax", "hs"):
            odds = explanation.probability / explanation.versus_probability
            assert explanation.margin == pytest.approx(np.log(odds), abs=1e-4)


def test_self_attention_on_a_very_long_line_takes_little_memory(six):
    model = fasttext.train(six, pooling="self-attention", epoch=2)
    text = " ".join(texts_of(labelled_lines(1250)))
    model.explain("w1")
    tracemalloc.start()
    label = model.predict(text)[0][0]
    explanation = model.explain(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert explanation.label == label and len(explanation.words) == 10_001 and peak < 100e6


def test_batches_single_texts_and_threads_agree(six):
    model = fasttext.train(six, epoch=3)
    texts = [*texts_of(labelled_lines(9000, seed=2)), "w1 " * 70_000, "x" * 50_000, "", "a\x01b\0c"]
    labels, probabilities = model.predict_batch(texts, k=2)
    with ThreadPoolExecutor(4) as pool:
        singles = list(pool.map(lambda text: model.predict(text, 2), texts))
    assert labels.tolist() == [list(single[0]) for single in singles]
    np.testing.assert_allclose(probabilities, [single[1] for single in singles], atol=1e-6)
    assert model.predict([]) == ([], [])


@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
def test_a_word_that_repeats_its_ngrams_does_not_upset_training(mode):
    def train(word):
        lines = labelled_lines(3000, vocabulary=400)
        lines = [f"{line} {word}" if n % 5 == 0 else line for n, line in enumerate(lines)]
        changes = {"dim": 16, "bucket": 9999, "minn": 3, "maxn": 6, "t": 1e-2, "thread": 1}
        trainer = Trainer(corpus_from(lines), Settings.defaults(mode).with_changes(**changes))
        trainer.run()
        return np.abs(trainer.model.input).max()

    assert train("-" * 72) < 2 * train("ruled")


@pytest.mark.parametrize(("given", "rivals"), [({"loss": "softmax"}, 512), ({"rivals": 0}, 0)])
def test_softmax_can_be_had_with_any_number_of_labels(given, rivals):
    settings = choose_recipe(Profile(10**6, 200_000, 10**7, 10**5, 5, 0, 0, 0.1), given).settings
    assert (settings.loss, settings.rivals) == ("softmax", rivals)


def test_a_huge_file_is_held_once(monkeypatch):
    """Neither a title, nor the held-out lines, nor the best epoch may cost a copy."""
    monkeypatch.setattr(training, "WORTH_REFITTING", 0.2)
    lines = labelled_lines(60, words=400)
    TrainingRun(corpus_from(lines), {"epoch": 1}).train()  # compiles
    corpus = corpus_from(["A title", *(f"{line} n{n}" for n in range(500) for line in lines)])
    tracemalloc.start()
    run = TrainingRun(corpus, {"epoch": 1, "dim": 1, "word_ngrams": 1})
    run.train(keep_held_out=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.held_out_model is run.model and peak < 0.8 * corpus.tokens.nbytes


@pytest.mark.parametrize("normalize", [False, True])
def test_a_title_and_empty_rows_do_not_change_the_recipes_model(six, tmp_path, normalize):
    lines = [
        "Messages exported on Monday",
        "",
        *(f"{line}\n" for line in labelled_lines()),
        "the end",
    ]
    files = six, write(tmp_path / "untidy.txt", lines)
    clean, untidy = (fasttext.train(file, normalize=normalize) for file in files)
    assert sorted(clean.words) == sorted(untidy.words)
    np.testing.assert_equal(clean.predict("w1 on Monday", -1), untidy.predict("w1 on Monday", -1))
