import pytest

from fasttext_engine.errors import InputError
from fasttext_engine.text.pairs import read_pairs
from fasttext_engine.text.sniffing import sniff
from fasttext_engine.text.source import Source, read_blocks
from fasttext_explorer.samples import sample_path


def rows(template, count=40):
    return "".join(template.format(n=n, few="abc"[n % 3], many=n // 3) for n in range(count))


@pytest.fixture
def file(tmp_path):
    def file(content, name="data.txt"):
        (tmp_path / name).write_bytes(content.encode("latin-1"))
        return tmp_path / name

    return file


@pytest.mark.parametrize(
    ("content", "name", "kind"),
    [
        (rows("some words {n} __label__{few}\n"), "d.txt", "labels"),
        (rows("__label__{few}\tsome words {n}\n"), "d.tsv", "labels"),
        (rows("{few}\tsome words {n}\n"), "d.txt", "labels"),
        ("text,label\nfine,a\n", "d.csv", "labels"),
        ("Team,Message,\n" + rows("{few},some words {n},\n"), "d.csv", "labels"),
        ("text,target\n" + rows("some words {n},{few}\n"), "d.csv", "labels"),
        ("text,target\n" + rows("some words {n},des mots {n}\n"), "d.csv", "pairs"),
        (rows("some words {n}\tdes mots {n}\n"), "d.txt", "pairs"),
        (rows('{{"prompt": "words {n}", "completion": "mots {n}"}}\n'), "d.jsonl", "pairs"),
        ("\xba\x16\x4f\x2f\x0c\0\0\0", "d", "model"),
        ("", "d.bin", "model"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_clear_files_need_no_question(file, content, name, kind):
    assert sniff(file(content, name)).kind == kind


def test_the_sample_is_labelled_text():
    assert sniff(sample_path("train.txt")).kind == "labels"


def test_text_with_no_labels_is_asked_about(file):
    path = file(rows("Well, some words {n}\n"))
    assert [option.kind for option in sniff(path).options] == ["text", "labels"]
    assert sniff(path).kind is None and sniff(path, kind="text").kind == "text"


@pytest.mark.parametrize("prefix", ["__class__", "#", "__LABEL__", "label:"])
def test_another_prefix_is_offered(file, prefix):
    path = file(rows(prefix + "{few} some words\n"))
    first = sniff(path).options[0]
    assert (first.kind, first.prefix) == ("labels", prefix)
    assert sniff(path, prefix=prefix).kind == "labels"


def test_two_columns_that_could_be_either_are_asked_about(file):
    sniffed = sniff(file(rows("some more words {n}\tkind {many}\n")))
    options = {option.kind: option for option in sniffed.options[:-1]}
    assert sniffed.kind is None
    assert read_pairs(options["pairs"].source)[0] == ("some more words 0", "kind 0")
    assert next(read_blocks(options["labels"].source)).startswith("__label__kind␣0 some".encode())


def test_a_column_of_a_wide_table_is_not_taken_for_labels_only_because_it_repeats(file):
    sniffed = sniff(file("Ticket,Channel,Message\n" + rows("{n},{few},some words {n}\n"), "d.csv"))
    assert sniffed.kind is None and '"Message" → "Channel"' in sniffed.options[0].title
    assert sniffed.options[-1].source.label_column == "none"


def test_each_choice_of_columns_is_offered_and_settles_the_matter(file):
    path = file("Notes,Team,City\n" + rows("some words {n},{few},{few}x\n"), "d.csv")
    options = sniff(path, kind="labels").options
    assert [option.source.label_column for option in options] == ["Team", "City", "Notes", "none"]
    settled = sniff(options[1].source, kind="labels")
    assert str(settled.columns) == 'text from column "Notes", labels from column "City"'


@pytest.mark.parametrize("header, row", [("text", ""), ("id,text", "{n},"), ("Topic,text", ",")])
def test_a_table_may_have_no_labels_yet(file, header, row):
    sniffed = sniff(file(f"{header}\n" + rows(row + "some words {n}\n"), "d.csv"))
    if sniffed.kind is None:
        sniffed = sniff(sniffed.options[-1].source)
    assert sniffed.kind == "labels"
    assert next(read_blocks(sniffed.source)).startswith(b"some words 0\nsome words 1\n")


def test_an_empty_column_of_categories_is_not_passed_over_for_another(file):
    sniffed = sniff(file("text,channel,category\n" + rows("some words {n},{few},\n"), "d.csv"))
    assert [option.title for option in sniffed.options[:2]] == ["category", "channel"]


def test_what_cannot_be_opened_is_named(file, tmp_path):
    (tmp_path / "none").mkdir()
    for path, cause in [
        (file(" \n"), "is empty"),
        (tmp_path / "none", "no data files"),
        ("-", "only once"),
    ]:
        with pytest.raises(InputError, match=cause):
            sniff(path)
    with pytest.raises(FileNotFoundError):
        sniff(tmp_path / "missing.txt")


def test_ids_and_dates_are_not_offered_as_sides_of_a_pair(file):
    path = file("No.,Before,After,Day\n" + rows("{n},a b {n},c d {n},2020-1-{many}\n"), "d.csv")
    assert sniff(path, kind="pairs").columns.text_names == ("Before",)


def test_every_column_can_be_chosen_one_question_at_a_time(file):
    names = [f"c{n}" for n in range(20)]
    path = file(
        "Wrote,Replied," + ",".join(names) + "\n" + rows("a {n},b {n}" + ",{few}" * 20 + "\n")
    )
    text = sniff(Source(path, header=True), kind="labels")
    assert [option.title for option in text.options] == ["Wrote", "Replied", *names]
    label = sniff(text.options[1].source, kind="labels")
    assert [option.title for option in label.options[:-1]] == [*names, "Wrote"]
    assert sniff(label.options[-3].source, kind="labels").columns.labels == (21,)


def test_an_unclear_header_is_asked_about(file):
    sniffed = sniff(file("Hello\tBonjour\n" + rows("It is {n}.\tIl est {n}.\n")))
    assert [option.source.header for option in sniffed.options] == [True, False]
    assert [len(read_pairs(option.source)) for option in sniffed.options] == [40, 41]
