"""Shards as corpora really have them, through both `score` and `filter`."""

import csv
import functools
import http.server
import json
import random
import struct
import threading
import uuid

import pytest
from xopen import xopen

from fasttext_engine import filter_corpus, load_model
from fasttext_engine.errors import InputError
from fasttext_engine.text.readers import streams
from fasttext_engine.text.readers.json_records import parse_lines
from fasttext_engine.text.readers.options import ReadOptions
from fasttext_engine.text.readers.shards import Shard, TablePart
from fasttext_engine.workflows.scoring import score_files
from fasttext_engine.workflows.scoring_job import Options

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
LAYOUTS = {
    "plain": lambda n, text: {"id": n, "text": text, "meta": {"url": f"u{n}", "text": "x"}},
    "nested": lambda n, text: {"id": n, "data": {"text": text, "language": "en"}},
    "content": lambda n, text: {"id": n, "url": f"https://a.org/{n}", "raw_content": text},
    "missing": lambda n, text: {"id": n} | ({} if text is None else {"text": text}),
}


@pytest.fixture(scope="module")
def documents(texts):
    odd = [
        None,
        "",
        " \n",
        'é "refund"\r\n\tmy \\ money 😀\u2028back',
        "__label__refund",
        "-1 refund",
    ]
    return [*odd, *("\n\n".join(texts[at : at + 3]) for at in range(0, 180, 3))]


@pytest.fixture(scope="module")
def scores(models, documents):
    """By position, for the documents that have a word."""
    model, found = load_model(models[0]), {}
    for at, text in enumerate(documents):
        if text and text.strip() and not text.startswith("__label__"):
            answers = dict(zip(*model.predict(text.replace("\n", " "), k=-1), strict=True))
            found[at] = pytest.approx(answers["__label__refund"], abs=2e-5)
    return found


def write(path, rows):
    if path.suffix == ".parquet":
        pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
        return parquet.write_table(pyarrow.Table.from_pylist(rows), path, row_group_size=25)
    with xopen(path, "wt", threads=0, encoding="utf-8", newline="") as file:
        if path.name == "array.json":
            json.dump(rows, file, indent=1)
        else:
            file.writelines(json.dumps(row, ensure_ascii=row["id"] % 2) + "\n" for row in rows)


def read(path):
    if path.suffix == ".parquet":
        return pytest.importorskip("pyarrow.parquet").read_table(path).to_pylist()
    with xopen(path, "rb", threads=0) as file:
        return json.load(file) if path.name == "array.json" else list(map(json.loads, file))


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.jsonl.zst", "plain"),
        ("a.jsonl.gz", "nested"),
        ("c4-00000-of-01024.json.gz", "missing"),
        ("a.ndjson.xz", "content"),
        ("array.json", "nested"),
        ("a.parquet", "plain"),
        ("a.parquet", "nested"),
    ],
)
def test_both_commands_read_it(models, documents, scores, tmp_path, name, layout):
    rows = [LAYOUTS[layout](n, text) for n, text in enumerate(documents)]
    write(path := tmp_path / name, rows)
    result = filter_corpus(models[0], path, tmp_path / "out", keep="refund", threshold=0)
    assert read(tmp_path / "out" / name) == [rows[n] | {"refund_score": scores[n]} for n in scores]
    assert (result.read, result.unscored) == (len(rows), 4)
    (outcome,) = score_files(models[0], [path], tmp_path / "out", Options(labels=("refund",)))
    answers = [(row["id"], row["labels"], row["probabilities"]) for row in read(outcome.output)]
    assert answers == [
        (n, ["refund"], [scores[n]]) if n in scores else (n, [], []) for n in range(len(rows))
    ]


@pytest.mark.parametrize("name", ["a.jsonl.zst", "a.jsonl.gz", "array.json", "a.parquet"])
def test_a_shard_of_which_nothing_is_kept_can_be_read(models, tmp_path, name):
    write(tmp_path / name, [{"id": 1, "text": "where is my parcel"}] * 2)
    filter_corpus(models[0], tmp_path / name, tmp_path / "out", keep="refund", threshold=1)
    assert read(tmp_path / "out" / name) == [] and (tmp_path / "out" / name).stat().st_size


