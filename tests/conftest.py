import io
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from fasttext_explorer.cli.main import main
from made_data import TWO, labelled_lines, write


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def six(tmp_path_factory):
    """A file of 400 lines with six labels."""
    return write(tmp_path_factory.mktemp("data") / "six.txt", labelled_lines())


@pytest.fixture(scope="session")
def two(tmp_path_factory):
    return write(tmp_path_factory.mktemp("data") / "two.txt", TWO)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets that docs/benchmarks.md describes."""
    folder = os.environ.get("FASTTEXT_EXPLORE_DATA") or pytest.skip(
        "FASTTEXT_EXPLORE_DATA is not set"
    )
    return Path(folder)


@pytest.fixture
def command(capsysbinary, monkeypatch):
    """Run one of our commands in this process."""

    def run(*words, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        status = main([str(word) for word in words])
        out, err = capsysbinary.readouterr()
        return SimpleNamespace(status=status, out=out, err=err.decode())

    return run
