"""Tables that pandas writes, in every format, and tables written back that pandas reads."""

import datetime
import json
import random

import pytest

from fasttext_engine.errors import InputError
from fasttext_engine.text.readers import streams
from fasttext_engine.text.readers.writing import write_table
from fasttext_engine.text.reading import read_corpus
from fasttext_engine.text.source import Source

pd = pytest.importorskip("pandas")

NAMES = ["d.csv", "d.tsv", "d.jsonl", "d.json", "d.xlsx", "d.parquet"]
NAMES += ["d.csv.gz", "d.tsv.bz2", "d.jsonl.xz", "d.jsonl.zst", "semicolons.csv"]
SIGNS = ["late", "box", " ", " ", ",", ";", "\t", "|", '"', "'", "\\", "\n", "é", "很", "😀", "7"]
SIGNS += ["\x85", "\u2028", "{", "[", "text"]
LABELS = [["late", "New York", "a,b", 'say "x"', "café"], [0, 1, 10], [True, False], [0.5, 1.5]]


def save(frame, path):
    kind = path.name.split(".")[1]
    if kind == "parquet":
        pytest.importorskip("pyarrow")
        frame.to_parquet(path, row_group_size=37)
    elif kind == "xlsx":
        frame.to_excel(path, index=False)
    elif path.suffix == ".zst":
        from xopen import xopen

        with xopen(path, "w", threads=0) as file:
            frame.to_json(file, orient="records", lines=True)
    elif kind.startswith("json"):
        frame.to_json(path, orient="records", lines=kind == "jsonl", force_ascii=False)
    else:
        sign = ";" if path.stem == "semicolons" else {"csv": ",", "tsv": "\t"}[kind]
        frame.to_csv(path, index=False, sep=sign)
    return path


def random_frame(rng):
    size, labels = rng.choice([1, 5, 60, 300]), rng.choice(LABELS)

    def text():
        is_missing = rng.random() < 0.05
        return None if is_missing else "w" + "".join(rng.choices(SIGNS, k=rng.randrange(12)))

    columns = {
        "id": range(size),
        rng.choice(["text", "Text"]): [text() for _ in range(size)],
        "label": [None if rng.random() < 0.05 else rng.choice(labels) for _ in range(size)],
        "note": [text() for _ in range(size)],
    }
    order = rng.sample(sorted(columns), 4)
    return pd.DataFrame({name: pd.Series(columns[name], dtype=object) for name in order})


def check(frame, source):
    texts = [text or "" for text in frame.rename(columns=str.lower)["text"]]
    labels = [
        () if label is None else (f"__label__{label}".replace(" ", "␣"),) for label in frame.label
    ]
    batches = list(source.reader("labels"))
    assert [text for records in batches for text in records.texts] == texts
    assert [label for records in batches for label in records.labels] == labels
    answered = b"".join(records.block() for records in source.reader("text"))
    assert answered.count(b"\n") == len(frame)
    counts = read_corpus(source).origin.counts
    used = sum(bool(text and label) for text, label in zip(texts, labels, strict=True))
    assert (counts.read, counts.used) == (len(frame), used)


@pytest.mark.parametrize("name", NAMES)
def test_random_tables_come_back_row_for_row(tmp_path, monkeypatch, name):
    for seed in range(8 if name == "d.xlsx" else 40):
        monkeypatch.setattr(streams, "BLOCK_BYTES", [1 << 20, 97][seed % 2])
        monkeypatch.setattr(streams, "HEAD_BYTES", [1 << 18, 2000][seed % 2])
        frame = random_frame(random.Random(seed))
        check(frame, Source(save(frame, tmp_path / name)))


def test_random_frames_come_back_row_for_row():
    for seed in range(40):
        frame = random_frame(random.Random(seed))
        check(frame, Source.of(frame.set_axis(range(len(frame), 0, -1))))


def lines(path, **options):
    corpus = read_corpus(Source(path, **options))
    return b"".join(corpus.blocks()).decode().replace("__label__", "#").split(" \n")[:-1]


@pytest.mark.parametrize("name", ["d.jsonl", "d.json", "d.parquet"])
def test_nested_keys_are_found_and_can_be_named(tmp_path, name):
    rows = [
        {"data": {"text": "late box", "note": "hm"}, "meta": {"label": ["a", "b"]}},
        {"data": None, "meta": {"label": ["a"]}},
        {"data": {"text": "bad bill", "note": "oh"}, "meta": {"label": ["b"]}},
    ]
    path = save(pd.DataFrame(rows), tmp_path / name)
    assert lines(path) == ["#a #b late box", "#b bad bill"]
    assert lines(path, text_column="data.note", label_column="meta.label") == ["#a #b hm", "#b oh"]


def test_an_object_of_zeros_and_ones_gives_its_keys_as_labels(tmp_path):
    rows = [{"text": "x", "cats": {"a": 1.0, "b": 0.0}}, {"text": "y", "cats": {"a": 1, "b": 1}}]
    path = save(pd.DataFrame(rows), tmp_path / "d.jsonl")
    assert lines(path, label_column="cats") == ["#a x", "#a #b y"]


def test_a_null_in_one_of_two_text_columns_loses_no_row(tmp_path):
    frame = pd.DataFrame({"title": ["hi", None], "body": ["late", "bill"], "label": ["a", "b"]})
    path = save(frame, tmp_path / "d.jsonl")
    assert lines(path, text_column="title,body") == ["#a hi late", "#b bill"]


