"""The record of what made an output. It also says which run may write that output."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fasttext_engine.storage.urls import whole_write


def read_receipt(path: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError):
        content = json.loads(path.read_bytes())
        return content if isinstance(content, dict) else {}
    return {}


@dataclass(frozen=True, slots=True)
class Receipt:
    path: Path
    content: dict[str, Any]

    def is_in_place(self) -> bool:
        return read_receipt(self.path) == json.loads(json.dumps(self.content))  # tuples as lists

    def write(self) -> None:
        with whole_write(self.path) as file:
            file.write(json.dumps(self.content, indent=1).encode())
