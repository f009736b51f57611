"""The examples in the docs run, and their links lead somewhere."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from fasttext_engine.fasttext.settings import FIELDS
from fasttext_explorer.cli.main import MODULES, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Python blocks are run, and so are the lines of console blocks that start with "$ ".
BLOCK = re.compile(r"(?:<!-- needs: (\w+) -->\n)?```(python|console)\n(.*?)```", re.S)
WITH_EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))]


@pytest.mark.filterwarnings("ignore::fasttext_engine.errors.Notice")
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for needed, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if needed:
            pytest.importorskip(needed)
        if language == "python":
            exec(compile(code, os.fspath(page), "exec"), namespace)
        for line in re.findall(r"^\$ fasttext-explore (.*)", code, re.M):
            assert main(shlex.split(line, comments=True)) == 0, line


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    broken = []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def test_every_page_command_and_setting_is_listed():
    readme, commands, training = (
        (ROOT / name).read_text(encoding="utf-8")
        for name in ("README.md", "docs/commands.md", "docs/training.md")
    )
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    assert [name for name in MODULES if f"`{name}" not in commands] == []
    flags = [f"`--{name.replace('_', '-')}`" for name in FIELDS if name != "model"]
    assert [flag for flag in flags if flag not in training] == []


def test_no_test_folder_can_be_imported_in_place_of_a_missing_peer():
    """`tests` is on the path, so such a folder would stop the README's command from skipping."""
    peers = {"fasttext", "gensim", "torch", "transformers", "dask", "distributed", "playwright"}
    assert not peers & {path.stem for path in (ROOT / "tests").iterdir()}