@pytest.mark.parametrize("name", ["d.jsonl", "d"])
def test_an_empty_first_record_is_a_row_with_no_text(tmp_path, name):
    (tmp_path / name).write_text('{}\n{"text": "a", "label": NaN}\n\n{"text": "b", "label": 1}\n')
    assert lines(tmp_path / name) == ["a", "#1 b"]
    assert [records.without_text for records in Source(tmp_path / name).reader("text")] == [[0]]


def test_an_object_that_holds_the_list_of_rows(tmp_path):
    rows = {"version": 2, "data": [{"text": "a", "label": "x"}, {"text": "b", "label": "y"}]}
    (tmp_path / "d.json").write_text(json.dumps(rows))
    assert lines(tmp_path / "d.json") == ["#x a", "#y b"]


@pytest.mark.parametrize("name", ["d.csv", "d.xlsx"])
def test_lists_that_came_from_parquet(tmp_path, name):
    frame = pd.DataFrame({"text": ["x", "y"], "labels": [["late", "urgent"], ["bill"]]})
    frame = pd.read_parquet(save(frame, tmp_path / "d.parquet"))
    assert lines(save(frame, tmp_path / name)) == ["#late #urgent x", "#bill y"]
    assert [records.labels[1] for records in Source.of(frame).reader("labels")] == [
        ("__label__bill",)
    ]


def test_the_sheet_with_the_table_is_found_and_two_are_asked_about(tmp_path):
    path, frame = tmp_path / "d.xlsx", pd.DataFrame({"text": ["x", "y"], "label": [1, 2]})
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["by Ann"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="May", index=False, startrow=2, startcol=1)
    assert lines(path) == ["#1 x", "#2 y"]
    with pd.ExcelWriter(path, mode="a") as book:
        frame[:1].to_excel(book, sheet_name="June", index=False)
    with pytest.raises(InputError, match='--sheet with one of: "May", "June"'):
        lines(path)
    assert lines(path, sheet="june") == lines(path, sheet="3") == ["#1 x"]
    with pytest.raises(InputError, match=r'no sheet "July". It has: "About", "May", "June"'):
        lines(path, sheet="July")


def write_back(source, target):
    batches = list(Source(source).reader("text"))
    write_table(target, (records.fields() for records in batches), batches[0].table)
    return target


def load(path):
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    if path.suffix == ".xlsx":
        return pd.read_excel(path, dtype=object)
    if ".json" in path.name:
        return pd.read_json(path, lines=".jsonl" in path.name, dtype=False)
    return pd.read_csv(path, sep="\t" if ".tsv" in path.name else ",", dtype=str)


@pytest.mark.parametrize("target", NAMES[:9])
@pytest.mark.parametrize("source", NAMES[:6])
def test_rows_are_written_back_with_every_field(tmp_path, source, target):
    pytest.importorskip("pyarrow")
    frame = random_frame(random.Random(5))[:40].assign(label=" kept ")
    written = load(write_back(save(frame, tmp_path / source), tmp_path / f"out{target}"))
    assert len(frame) == 40
    assert written.fillna("").astype(str).to_dict() == frame.fillna("").astype(str).to_dict()


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame(
        {
            "text": ["a", "b"],
            "count": pd.array([1, 2], "int8"),
            "when": pd.to_datetime(["2024-05-01", "2024-05-02"], utc=True),
            "meta": [{"tags": ["x"]}, None],
        }
    )
    source = save(frame, tmp_path / "d.parquet")
    pd.testing.assert_frame_equal(load(write_back(source, tmp_path / "out.parquet")), load(source))


def test_keys_that_come_late_and_values_of_mixed_types_are_kept(tmp_path):
    pytest.importorskip("pyarrow")
    rows = [[{"text": "a", "n": 1, "v": 1}], [{"text": "b", "n": 1.5, "v": "x", "late": [1]}]]
    write_table(tmp_path / "d.parquet", rows)
    frame = load(tmp_path / "d.parquet")
    assert (list(frame.n), list(frame.v), list(frame.late[1])) == ([1, 1.5], ["1", "x"], [1])


def test_a_separator_and_a_header_are_written_as_they_were_read(tmp_path):
    (tmp_path / "d.csv").write_bytes(content := b";text;note;note\r\n0;a, b;x;y\r\n")
    assert write_back(tmp_path / "d.csv", tmp_path / "out.csv").read_bytes() == content


def test_text_stays_text_in_a_workbook(tmp_path):
    import openpyxl

    texts = ["=1+1", "#N/A", "+4", "007", "bell\a and\rreturn"]
    day = datetime.datetime(2024, 5, 1)
    write_table(tmp_path / "d.xlsx", [[{"text": t, "=id": 10**17 + 1, "day": day} for t in texts]])
    sheet = openpyxl.load_workbook(tmp_path / "d.xlsx").active
    assert {cell.data_type for cell in sheet["A"] + sheet["B"]} == {"s"}
    assert (sheet["B2"].value, sheet["C2"].value) == ("100000000000000001", day)
    assert next(iter(Source(tmp_path / "d.xlsx").reader("text"))).texts == texts


def test_what_a_workbook_cannot_hold_is_refused_and_the_old_file_stays(tmp_path):
    (tmp_path / "d.xlsx").write_text("old")
    with pytest.raises(InputError, match="Row 2 has a cell of 40,000 characters"):
        write_table(tmp_path / "d.xlsx", [[{"text": "x" * 40_000}]])
    assert (tmp_path / "d.xlsx").read_text() == "old"
    with pytest.raises(InputError, match=r"must end in \.csv"):
        write_table(tmp_path / "d.txt", [])
