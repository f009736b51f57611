"""import-linter lists the engine's modules that the explorer may import, but cannot see names."""

import ast
import importlib
import inspect
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_explorer_takes_no_function_from_a_module_that_is_listed_for_its_types():
    contract = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    types_only = re.findall(r"-> ([\w.]+)", contract.split("# Types only")[1].split("]")[0])
    taken = {
        f"{node.module}.{alias.name}": getattr(importlib.import_module(node.module), alias.name)
        for path in (ROOT / "explorer").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module in types_only
        for alias in node.names
    }
    assert "fasttext_engine.analysis.report.Report" in taken
    assert [name for name, value in taken.items() if inspect.isfunction(value)] == []
