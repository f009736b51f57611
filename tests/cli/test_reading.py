"""The commands on data as people have it."""

import json
import shutil

import pytest

import fasttext_engine as fasttext
from fasttext_engine.text.readers.writing import write_table
from made_data import labelled_lines, write

ROWS = [
    {"text": " ".join(words), "label": label.removeprefix("__label__")}
    for label, *words in map(str.split, labelled_lines())
]
ONE_THREAD = ("--thread", 1, "--verbose", 0)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, rows=ROWS):
    write_table(name, [rows])
    return name


def trained(command, *words):
    result = command("train", *words, "-output", "m", "--json", *ONE_THREAD)
    assert result.status == 0, result.err
    return json.loads(result.out)


def scores(name):
    with open(f"out/{name}.labels.jsonl") as file:
        return [json.loads(line) for line in file]


@pytest.mark.parametrize(
    "name", ["d.csv", "d.tsv.xz", "d.jsonl.zst", "d.json", "d.xlsx", "d.parquet", "parts"]
)
def test_the_same_rows_give_the_same_model_from_every_format(six, tmp_path, command, name):
    if name == "d.parquet":
        pytest.importorskip("pyarrow")
    trained(command, six)
    wanted = (tmp_path / "m.bin").read_bytes()
    names = [saved("a.csv", ROWS[:99]), saved("b.jsonl", ROWS[99:])] if name == "parts" else []
    trained(command, *(names or [saved(name)]))
    assert (tmp_path / "m.bin").read_bytes() == wanted


def test_train_says_how_it_read_and_what_it_skipped(command):
    saved("d.csv", [*ROWS, {"text": "", "label": "l0"}, {"text": "bare", "label": ""}])
    result = command("train", "d.csv", "-output", "m", "--json")
    found = json.loads(result.out)
    assert (found["lines"], found["labels"], found["scored_lines"]) == (400, 6, 400)
    assert found["skipped"] == {"no_text": 1, "no_label": 1}
    low, high = found["precision_interval"]
    assert low < found["precision"] <= high <= 1
    told = 'd.csv: CSV, header on line 1; text from column "text", labels from column "label"\n'
    assert result.err.count(told) == 1 and "1 with no text (line 402 of d.csv)" in result.err


def test_a_row_with_no_text_gets_an_answer_with_no_label(tmp_path, command):
    trained(command, saved("d.csv"))
    write(tmp_path / "new.csv", "id,text\n1,w1\n2,\n3,too,many\n4,w2\n")
    assert "Line 4 of new.csv has 3 cells" in command("predict", "m.bin", "new.csv").err
    result = command("predict-prob", "m.bin", "new.csv", 2, "--skip-bad-rows")
    assert [len(line.split()) for line in result.out.splitlines()] == [4, 0, 0, 4]
    assert "Read 4 rows and used 2." in result.err
    write(tmp_path / "new.txt", "w1\n\nw2\n")
    result = command("score", "m.bin", "new.csv", "new.txt", "-output", "out", "--skip-bad-rows")
    assert [len(row["labels"]) for row in scores("new.csv")] == [1, 0, 0, 1]
    assert [len(row["labels"]) for row in scores("new.txt")] == [1, 0, 1]
    assert "1 malformed (line 4 of" in result.err and "1 with no text (line 2 of" in result.err


@pytest.mark.parametrize("flags", [[], ["--normalize"]])
def test_a_model_remembers_its_text_columns(command, flags):
    rows = [
        {"Subject": row["text"], "body": f"a long and useless body {n}" * 5, "team": row["label"]}
        for n, row in enumerate(ROWS)
    ]
    model = trained(command, saved("d.csv", rows), "--text-column", "subject", *flags)["model"]
    named = command("predict-prob", model, "d.csv", "--text-column", "Subject").out
    assert command("predict-prob", model, "d.csv").out == named
    assert float(command("test", model, "d.csv").out.split()[3]) > 0.9
    command("score", model, saved("d.jsonl", rows), "-output", "out")
    assert [f"__label__{row['labels'][0]}".encode() for row in scores("d.jsonl")] == named.split()[
        ::2
    ]
    command("quantize", "-output", model, "-cutoff", 300, "-retrain", "-input", "d.csv")
    small = "m-quantized.ftx" if flags else "m.ftz"
    assert 'text from column "Subject"' in command("predict", small, "d.csv").err


def test_a_model_of_a_table_with_no_header_does_not_read_the_labels(tmp_path, command):
    write(tmp_path / "d.txt", "".join(f"{row['text']}\t{row['label']}\n" for row in ROWS))
    write(tmp_path / "texts.txt", "".join(f"{row['text']}\n" for row in ROWS))
    trained(command, "d.txt")
    answers = [command("predict-prob", "m.bin", name).out for name in ("d.txt", "texts.txt")]
    assert answers[0] == answers[1]


def test_spellings_are_merged_except_where_fasttexts_results_are_wanted(tmp_path, command):
    write(tmp_path / "d.txt", [*labelled_lines(), "__label__L0 w1"])
    assert trained(command, "d.txt")["labels"] == 6
    assert command("test", "m.bin", "d.txt").out.startswith(b"N\t400")
    assert json.loads(command("evaluate", "m.bin", "d.txt", "--json").out)["lines"] == 401
    result = command("supervised", "-input", "d.txt", "-output", "s", "-epoch", 1)
    assert '"L0" beside "l0"' in result.err and len(fasttext.load_model("s.bin").labels) == 7


