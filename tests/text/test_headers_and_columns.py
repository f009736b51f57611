"""Finding a table's header, and reading the labels in its columns."""

import functools

import pytest

from csv_data import ROWS, WANTED, read_saved, table
from fasttext_engine.errors import InputError
from fasttext_engine.text.readers.options import NeedsOption


@pytest.fixture
def read(tmp_path):
    return functools.partial(read_saved, tmp_path)


ODD_HEADERS = [
    ("No.", "Quote", "Topic"),
    ("#", "Wortlaut", "Ort"),
    ("2024", "What would you like to tell us about your order?", "Where are you?"),
    ("", "0", "1"),
]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("header", ODD_HEADERS)
def test_a_header_that_is_unlike_names_is_still_no_row(read, header, delimiter):
    content, more = (
        table([(n, *row) for n, row in enumerate(ROWS, first)], header, delimiter=delimiter)
        for first in (1, 100)
    )
    assert read(content) == WANTED and read(content + more) == WANTED * 2
    assert read(content, labelled=False) == [line[1:] for line in WANTED]


def test_a_few_numbered_rows_show_which_is_the_header(read):
    assert read("No.,Quote\n1,Be brief.\n2,Why?\n", labelled=False) == [["Be", "brief."], ["Why?"]]
    assert len(read("1,Be brief.\n2,Why?\n3,So there.\n", labelled=False)) == 3


def test_a_first_row_of_data_is_kept(read):
    rare = [(f"Is it label {n}?", f"kind {n % 200}") for n in range(260)]
    for rows in ([("Only 1.", "kind 999"), *rare], [("No digit.", "other"), *ROWS[:9]]):
        assert len(read(table(rows, None), text_column="1", label_column="2")) == len(rows)


def test_a_whole_number_is_one_label_however_it_was_saved(read):
    cells = ["4", "4.0", "4.00", "-1.0", "4.5", "1.10", "v1.0", "__label__4.0"]
    names = ["4", "4", "4", "-1", "4.5", "1.10", "v1.0", "4.0"]
    assert read(table([("a", cell) for cell in cells])) == [[f"__label__{n}", "a"] for n in names]
    assert read('{"text":"a","label":4.0}\n', "d.jsonl") == [["__label__4", "a"]]


def test_a_first_text_with_no_number_is_no_header(read):
    content = "0,where is it\n" + "".join(f"{n},order {1000 + n} is late\n" for n in range(1, 40))
    assert len(read(content, labelled=False)) == 40


def test_a_title_above_a_single_column(read):
    assert read("What people wrote in March\n\nText\nhello\n", labelled=False) == [["hello"]]


def test_a_text_may_be_the_name_of_its_only_column(read):
    assert read("text\nhello\ntext\nbye\n", labelled=False) == [["hello"], ["text"], ["bye"]]


@pytest.mark.parametrize("position", [1, 2, 12])
def test_a_row_with_the_names_of_columns_below_data_is_data(read, position):
    rows = [(y, x) for x, y in ROWS]
    rows.insert(position, ("question", "summary"))
    assert len(read(table(rows, None))) == 31


@pytest.mark.parametrize("first", [("not yet sorted", ""), ("A first row, in capitals", "OTHER")])
def test_an_odd_first_row_of_data_is_kept(read, first):
    assert read(table([first, *ROWS], None))[1:] == WANTED


def test_a_first_row_that_could_be_either_needs_a_flag(read):
    content = "Feedback\n" + "".join(f'"It came late, on day {n}."\n' for n in range(30))
    with pytest.raises(NeedsOption, match="--header or --no-header"):
        read(content, labelled=False)
    assert len(read(content, labelled=False, header=True)) == 30
    assert len(read(content, labelled=False, header=False)) == 31


def test_flags_override_the_format_and_the_header(read):
    assert read("text,label\na,b\n", labelled=False, format="text") == [["text,label"], ["a,b"]]
    assert read("a, b\tc\n", "d", labelled=False, format="tsv", text_column="1") == [["a,", "b"]]
    lines = read(table(), header=False, text_column="1", label_column="2")
    assert lines == [["__label__label", "text"], *WANTED]


def test_text_that_spilled_into_columns_with_no_name_is_no_choice(read):
    rows = [(y, x, "", "") for x, y in ROWS]
    rows[4] = (*rows[4][:2], "the rest of it", "and some more")
    assert read(table(rows, ("label", "wording", "", ""))) == WANTED


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("['late' 'very urgent']", ["late", "very␣urgent"]),
        ("['a'\n 'b']", ["a", "b"]),
        ("[0 7]", ["0", "7"]),
        ("[0. 7.]", ["0", "7"]),
        ("[np.str_('a'), np.int64(3)]", ["a", "3"]),
        ("('a', \"it's\")", ["a", "it's"]),
        ('["caf\\u00e9"]', ["café"]),
        ("[]", []),
        ("#N/A", []),
        ("(0, 10]", ["(0,␣10]"]),
    ],
)
def test_lists_of_labels_as_programs_print_them(read, cell, labels):
    assert read(table([("word", cell)])) == [[*(f"__label__{each}" for each in labels), "word"]]


def test_a_separator_splits_labels(read):
    content = table([("word", "a, b c"), ("more", "[d,e]")])
    assert read(content, label_separator=",") == [
        ["__label__a", "__label__b␣c", "word"],
        ["__label__d", "__label__e", "more"],
    ]


def test_one_column_for_each_label(read):
    content = "text,a,b,c\n" + "one,1,0,TRUE\ntwo,0,1.0,\nnone,0,0,0\n" * 3
    with pytest.raises(NeedsOption, match="give them all: a,b,c"):
        read(content)
    wanted = [["__label__a", "__label__c", "one"], ["__label__b", "two"], ["none"]]
    assert read(content, label_column="a,b,c") == wanted * 3
    with pytest.raises(InputError, match=r'Line 11 of .* has "2" in the column "b"'):
        read(content + "odd,0,2,0\n", label_column="a,b,c")
    assert read(content + "odd,1,2,0\n", label_column="a,b,c", skip_bad_rows=True) == wanted * 3
