"""Files that a release wrote, which every later one must open. Add more; never rewrite one."""

from pathlib import Path

STORED = Path(__file__).parent / "stored_models"
