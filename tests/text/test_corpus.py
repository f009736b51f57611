import itertools
import re
from collections import Counter

import numpy as np
import pytest

from fasttext_engine.errors import InputError
from fasttext_engine.text import reading
from fasttext_engine.text.normalizing import normalize, normalize_corpus
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.text.token_table import TokenTable
from reference import fnv

PREFIX = "__label__"


def tokens_of(corpus):
    names = corpus.types.tokens()
    return [[names[t] for t in corpus.lines[line]] for line in range(len(corpus))]


@pytest.mark.parametrize("seed", range(5))
def test_random_bytes_split_as_a_regular_expression_says(seed):
    random = np.random.default_rng(seed)
    alphabet = np.frombuffer(b"abcdefgh\0\t\n\v\f\r  \x01\x1f\x85\xa0\xff", np.uint8)
    blocks = [random.choice(alphabet, 150_000).tobytes() + b"\n" for _ in range(2)]
    corpus = corpus_of(blocks, "random")
    lines = b"".join(blocks).split(b"\n")[:-1]
    expected = [[*re.findall(rb"[^\0\t-\r ]+", line), b"</s>"] for line in lines]
    assert tokens_of(corpus) == expected
    counts = Counter(token for line in expected for token in line)
    assert dict(zip(corpus.types.tokens(), corpus.counts, strict=True)) == counts
    assert corpus.types.hashes[:500].tolist() == list(map(fnv, corpus.types.tokens(0, 500)))
    assert tokens_of(corpus_of(corpus.blocks(), "again")) == expected


def test_tokens_with_the_same_hash_stay_apart():
    assert fnv(b"costarring") == fnv(b"liquid")
    table = TokenTable.of([b"costarring", b"liquid"])
    assert [table.id_of(token) for token in (b"liquid", b"costarring", b"solid")] == [1, 0, -1]


def test_lines_give_back_their_text_and_labels():
    corpus = corpus_of([b"__label__a one\ttwo __label__b\n\none two\n"], "three")
    assert corpus.text(0, PREFIX) == "one two"
    assert corpus.labels(0, PREFIX) == ("__label__a", "__label__b")
    assert corpus.labelled_lines(PREFIX).tolist() == [0]
    keys = corpus.text_keys(PREFIX)
    assert keys[0] == keys[2] != keys[1]


def test_normalizing_folds_words_and_leaves_labels():
    line = "__label__Big-One Ｗhere's STRAßE\u00a0किताब? </s>\n".encode()
    expected = ["__label__Big-One", "where", "'", "s", "strasse", "किताब", "?", "</s>"]
    assert normalize(line, PREFIX).decode().split() == expected


def test_normalizing_makes_no_label_of_a_word():
    assert normalize(b"#a C# code\n", "#").split() == [b"#a", b"c", b"code"]


def test_a_normalized_corpus_equals_the_corpus_of_normalized_text():
    text = "__label__A Hello, WORLD!\n\n\u00a0 x\n__label__b ﬁne…\n".encode() + b"caf\xe9\n"
    expected = corpus_of([normalize(text, PREFIX)], "text")
    assert tokens_of(normalize_corpus(corpus_of([text], "text"), PREFIX)) == tokens_of(expected)


@pytest.mark.parametrize("limit", ["MOST_LINES", "MOST_TYPES"])
def test_a_file_past_a_limit_is_refused_before_its_end(limit, monkeypatch):
    monkeypatch.setattr(reading, limit, 100)
    with pytest.raises(InputError, match="more than"):
        corpus_of((b"w%d\n" % number for number in itertools.count()), "endless")
