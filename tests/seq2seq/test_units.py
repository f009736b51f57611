import random

import pytest
import sacrebleu

from fasttext_engine import seq2seq
from fasttext_engine.seq2seq import units
from fasttext_explorer.samples import sample_path

ONSETS, VOWELS, CODAS = [*"bdlmsvx", "kh", "ng", "th", "tr"], [*"aei", "ao", "oi", "ua"], "cmnpt"


def syllables(count):
    """Two syllables and their sounds. Most syllables recur, but too seldom to be learned whole."""
    rng = random.Random(0)
    parts = [[[*map(rng.choice, (ONSETS, VOWELS, CODAS))] for _ in range(2)] for _ in range(count)]
    return [
        (" ".join(map("".join, each)), " ".join([*each[0], *each[1]]).upper()) for each in parts
    ]


def test_a_trial_finds_that_characters_learn_what_recurring_words_cannot():
    pairs = syllables(450)
    assert units._likelier_unit([source for source, _ in pairs]) == "word"
    run = seq2seq.Run(pairs)
    design = run.model.architecture
    assert (design.source_tokens, design.target_tokens) == ("char", "word")
    assert "brief trial" in run.notices[0]


def test_there_is_no_trial_where_the_counts_are_clear(monkeypatch):
    monkeypatch.setattr(units, "_trial", None)
    assert seq2seq.Run(sample_path("pairs.tsv")).model.architecture.source_tokens == "word"


def test_sentences_are_scored_by_bleu_as_they_are_learned():
    rng = random.Random(0)
    lines = [[int(rng.paretovariate(0.45)) for _ in range(5)] for _ in range(1000)]
    pairs = [tuple(" ".join(f"{side}{word}" for word in line) for side in "st") for line in lines]
    options = seq2seq.Options(tokens="word", epochs=6, dim=16, hidden=32, lr=0.02, threads=1)
    run = seq2seq.Run(pairs, options=options)
    outcome = run.fit()
    references = dict(run.held_out)
    outputs = run.model.generate(references, width=1)
    theirs = sacrebleu.corpus_bleu(outputs, [list(references.values())]).score
    assert run.measure == "BLEU" and outcome.bleu == pytest.approx(theirs) and theirs > 1
