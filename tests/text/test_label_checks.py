import csv
import io
import random
import unicodedata

import pytest

from fasttext_engine.errors import InputError
from fasttext_engine.text.label_checks import checked_labels
from fasttext_engine.text.label_spellings import spelled_as
from fasttext_engine.text.reading import read_corpus
from fasttext_engine.text.source import Source

PREFIX = "__label__"
WORDS = [
    "my",
    "parcel",
    "is",
    "late",
    "again",
    "the",
    "bill",
    "was",
    "wrong",
    "please",
    "help",
    "today",
    "box",
    "card",
    "fee",
]


def rows(labels):
    rng = random.Random(0)
    return [(" ".join(rng.choices(WORDS, k=6)), label) for label in labels]


def table(some, header=("text", "label")):
    file = io.StringIO()
    csv.writer(file).writerows([header, *some] if header else some)
    return file.getvalue()


def fasttext_lines(some, between=" "):
    return "".join(f"{PREFIX}{label}{between}{text}\n" for text, label in some)


@pytest.fixture
def read(tmp_path):
    def read(content, as_fasttext=False, **options):
        path = tmp_path / ("d.txt" if PREFIX in content else "d.csv")
        path.write_text(content, encoding="utf-8")
        corpus = read_corpus(Source(path, **options))
        return checked_labels(corpus, PREFIX, as_fasttext=as_fasttext)

    return read


def as_data(corpus):
    return corpus.types.text, corpus.tokens.tolist(), corpus.counts.tolist()


CLEAN = rows(["café", "late"] * 20)


@pytest.mark.parametrize("save", [table, fasttext_lines])
@pytest.mark.parametrize(
    "odd", ["CAFÉ", "Café", "café.", "café,", unicodedata.normalize("NFD", "café"), "ｃａｆé"]
)
def test_an_odd_spelling_gives_exactly_the_clean_corpus(read, save, odd):
    corpus = read(save([(CLEAN[0][0], odd), *CLEAN[1:]]))
    assert as_data(corpus) == as_data(read(save(CLEAN)))
    assert corpus.origin.notices == (f'Merged 1 other spelling of a label: "{odd}" into "café".',)


def test_a_no_break_space_after_a_label_is_a_space(read):
    clean = fasttext_lines(CLEAN)
    assert as_data(read(clean.replace(" ", "\xa0", 1))) == as_data(read(clean))


def test_a_line_with_only_no_break_spaces_keeps_a_label_that_no_other_line_has(read):
    corpus = read(fasttext_lines(CLEAN) + "__label__spam\xa0free\xa0quote\n")
    assert as_data(corpus) == as_data(read(fasttext_lines(CLEAN) + "__label__spam free\xa0quote\n"))


def test_one_line_with_no_text_does_not_split_a_label_that_has_a_no_break_space(read):
    label = "__label__New\xa0York"
    corpus = read(fasttext_lines(CLEAN) + f"{label} my parcel\n" * 3 + f"{label}\n")
    assert label.encode() in corpus.types.tokens()
    assert corpus.origin.notices == ()


def test_what_fasttext_can_read_is_only_told_about_when_its_results_are_wanted(read):
    corpus = read(fasttext_lines([*CLEAN, ("x", "LATE"), ("text", "label")]), as_fasttext=True)
    assert corpus.is_label(PREFIX).sum() == 4
    spellings, header = corpus.origin.notices
    assert '"LATE" beside "late"' in spellings and "header" in header


def test_labels_to_score_are_spelled_as_the_models(tmp_path):
    (tmp_path / "d.csv").write_text(table(rows(["LATE", "LATE", "late", "Bill", "BILL", "new"])))
    known = [PREFIX + name for name in ("late", "Bill", "BILL")]
    corpus = spelled_as(read_corpus(tmp_path / "d.csv"), PREFIX, known)
    found = [corpus.labels(line, PREFIX)[0].removeprefix(PREFIX) for line in range(6)]
    assert found == ["late", "late", "late", "Bill", "BILL", "new"]


