"""`predict -output`, read back with pandas and openpyxl, and compared with `predict-prob`."""

import csv
import json
import random

import openpyxl
import pytest

import fasttext_engine as fasttext
from fasttext_engine.text.readers.writing import write_table
from fasttext_engine.text.source import Source
from made_data import topics

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
ADDED = ["predicted_label", "confidence", "second_label"]
NAMES = ["late parcel", "=refund", "bill", "other"]
TEXTS, _ = topics(40, seed=3)
READERS = {
    "csv": pd.read_csv,
    "xlsx": pd.read_excel,
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
}


@pytest.fixture(scope="module")
def model():
    texts, labels = topics(200)
    return fasttext.train(texts, [NAMES[int(label[-1])] for label in labels], epoch=3, thread=1)


@pytest.fixture
def frame(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save_model("m.bin")
    texts = [*TEXTS[:5], None, *TEXTS[5:]]
    frame = pd.DataFrame({"id": range(len(texts)), "text": texts, "amount": -1.5})
    frame.to_csv("d.csv", index=False)
    return frame


@pytest.mark.parametrize("kind", READERS)
def test_rows_come_back_with_the_answers_that_predict_prob_prints(command, frame, kind):
    printed = command("predict-prob", "m.bin", "d.csv", 2).out.decode().split("\n")[:-1]
    answers = [line.split() for line in printed]
    threshold = sorted(float(words[1]) for words in answers if words)[20] - 1e-5
    result = command("predict", "m.bin", "d.csv", "-output", f"o.{kind}", "--threshold", threshold)
    assert (result.status, result.out) == (0, b"")
    assert f"Wrote 41 rows to o.{kind}, 20 with a label" in result.err
    written = READERS[kind](f"o.{kind}").replace("'=refund", "=refund")
    assert list(written) == [*frame, *ADDED]
    as_text = [each.fillna("").astype(str).to_dict() for each in (written[list(frame)], frame)]
    assert as_text[0] == as_text[1]
    for words, (label, confidence, second) in zip(answers, written[ADDED].values, strict=True):
        if not words:
            assert pd.isna([label, confidence, second]).all()
            continue
        best, runner_up = (word[9:].replace("␣", " ") for word in words[::2])
        assert pd.isna(label) if float(words[1]) < threshold else label == best
        assert (confidence, second) == (pytest.approx(float(words[1]), abs=2e-5), runner_up)


def test_several_labels_are_a_list_and_lines_keep_their_own(model, frame, tmp_path):
    (tmp_path / "d.txt").write_text(f"{TEXTS[0]}\n\n__label__a {TEXTS[1]}\n")
    model.predict_table("d.txt", "o.csv")
    assert list(pd.read_csv("o.csv")) == ["text", "label", *ADDED]
    assert model.predict_table("d.txt", "o.jsonl", k=2).answered == 2
    first, blank, _ = map(json.loads, (tmp_path / "o.jsonl").read_text().splitlines())
    labels, chances = model.predict(TEXTS[0], 3)
    names = [label[9:].replace("␣", " ") for label in labels]
    assert [first[name] for name in ADDED] == [
        names[:2],
        pytest.approx(chances[:2].tolist(), abs=2e-5),
        names[2],
    ]
    assert blank == {"text": "", "predicted_label": [], "confidence": [], "second_label": None}


def test_k_is_a_flag_too(command, frame):
    assert (
        command("predict", "m.bin", "d.csv", "-k", 2).out
        == command("predict", "m.bin", "d.csv", 2).out
    )


def test_a_column_of_the_users_own_is_never_replaced(model, frame):
    table = model.predict_table(frame.assign(confidence="mine"), "o.csv")
    assert table.columns == ("predicted_label_2", "confidence_2", "second_label_2")
    assert set(pd.read_csv("o.csv").confidence) == {"mine"}
    model.predict_table(frame, "o.csv")  # it is still known as a table of predictions


def test_only_an_earlier_table_of_predictions_is_replaced(command, frame, tmp_path):
    frame.to_excel("mine.xlsx")
    frame.assign(predicted_label="by another program").to_csv("other.csv")
    frame.assign(**dict.fromkeys(ADDED, "x"), checked="yes").to_csv("checked.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for words, message in (
        (["d.csv"], "would overwrite that input"),
        (["mine.xlsx"], "not a table of predictions"),
        (["other.csv"], "not a table of predictions"),
        (["checked.csv"], "has been edited"),
        (["o.txt"], "must end in .csv"),
        (["o.csv", "--threshold", 80], "from 0 to 1"),
    ):
        assert message in command("predict", "m.bin", "d.csv", "-output", *words).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    for kind in [*READERS, *READERS]:
        assert command("predict", "m.bin", "d.csv", "-o", f"o.{kind}").status == 0


@pytest.mark.parametrize("mark", ",.")
def test_numbers_between_semicolons_get_the_files_own_decimal_mark(model, frame, mark):
    frame.to_csv("e.csv", sep=";", decimal=mark, index=False)
    model.predict_table("e.csv", "o.csv")
    fasttext.filter_corpus("m.bin", "e.csv", "kept", keep="bill", top=0.5)
    assert pd.read_csv("o.csv", sep=";", decimal=mark).confidence.max() <= 1
    assert pd.read_csv("kept/e.csv", sep=";", decimal=mark).bill_score.max() <= 1


def test_what_came_from_excel_opens_in_excel(model, frame, tmp_path):
    frame.assign(note="=1+1 é").astype({"note": "string"}).to_csv("e.csv", encoding="cp1252")
    model.predict_table("e.csv", "o.csv", encoding="cp1252")
    assert (tmp_path / "o.csv").read_bytes().startswith(b"\xef\xbb\xbf,id,text")
    model.predict_table("o.csv", "o.xlsx")
    cell = openpyxl.load_workbook("o.xlsx").active["E2"]
    assert (cell.value, cell.data_type) == ("=1+1 é", "s")


@pytest.mark.parametrize("name, dialect", [("t.csv", "excel"), ("t.tsv", "excel-tab")])
def test_no_cell_is_a_formula_and_every_cell_is_read_back_as_it_was(tmp_path, name, dialect):
    numbers = ["-1", "+4", "-1.5e-3", "-1,5", "-5%", "-", "-$1,200.50", "+49 170 555"]
    numbers += ["+1 (555) 123-4567", "thanks ;-)", "a;=b"]
    rng = random.Random(0)
    texts = ["x".join(rng.choices("=+-@';\" \ta1,", k=2)) for _ in range(300)]
    texts += ["".join(rng.choices("=+-@';\" \ta1,", k=rng.randint(1, 6))) for _ in range(2000)]
    texts = [text for text in texts if not text.startswith(' "')]  # a sign of padded cells
    rows = [{"id": "7", "text": "a b", "=note": text} for text in [*numbers, "-1+A1", *texts]]
    rows += [{**rows[0], "=note": text} for text in ("a;=cmd|x", "a;=SUM(1)")]
    escaped = write_table(tmp_path / name, [rows])
    with open(tmp_path / name, newline="") as file:
        header, *cells = (row[2] for row in csv.reader(file, dialect))
    assert [header, *cells[: len(numbers) + 1]] == ["'=note", *numbers, "'-1+A1"]
    for cell in cells[len(numbers) :]:
        assert cell.lstrip()[:1] not in set("=+-@") or set(cell) <= set("+-1, \t"), cell
    assert cells[-2:] == ["a;'=cmd|x", "a;'=SUM(1)"]
    assert escaped == 1 + sum(a != row["=note"] for a, row in zip(cells, rows, strict=True))
    source = Source(tmp_path / name)
    assert [row for records in source.reader("text") for row in records.fields()] == rows
