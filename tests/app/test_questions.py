"""The app asks whatever a command would name a flag for."""

import pytest

import fasttext_engine as fasttext
from app_driver import QUICK, running
from fasttext_engine.text.readers.writing import write_table

TAGS = ["late", "bill", "late,bill"]
ROWS = [{"text": f"café number {n} is here", "label": TAGS[n % 3]} for n in range(90)]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


async def test_questions_that_only_the_whole_file_raises_come_one_by_one(tmp_path):
    write_table("d.csv", [ROWS])
    content = (tmp_path / "d.csv").read_text("utf-8") + "one,too,many\n"
    (tmp_path / "d.csv").write_bytes(content.encode("cp1252"))
    async with running("d.csv", *QUICK, wait=False) as app:
        for question in ("Read it as cp1252", "has 3 cells", "Split the labels at"):
            await app.until(lambda question=question: question in app.screen)
            await app.press("enter")
        await app.trained()
        (run,) = app.state.runs
        assert sorted(run.model.core.label_names) == ["bill", "late"]
        await app.see("1 malformed")
        await app.press("c")
        assert "--encoding cp1252 --label-separator , --skip-bad-rows" in app.app.clipboard


async def test_a_folder_of_folders_can_be_picked(tmp_path):
    for number, row in enumerate(ROWS[:30]):
        (folder := tmp_path / "mail" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(row["text"], "utf-8")
    async with running(*QUICK, wait=False) as app:
        await app.press("o", "enter", "down", "down", "down", "enter")
        await app.trained()
        await app.see("mail   30 lines, 2 labels")


async def test_an_opened_model_reads_its_own_columns_and_data_may_lack_labels():
    rows = [{"subject": row["text"], "body": row["text"], "team": row["label"][:4]} for row in ROWS]
    write_table("d.xlsx", [rows])
    fasttext.train("d.xlsx", text_column="body", epoch=2).save_model("m.bin")
    async with running("m.bin", "d.xlsx") as app:
        assert app.state.run.evaluation_set.corpus.origin.columns.text_names == ("body",)
    write_table("new.csv", [[{"id": n, "body": row["text"]} for n, row in enumerate(ROWS)]])
    async with running("m.bin", "new.csv") as app:
        assert len(app.state.run.corpus) == 90