TAGS = ["bill", "late", "card", "bill{}late", "late{}card", "card{}bill"] * 8
NONSENSE = {
    "commas": (table(rows(tag.format(", ") for tag in TAGS)), "list .* --label-separator ','"),
    "bars": (table(rows(tag.format("|") for tag in TAGS)), r"--label-separator '\|'"),
    "spaces": (table(rows(tag.format(" ") for tag in TAGS)), "--label-separator ' '"),
    "one list": (table(rows(["a", "b"] * 20 + ["a;b"])), r'"a;b" \(line 42 of .* list'),
    "scores": (table(rows(n / 47 for n in range(48))), "look like scores"),
    "rounded scores": (table(rows(n % 50 / 50 for n in range(900))), "look like scores"),
    "ids": (table(rows(f"t-{n}" for n in range(50))), "50 labels for 50 rows"),
    "json": (table(rows(['{"a": 1}', '{"a": 0}'] * 9)), "looks like JSON"),
    "one-hot": (table(rows(["[0 1 0]", "[1 0 0]"] * 9)), "lists of 0 and 1"),
    "swapped": (table(row[::-1] for row in CLEAN), "looks like a text"),
    "some swapped": (table([*CLEAN, *(row[::-1] for row in CLEAN[:3])]), "line 42 .* like a text"),
    "sorted header": (
        table([*CLEAN[:25], ("text", "label"), *CLEAN[25:]], None),
        "line 26 .* header",
    ),
    "converted header": (fasttext_lines([("text", "label"), *CLEAN]), "line 1 .* header"),
    "glued": (fasttext_lines(CLEAN, ","), "runs on into its text"),
    "quoted": (fasttext_lines(CLEAN) + f'"{PREFIX}late a, b"\n', "Line 41 .* quote before"),
}


@pytest.mark.parametrize("case", NONSENSE)
def test_labels_that_are_something_else_stop_the_run(read, case):
    content, cause = NONSENSE[case]
    with pytest.raises(InputError, match=cause):
        read(content)
    assert read(content, label_separator="none").origin.notices == ()


REAL = {
    "numbers": [n % 200 for n in range(600)],
    "half stars": [n % 10 / 2 for n in range(100)],
    "diagnoses": [f"{250 + n % 40}.{n % 4 + 1}1" for n in range(200)],
    "commas": ["Food, drink", "Arts, culture", "Paris, France", "Lyon, France", "France"] * 9,
    "two levels": ["bill|refund", "bill|other", "post|refund", "post|other"] * 9,
    "words": ["positive", "very positive", "negative", "very negative", "not very positive"] * 9,
    "sentences": ["I want my money back", "where is my parcel now", "none of the above"] * 9,
    "letters": ["a", "A", "-1", "1", "C", "C#", "C++", "x²", "x2"] * 5,
    "a long tail": ["common"] * 30 + [f"rare {n}" for n in range(70)],
    "many on a row": [str([f"a{n}", f"b{n}"]) for n in range(50)],
    "a column's name": ["class", "label", "topic"] * 5,
}


@pytest.mark.parametrize("case", REAL)
def test_real_labels_pass_unchanged(read, case):
    assert read(table(rows(REAL[case]))).origin.notices == ()


@pytest.mark.parametrize("sign", [",", ", ", ";", " | ", " "])
def test_lists_of_a_models_labels_are_split_when_it_is_scored(tmp_path, sign):
    cells = ["joy", "love", "joy/love", "love/fear", "Fear/joy", "fear"] * 5
    rows = [f'w{n % 6},"{cell.replace("/", sign)}"' for n, cell in enumerate(cells)]
    (path := tmp_path / "d.csv").write_text("\n".join(["text,label", *rows]))
    known = [f"__label__{name}" for name in ("joy", "love", "fear")]
    found = spelled_as(read_corpus(path), "__label__", known)
    assert [list(found.labels(line, "__label__")) for line in range(6)] == [
        [f"__label__{name}" for name in cell.lower().split("/")] for cell in cells[:6]
    ]
    assert found.origin.notices[0].startswith("Split 3 lists of labels")


def test_a_new_label_with_a_comma_is_not_split(tmp_path):
    (path := tmp_path / "d.csv").write_text('text,label\na,Paris\nb,"Paris, Texas"\n')
    found = spelled_as(read_corpus(path), "__label__", ["__label__Paris", "__label__Rome"])
    assert list(found.labels(1, "__label__")) == ["__label__Paris,␣Texas"]