@pytest.mark.parametrize("lengths", [[1], [1, 9000, 1], [9000, 1]])
def test_json_lines_named_json_stay_json_lines(models, tmp_path, monkeypatch, lengths):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1 << 10)
    monkeypatch.setattr(streams, "HEAD_BYTES", 1 << 10)
    write(path := tmp_path / "a.json.gz", [{"id": n, "text": "refund " * n} for n in lengths])
    filter_corpus(models[0], path, tmp_path / "out", keep="refund", threshold=0)
    assert [row["id"] for row in read(tmp_path / "out" / path.name)] == lengths


def test_what_pzstd_writes_is_read(models, tmp_path):
    write(path := tmp_path / "a.jsonl.zst", [{"id": 1, "text": "refund"}])
    path.write_bytes(b"P*M\x18" + struct.pack("<2I", 4, path.stat().st_size) + path.read_bytes())
    assert filter_corpus(models[0], path, tmp_path / "out", keep="refund", top=1).kept == 1


@pytest.mark.parametrize(
    ("name", "row", "flag"),
    [
        ("a.parquet", {"id": 1, "text": "refund"}, {"format": "parquet"}),
        ("a.jsonl", {"id": 1, "url": "https://a.org/1"}, {"text_column": "url"}),
    ],
)
def test_what_cannot_be_guessed_names_its_flag(models, tmp_path, name, row, flag):
    write(tmp_path / name, [row, row])
    path = (tmp_path / name).rename(tmp_path / "part-0")
    run = functools.partial(filter_corpus, models[0], path, tmp_path / "out", keep="refund", top=1)
    with pytest.raises(InputError, match=f"--{next(iter(flag)).replace('_', '-')}"):
        run()
    assert run(**flag).kept == 2


def test_a_json_record_keeps_its_own_bytes(models, tmp_path):
    line = b'{ "n":1.10,"big":12345678901234567890123,"text":"\\u0072efund" }\r\n'
    (path := tmp_path / "a.jsonl").write_bytes(line * 2)
    filter_corpus(models[0], path, tmp_path / "out", keep="refund", top=0.5, score_column="p")
    start, _, end = (tmp_path / "out/a.jsonl").read_bytes().partition(b', "p": ')
    assert start == line[:-3] and end.endswith(b"}\r\n") and 0.5 < float(end[:-3]) <= 1


