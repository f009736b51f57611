import pytest

from fasttext_engine.errors import InputError
from fasttext_engine.text.pairs import read_pairs, read_pairs_and_notices
from fasttext_engine.text.source import Source

PAIRS = [("Go, now.", "Va !"), ('Say "hi"', "Dis salut")]


@pytest.fixture
def read(tmp_path):
    def read(content, name="pairs.tsv", **columns):
        (tmp_path / name).write_bytes(content.encode(errors="surrogateescape"))
        return read_pairs(Source(tmp_path / name, **columns))

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.txt", 'Go, now.\tVa !\nSay "hi"\tDis salut'),
        ("p.tsv", '\ufeffGo, now. \tVa !\r\n\r\n\t\r\nSay "hi"\tDis salut\t\r\n'),
        ("p.tsv", '"Go, now."\tVa !\n"Say ""hi"""\tDis salut\n'),
        ("p.txt", 'Phrases\nSource\tTarget\nGo, now.\tVa !\nSay "hi"\tDis salut\n'),
        ("p.tsv", 'Go, now.;Va !\n"Say ""hi""";Dis salut\n'),
        ("p.csv", '"Go, now.",Va !\n"Say ""hi""",Dis salut\n'),
        ("p.csv", 'id;output;input\n1;Va !;Go, now.\n2;Dis salut;"Say ""hi"""\n'),
        ("p", '{"en":"Go, now.","fr":"Va !"}\n{"fr":"Dis salut","en":"Say \\"hi\\""}\n'),
    ],
)
def test_every_save_gives_the_same_pairs(read, name, content):
    assert read(content, name) == PAIRS


def test_quotes_are_kept_in_a_file_that_does_not_quote(read):
    assert read('"Go!"\ta\nSay "hi"\tb\n') == [('"Go!"', "a"), ('Say "hi"', "b")]


def test_a_third_column_of_credits_is_left_out(read):
    content = "Go.\tVa !\tCC-BY 2.0 #28 (CM)\nHi.\tSalut.\tCC-BY 2.0 #53 (Ann)\n"
    assert read(content) == [("Go.", "Va !"), ("Hi.", "Salut.")]


def test_a_third_language_needs_a_choice(read):
    content = "Go.\tVa !\tGeh!\nHi.\tSalut.\tHallo.\n"
    with pytest.raises(InputError, match=r"holds the source\. Give --text-column .* 1, 2, 3"):
        read(content)
    assert read(content, text_column="2", label_column="1") == [("Va !", "Go."), ("Salut.", "Hi.")]


def test_bad_pairs_can_be_skipped_and_are_counted(tmp_path):
    (tmp_path / "p").write_text("a\tb\nno tab\n\tno source\nc\td\n")
    pairs, (notice,) = read_pairs_and_notices(Source(tmp_path / "p", skip_bad_rows=True))
    assert pairs == [("a", "b"), ("c", "d")]
    assert notice.startswith("Read 4 rows and used 2.") and "line 2 of" in notice


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a\tb\nc d\n", "Line 2 of .* no tab"),
        ("first\n" + "a\tb\nc\td\n" * 20, "Line 1 of .* no tab"),
        ("a, b\nc, d\n", "Line 1 of .* no tab"),
        ("a\tb\n\nc\t \n", "Line 3 of .* an empty target"),
        ("a\tb\n\td\n", "Line 2 of .* an empty source"),
        ("a\tb\n" * 3 + "c\td\te\n", "Line 4 of .* 3 cells"),
        ("a\tb\ncaf\udce9\td\n", "Line 2 of .* not UTF-8"),
        ("\n\n", "no pairs"),
    ],
)
def test_faults_name_their_line(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
