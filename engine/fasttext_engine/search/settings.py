"""How to search."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    width: int = 5
    length_penalty: float = 0.6
    coverage_penalty: float = 0.0
