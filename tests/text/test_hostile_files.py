"""Small files that stand for huge ones, and damaged ones, get a message."""

import gzip
import io
import random
import zipfile

import pytest

from fasttext_engine.errors import InputError
from fasttext_engine.text.readers import streams
from fasttext_engine.text.readers.writing import write_table
from fasttext_engine.text.source import Source

ROWS = [{"text": f"some words {n}", "label": "ab"[n % 2]} for n in range(50)]
SHEET = "xl/worksheets/sheet1.xml"


def read(path):
    return [text for records in Source(path).reader("labels") for text in records.texts]


def workbook_with(path, rows):
    write_table(path, [ROWS])
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    parts[SHEET] = parts[SHEET].replace(b"</sheetData>", rows + b"</sheetData>")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in parts.items():
            new.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (b"<row>" + b"<c/>" * 2_000_000 + b"</row>", "more than 100 times its size"),
        (b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>', "stray cells"),
        (b'<row r="2000000000"><c><v>1</v></c></row>', "more than 1,048,576 rows"),
        (b"<row><c><v>&undefined;</v></c></row>", "is damaged"),
    ],
    ids=["packed", "corner", "far row", "broken"],
)
def test_hostile_workbooks(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(workbook_with(tmp_path / "d.xlsx", rows))


@pytest.mark.parametrize("store_schema", [True, False])
def test_one_huge_text_that_stands_for_every_row_of_parquet(tmp_path, store_schema):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    texts = pa.DictionaryArray.from_arrays([0] * 2500, ["a" * 40_000_000])
    options = {"store_schema": store_schema, "dictionary_pagesize_limit": 1 << 30}
    pq.write_table(pa.table({"text": texts, "label": ["a"] * 2500}), tmp_path / "d.pq", **options)
    with pytest.raises(InputError, match="rows of more than 32 MB"):
        read(tmp_path / "d.pq")


def test_damaged_metadata_of_a_parquet_column_does_not_abort_the_process(tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pq.write_table(pa.table({"data": [{"text": "a"}], "label": ["a"]}), path := tmp_path / "d.pq")
    optional, required = b"\x02\x18\x04text", b"\x00\x18\x04text"
    path.write_bytes(path.read_bytes().replace(optional, required))
    with pytest.raises(InputError, match="is damaged"):
        read(path)


def test_an_archive_of_one_endless_line(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE_BYTES", 1 << 22)
    (tmp_path / "d.csv.gz").write_bytes(gzip.compress(b"a" * (1 << 23)) * 1000)
    with pytest.raises(InputError, match="line of more than 4 MB"):
        read(tmp_path / "d.csv.gz")


def test_a_header_of_endless_columns(tmp_path):
    (tmp_path / "d.csv").write_text("text,label" + "," * 50_000 + "\n" + "a,b\n" * 100_000)
    with pytest.raises(InputError, match="50,002 columns"):
        read(tmp_path / "d.csv")


@pytest.mark.parametrize("name", ["d.xlsx", "d.parquet", "d.json", "d.csv.zst", "d.jsonl.gz"])
def test_damaged_files_give_rows_or_a_message(tmp_path, name):
    if name == "d.parquet":
        pytest.importorskip("pyarrow")
    write_table(path := tmp_path / name, [ROWS])
    whole, rng, refusals = path.read_bytes(), random.Random(0), 0
    assert read(path) == [row["text"] for row in ROWS]
    for _ in range(100):
        data = bytearray(whole[: rng.choice([len(whole), rng.randrange(1, len(whole))])])
        data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data)
        try:
            read(path)
        except InputError as error:
            assert "\n" not in str(error) and name in str(error)
            refusals += 1
    assert refusals > 40