def test_parquet_keeps_its_types(models, tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {
        "text": pa.array(["refund", None, "my parcel"], pa.string_view()),
        "source": pa.array(["a", "b", "a"]).dictionary_encode(),
        "seen": pa.array([1, 2, 3], pa.timestamp("ns", "UTC")),
    }
    pq.write_table(table := pa.table(columns), path := tmp_path / "a.parquet")
    filter_corpus(models[0], path, tmp_path / "out", keep="refund", threshold=0)
    kept = pq.read_table(tmp_path / "out/a.parquet")
    assert kept.schema == table.schema.append(pa.field("refund_score", pa.float32()))
    assert kept["seen"].cast(pa.int64()).to_pylist() == [1, 3]


def test_a_csv_file_keeps_its_cells(models, tmp_path):
    rows = [["id", "text"], ["1", '- a "refund";\nnow'], ["2", "'=refund"], ["3", ""]]
    with open(path := tmp_path / "a.csv", "w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    filter_corpus(models[0], path, tmp_path / "out", keep="refund", threshold=0)
    with open(tmp_path / "out/a.csv", newline="") as file:
        kept = list(csv.reader(file, delimiter=";"))
    assert [row[:2] for row in kept] == rows[:3] and kept[0][2] == "refund_score"


def test_files_with_one_name_never_share_an_output(models, tmp_path):
    paths = [tmp_path / "crawl" / year / "en" / "0.jsonl.gz" for year in ("2025", "2026")]
    for n, path in enumerate(paths):
        path.parent.mkdir(parents=True)
        write(path, [{"id": n, "text": "refund"}])
    for inputs, out in [(paths, tmp_path / "flat"), (tmp_path / "crawl", tmp_path / "tree")]:
        files = filter_corpus(models[0], inputs, out, keep="refund", top=1).files
        assert [read(file.output)[0]["id"] for file in files] == [0, 1]
    assert files[1].output == tmp_path / "tree/2026/en/0.jsonl.gz"


def random_json(chance, depth=0):
    signs = ["a", "refund ", " ", "é", "語", "😀", "\n", '"', "\\", "\ud83d", "__label__", "x" * 40]
    if depth == 0 or (depth < 4 and chance.random() < 0.3):
        keys = chance.sample(["text", "a", "id", "té"], chance.randint(0, 4))
        return {key: random_json(chance, depth + 1) for key in keys}
    if chance.random() < 0.8:
        return "".join(chance.choices(signs, [20] * 9 + [1, 5, 20], k=chance.randint(0, 6)))
    return chance.choice([None, None, True, -1.5e-7, 0, float("nan"), [], [1, {"text": "b"}]])


def damaged_line(chance):
    line = json.dumps(random_json(chance), ensure_ascii=chance.random() < 0.5)
    data = bytearray(line.encode(errors="surrogatepass"))
    for _ in range(chance.choice([0, 0, 0, 1, 2])):
        at = chance.randrange(len(data) + 1)
        signs = chance.choices(b'{}[]",:\\u0e-. \r\t\0\xc3\xed\xff', k=chance.randint(0, 1))
        data[at : at + chance.randint(0, 1)] = signs
    return bytes(data) + b"\n"


@pytest.mark.parametrize("column", ["text", "a.text"])
def test_the_json_kernels_agree_with_the_json_module(tmp_path, monkeypatch, fuzz_cases, column):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 64)  # so that most blocks have no bad line
    monkeypatch.setattr(streams, "HEAD_BYTES", 1)
    chance, path = random.Random(column), tmp_path / "a.jsonl"
    first = json.dumps({"text": "a", "a": {"text": "b"}, "id": "c" * 64}).encode() + b"\n"
    path.write_bytes(first + b"".join(damaged_line(chance) for _ in range(20 * fuzz_cases)))
    options = ReadOptions(format="jsonl", text_column=column, skip_bad_rows=True)
    shard, twin = (Shard(str(path), options, "__label__") for _ in range(2))
    for part, numbered in zip(shard.parts(), twin.table.blocks, strict=True):
        parsed = TablePart(twin, parse_lines(*numbered))
        ours, theirs = part.texts(), parsed.texts()
        assert words(ours.block) == words(theirs.block) and len(part) == len(parsed)
        assert (ours.is_empty == theirs.is_empty).all() and ours.counts == theirs.counts
        assert repr(part.cells(2)) == repr(parsed.cells(2))


def words(block):
    lines = (line.replace(b"\0", b" ").split() for line in block.split(b"\n"))
    return [[word for word in line if not word.startswith(b"__label__")] for line in lines]


@pytest.fixture
def bucket():
    return pytest.importorskip("upath").UPath(f"memory://{uuid.uuid4().hex}")


def test_urls_are_read_and_written(models, documents, tmp_path, bucket):
    (tmp_path / "in/deep").mkdir(parents=True)
    for name in (names := ["a.jsonl.zst", "deep/b.parquet"]):
        write(tmp_path / "in" / name, [LAYOUTS["plain"](*each) for each in enumerate(documents)])
        (bucket / "in" / name).write_bytes((tmp_path / "in" / name).read_bytes())
    run = functools.partial(filter_corpus, models[0], keep="refund", top=0.3)
    run(f"file://{tmp_path}/in", f"file://{tmp_path}/out")
    assert run(f"{bucket}/in", f"{bucket}/out").kept > 30
    for name in names:
        assert (bucket / "out" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()
    assert not any(file.is_new for file in run(f"{bucket}/in", f"{bucket}/out").files)
    (outcome,) = score_files(models[0], [f"{bucket}/in/*.zst"], f"{bucket}/labels")
    assert outcome.output.read_text().count("\n") == len(documents)
    with pytest.raises(InputError, match="gone does not exist"):
        run(f"{bucket}/gone", tmp_path / "out")


def test_the_web_is_read_but_not_written(models, tmp_path, bucket):
    write(tmp_path / "a.jsonl.gz", [{"id": 1, "text": "refund"}])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    run = functools.partial(filter_corpus, models[0], keep="refund", top=1)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.jsonl.gz?signature=secret"
        try:
            assert read(run(url, tmp_path / "out").files[0].output)[0]["id"] == 1
            with pytest.raises(InputError, match="can be read but not written"):
                run(url, url.partition("a.jsonl")[0])
        finally:
            server.shutdown()
    receipts = [path.read_text() for path in (tmp_path / "out").rglob("*.json")]
    assert len(receipts) == 1 and "secret" not in receipts[0]
