"""Carrying on from an earlier model: its settings, and keeping what it knew of other labels."""

import itertools
from typing import Any

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.training.initial import INHERITED_SETTINGS
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.text.tokens import EOS
from fasttext_engine.workflows.recipe import MOST_COLUMNS

NO_SCORE = (
    "There is no held-out score, since the resumed model may have learned any of these lines. "
    "Give new ones with --valid."
)
MOST_REPLAYED_WORDS = 500_000
MOST_REPLAYED_A_LABEL = 200  # lines
MOST_DRAWN_FROM = 20_000  # of the most frequent words
LABELS_A_WORD = 200
WORD_SHARPNESS = 6.0  # a word is taken to say as much as it would if a line had it so many times


def with_inherited(changes: dict[str, Any], resume: FastTextModel) -> dict[str, Any]:
    if resume.is_quantized:
        raise InputError("A quantized model cannot be resumed. Resume the .bin that it came from.")
    if changes.get("pretrained_vectors"):
        raise InputError("A resumed model has its own vectors, so pretrainedVectors cannot apply.")
    inherited = {name: getattr(resume.settings, name) for name in INHERITED_SETTINGS}
    for name, value in inherited.items():
        if changes.get(name, value) != value:
            raise InputError(f"The resumed model has {name} {value}, which cannot change.")
    return changes | inherited


def for_recipe(changes: dict[str, Any], resume: FastTextModel, corpus: Corpus) -> dict[str, Any]:
    """The scaled optimizer can carry on only from its own models. It widens them for new labels."""
    if resume.known_settings.get("optimizer") != "scaled":
        return {"optimizer": "adagrad"} | changes
    is_label = corpus.is_label(resume.settings.label) & (corpus.counts > 0)
    new_labels = np.count_nonzero(is_label & (resume.dictionary.label_ids(corpus.types) < 0))
    labels = resume.dictionary.n_labels + int(new_labels)
    if labels > resume.settings.dim >= resume.dictionary.n_labels:
        return changes | {"dim": max(min(labels, MOST_COLUMNS), resume.settings.dim)}
    return changes


def with_replay(corpus: Corpus, resume: FastTextModel, seed: int) -> Corpus:
    """Return the corpus followed by synthetic lines for each of the model's labels that it lacks.

    Without them the model would forget those labels, and give every text one of the new file's.
    """
    dictionary = resume.dictionary
    present = dictionary.label_ids(corpus.types)[corpus.counts > 0]
    absent = np.setdiff1d(np.arange(dictionary.n_labels), present)
    if len(absent) == 0:
        return corpus
    lines = _made_up_lines(resume, absent, np.random.default_rng(seed))
    return corpus_of(itertools.chain(corpus.blocks(), lines), corpus.name)


def _made_up_lines(model: FastTextModel, labels: Ints, random: np.random.Generator) -> list[bytes]:
    """Draw each label's words by Bayes' rule, from their counts and the model's answers."""
    dictionary, predictor, eos = model.dictionary, Predictor(model), model.dictionary.word_id(EOS)
    words = np.setdiff1d(np.arange(min(dictionary.n_seen_words, MOST_DRAWN_FROM)), [eos])
    n_lines = dictionary.counts[eos] if eos >= 0 else dictionary.label_counts.sum()
    length = max(round(dictionary.word_counts.sum() / max(n_lines, 1)) - 1, 1)
    hidden = predictor.embed([dictionary.table.join(words, b"\n").tobytes()])
    found = predictor.rank(hidden * min(WORD_SHARPNESS / length, 1), LABELS_A_WORD)
    order = np.argsort(found.ids.ravel(), kind="stable")
    starts = np.searchsorted(found.ids.ravel()[order], np.arange(dictionary.n_labels + 1))
    weights = (found.probabilities * dictionary.counts[words, None]).ravel()
    most = np.clip(MOST_REPLAYED_WORDS // (length * len(labels)), 1, MOST_REPLAYED_A_LABEL)
    lines = []
    for label in labels.tolist():
        places = order[starts[label] : starts[label + 1]]
        if not weights[places].sum() > 0:
            continue
        shape = min(dictionary.label_counts[label], most), length
        drawn = random.choice(places, shape, p=weights[places] / weights[places].sum())
        name = dictionary.table.token(dictionary.n_words + label)
        for line in words[drawn // found.ids.shape[1]]:
            lines.append(b"%b %b\n" % (name, dictionary.table.join(line, b" ").tobytes()))
    return [b"".join(lines)] if lines else []
