import random

import pytest

from fasttext_engine.seq2seq.corpus import Side
from fasttext_engine.seq2seq.options import Options
from fasttext_engine.seq2seq.tokens import SPECIALS, join, split
from fasttext_engine.seq2seq.units import choose_units


def test_punctuation_is_split_off_and_marked_where_it_touched():
    assert split("L'eau, est-ce (bon) ?", "word") == [
        "L'‿", "eau", "‿,", "est", "‿-‿", "ce", "(‿", "bon", "‿)", "?",
    ]  # fmt: skip
    assert split("नमस्ते दुनिया", "word") == ["नमस्ते", "दुनिया"]


@pytest.mark.parametrize("unit", ["word", "char"])
def test_joining_undoes_splitting_but_for_runs_of_white_space(unit):
    rng = random.Random(0)
    alphabet = [*"ab1é中🙂 \t'’.,-(<>/\\]^\x00\udcff。", *SPECIALS]
    for _ in range(2000):
        text = "".join(rng.choices(alphabet, k=rng.randrange(12)))
        tokens = split(text, unit)
        assert join(tokens, unit) == " ".join(text.split())
        assert not set(tokens) & set(SPECIALS)
        side = Side([text], unit)
        assert [list(side.counts)[number] for number in side.tokens] == tokens


def test_each_side_gets_the_unit_that_suits_it():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefgh", k=6)) for _ in range(300)]
    chinese = ["".join(rng.choices("我你他是的了在有", k=9)) + "。" for _ in words]
    spelled = [" ".join(word) for word in words]

    def units(sources, targets, options):
        return choose_units(list(zip(sources, targets, strict=True)), [], options)[0]

    assert units(words, spelled, Options()) == ("char", "word")
    assert units(spelled, chinese, Options()) == ("word", "char")
    assert units(words, words, Options("word")) == ("word", "word")
