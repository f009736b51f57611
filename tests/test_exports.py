import csv
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from rich.table import Table
from rich.text import Text

from fasttext_explorer.exports import command_line, html_page, save_csv, save_html

HOSTILE = '</pre><script>alert("x")</script> &amp; [/b] :smile: {body} 很好 🙂'


class Page(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_text_stays_text_and_the_page_loads_nothing():
    table = Table("head")
    table.add_row(HOSTILE)
    link = Text(HOSTILE, "bold red link https://example.com")
    source = html_page(HOSTILE, HOSTILE, table, link, Text("\x1b[2J caf\udce9"))
    page = Page(source)
    assert page.text.count(HOSTILE) == 5
    assert r"\x1b[2J caf\xe9" in page.text
    assert page.tags == {"html", "head", "meta", "title", "style", "body", "h1", "pre", "span"}
    assert not page.attributes & {"href", "src"} and "url(" not in source
    assert "font-weight: bold" in source


def test_a_failed_export_leaves_the_old_file(tmp_path):
    def rows():
        yield ["a"]
        raise OSError

    save_html(tmp_path / "out", "kept")
    with pytest.raises(OSError):
        save_csv(tmp_path / "out", ["x"], rows())
    assert "kept" in (tmp_path / "out").read_text()


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", " +1", "-x", "@a", "a;=1+1", "a=b", "很好", "two\nlines", -1.5, None]
    save_csv(tmp_path / "t.csv", ["=head"], [cells])
    with open(tmp_path / "t.csv", encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'=head"],
            ["'=1+1", "' +1", "'-x", "'@a", "a;'=1+1", "a=b", "很好", r"two\nlines", "-1.5", ""],
        ]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_a_shell_reads_the_command_back():
    words = ["explain", "my model.bin", 'it\'s $HOME `pwd` "很" !', "a\tb\x1b'", ""]
    command = command_line(*words, 2)
    assert command.isprintable()
    echoed = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {command}"], encoding="utf-8")
    assert echoed.split("\0") == ["fasttext-explore", *words, "2", ""]