def test_a_repeated_label_column_names_several(command):
    rows = [{"text": row["text"], "a": int(row["label"] < "l3"), "b": 1} for row in ROWS]
    trained(command, saved("d.csv", rows), "--label-column", "a", "--label-column", "b")
    assert sorted(fasttext.load_model("m.bin").labels) == ["__label__a", "__label__b"]


def test_folders_and_classes(tmp_path, command):
    for number, row in enumerate(ROWS[:60]):
        (tmp_path / "mail" / row["label"]).mkdir(parents=True, exist_ok=True)
        write(tmp_path / "mail" / row["label"] / f"{number}.txt", row["text"].replace(" ", "\n"))
    found = trained(command, "mail")
    assert (found["lines"], found["labels"]) == (60, 6)
    files = len(list((tmp_path / "mail/l0").iterdir()))
    assert len(command("predict", "m.bin", "mail/l0").out.splitlines()) == files
    found = trained(command, "--class", "good", "mail/l0", "--class", "bad", saved("d.jsonl"))
    assert (found["lines"], found["labels"]) == (files + 400, 2)
    assert "folder named after it" in command("train", "mail/l0", "-output", "m").err


def test_reports_count_the_rows_that_were_skipped(tmp_path, command):
    trained(command, saved("d.csv"))
    wrong = next(row["text"] for row in ROWS if row["label"] == "l1")
    write(tmp_path / "new.csv", f'A title\ntext,label\n,l0\n\n"{wrong}\n",l1\n{wrong},l2\n')
    report = json.loads(command("evaluate", "m.bin", "new.csv", "--json").out)
    assert [(error["line"], error["file_line"]) for error in report["errors"]] == [(3, 7)]
    audit = json.loads(command("audit", "new.csv", "--json").out)
    copies = audit["conflicts"][0]["copies"]
    assert [(copy["line"], copy["file_line"]) for copy in copies] == [(2, 5), (3, 7)]
    assert "line 7" in command("audit", "new.csv").out.decode()
    assert "1 with no text (line 3 of new.csv)" in audit["notices"][0]


def test_score_refuses_a_url_of_no_store_and_makes_no_folder_of_it(six, tmp_path, command):
    trained(command, six)
    result = command("score", "m.bin", six, "-output", "nowhere://bucket/out")
    assert result.status == 1 and not (tmp_path / "nowhere:").exists()
    assert "Cannot use nowhere://" in result.err or "the urls extra" in result.err
    assert "only `score` and `filter` read" in command("predict", "m.bin", "memory://a.txt").err


def test_a_flag_that_changes_the_reading_outdates_an_output_and_no_other_does(tmp_path, command):
    trained(command, saved("d.csv"))
    shutil.copy("d.csv", "e.csv")
    command("score", "m.bin", "e.csv", "-output", "out")
    receipt = json.loads((tmp_path / "out/.receipts/e.csv.json").read_text())
    assert list(receipt)[-4:] == ["k", "threshold", "text_column", "id_column"]  # as in 0.1.0
    assert "1 new" in command("score", "m.bin", "e.csv", "-output", "out", "--format", "text").err
    assert len(scores("e.csv")) == 401


def test_labels_with_spaces_stay_distinct_in_stock_fasttext(command):
    reference = pytest.importorskip("fasttext")
    rows = [{"note": "apple bagel", "label": "New York"}, {"note": "chai", "label": "New Delhi"}]
    trained(command, saved("d.csv", rows * 20))
    labels, _ = reference.load_model("m.bin").predict(["bagel", "chai"])
    assert labels == [["__label__New␣York"], ["__label__New␣Delhi"]]


def test_python_takes_a_dataframe_and_the_flags_as_keywords(tmp_path, six):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(ROWS).rename(columns={"text": "subject"}).assign(text="no use")
    model = fasttext.train(frame, text_column="subject", thread=1)
    assert (model.get_input_matrix() == fasttext.train(six, thread=1).get_input_matrix()).all()
    assert model.test(frame) == model.test(six)
    frame.loc[1, "subject"] = None
    with pytest.warns(fasttext.errors.Notice, match="1 with no text"):
        labels, _ = model.predict(frame[:3])
    assert labels == [[f"__label__{ROWS[0]['label']}"], [], [f"__label__{ROWS[2]['label']}"]]
    pd.DataFrame(ROWS).to_csv("wide.csv", encoding="utf-16")
    assert fasttext.train(["wide.csv"] * 2, encoding="utf-16").test(six)[1] > 0.9


@pytest.mark.parametrize(
    ("word", "told"), [("cafe\u0301", "accents"), ("a\xa0b", "no-break"), ("can’t", "curly")]
)
def test_signs_that_only_look_like_plain_ones_are_told(command, word, told):
    plain = [{"text": "can't café", "label": "l0"}, *ROWS[:40]]
    assert "plainly" not in command("train", saved("d.csv", plain), "-output", "m").err
    saved("d.csv", [*plain, {"text": word, "label": "l0"}])
    assert told in command("train", "d.csv", "-output", "m").err
    assert ("Line 43 of d.csv has" in command("predict", "m.bin", "d.csv").err) == (told != "curly")
