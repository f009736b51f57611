"""Labels and predictions saved in a copy of the user's workbook, read back with openpyxl."""

import re
import zipfile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

import fasttext_engine as fasttext
from fasttext_engine.api.data import CachedSource, Source, read
from fasttext_engine.api.labelling import open_labelling
from fasttext_engine.errors import InputError
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.labels import PREFIX, label_tokens

pytestmark = pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
SHEET = "xl/worksheets/sheet2.xml"
AWKWARD = "=<a> & b"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edit_sheet(path, pattern, replacement):
    contents = members(path)
    contents[SHEET], count = re.subn(pattern, replacement, contents[SHEET])
    assert count
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def cells(path):
    rows = openpyxl.load_workbook(path)["Tickets"].iter_rows()
    found = {cell.coordinate: (cell.value, cell.font.b) for row in rows for cell in row}
    return {address: cell for address, cell in found.items() if cell != (None, False)}


@pytest.fixture
def book(tmp_path):
    """It has a title, an empty row, styles, formulas with saved values, a chart and two sheets."""
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    book.active.append(["another table", "x"])
    sheet = book.create_sheet("Tickets")
    for row in [["May"], [], ["text", "label", "size"], ["red apple", "a", "=LEN(A4)"], []]:
        sheet.append(row)
    sheet.append(["green pear", None, "=LEN(A6)"])
    sheet.append(["ripe plum", "b", 9])
    sheet["A3"].font = sheet["B4"].font = Font(bold=True)
    chart = BarChart()
    chart.add_data(Reference(sheet, 3, 4, 3, 7))
    sheet.add_chart(chart)
    book.save(path := tmp_path / "d.xlsx")
    edit_sheet(path, rb"</f><v ?(/>|></v>)", b"</f><v>9</v>")
    return path


def save_labels(book, decisions, **options):
    source = CachedSource(Source(book, sheet="2", **options))
    labelling = open_labelling(source, PREFIX, book.with_name("journal"))
    for line, label in decisions.items():
        labelling.decide(line, label_tokens(label))
    notices = labelling.save(output := book.with_name("o.xlsx"), Monitor())
    saved = read(labelling.saved[0], PREFIX)
    assert list(saved.blocks()) == list(labelling.relabelled().blocks())
    return output, notices


@pytest.mark.parametrize("has_prefix", [False, True])
def test_only_the_decided_cells_change(book, has_prefix):
    if has_prefix:
        edit_sheet(book, rb"<(/?)(?=[a-z])", rb"<\1x:")
        edit_sheet(book, rb'<x:worksheet([^>]*) xmlns="', rb'<x:worksheet\1 xmlns:x="')
    output, notices = save_labels(book, {0: AWKWARD, 1: "b"})
    assert notices == []
    assert cells(output) == cells(book) | {"B4": (AWKWARD, True), "B6": ("b", False)}
    assert openpyxl.load_workbook(output, data_only=True)["Tickets"]["C6"].value == 9
    assert members(output) | {SHEET: b""} == members(book) | {SHEET: b""}


def test_a_new_column_of_labels_comes_after_the_others(book):
    output, _ = save_labels(book, {1: "c"}, label_column="none")
    assert cells(output) == cells(book) | {"D3": ("label_2", False), "D6": ("c", False)}


@pytest.mark.parametrize(
    "pattern, replacement, cause",
    [
        (rb'<c r="B7".*?</c>', b'<c r="B7" t="str"><f>"b"</f><v>b</v></c>', "holds formulas"),
        (rb'<c r="A4"', b"<c", "unusual way"),
    ],
)
def test_a_sheet_that_cannot_be_edited_gives_its_values(book, pattern, replacement, cause):
    edit_sheet(book, pattern, replacement)
    output, [notice] = save_labels(book, {2: "a"})
    assert cause in notice and cells(output)["B5"] == ("a", False)


def test_predictions_are_added_and_never_replace_a_workbook_that_was_edited(book):
    model = fasttext.train(["red apple", "green pear"] * 5, ["a", "b"] * 5, thread=1)
    for _ in range(2):
        model.predict_table(book, output := book.with_name("o.xlsx"), sheet="Tickets")
    found = cells(output)
    assert found.items() > cells(book).items()
    assert [found[f"D{row}"][0] for row in (3, 4, 6)] == ["predicted_label", "a", "b"]
    assert found["E4"][0] == pytest.approx(model.predict("red apple")[1][0], abs=2e-5)
    edited = openpyxl.load_workbook(output)
    edited.create_sheet("My notes")
    edited.save(output)
    with pytest.raises(InputError, match="has been edited"):
        model.predict_table(book, output, sheet="Tickets")


def test_new_columns_never_pass_the_last_that_a_sheet_can_have(book):
    edit_sheet(book, rb'<c r="A7"', b'<c r="XFD7"><v>1</v></c><c r="A7"')
    output, [notice] = save_labels(book, {1: "c"}, label_column="none")
    assert "no room" in notice and cells(output)["D4"] == ("c", False)
