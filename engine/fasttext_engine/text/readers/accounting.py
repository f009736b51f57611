"""The count of the rows that were read, and of those that were skipped for each reason."""

from dataclasses import dataclass, field

from fasttext_engine.errors import counted

NO_TEXT = "no_text"
NO_LABEL = "no_label"
MALFORMED = "malformed"
REPEATED_HEADER = "repeated_header"
REASONS = {
    NO_TEXT: "with no text",
    NO_LABEL: "with no label",
    MALFORMED: "malformed",
    REPEATED_HEADER: "repeating the header",
}


@dataclass(frozen=True, slots=True)
class RowPlace:
    file: str
    unit: str  # "line", "row", "record", or "" for a file that is one document
    number: int

    def __str__(self) -> str:
        return f"{self.unit} {self.number:,} of {self.file}" if self.unit else self.file

    @property
    def capitalized(self) -> str:
        return f"{self.unit.title()} {self.number:,} of {self.file}" if self.unit else self.file


@dataclass
class RowCounts:
    """Rows read = rows used + rows skipped. Titles, the header and blank lines are not rows."""

    read: int = 0
    skipped: dict[str, int] = field(default_factory=dict)  # by reason
    examples: dict[str, str] = field(default_factory=dict)  # the first of each reason

    @property
    def used(self) -> int:
        return self.read - sum(self.skipped.values())

    def skip(self, reason: str, count: int, example: object) -> None:
        self.skipped[reason] = self.skipped.get(reason, 0) + count
        self.examples.setdefault(reason, str(example))

    def add(self, later: "RowCounts") -> None:
        self.read += later.read
        for reason, count in later.skipped.items():
            self.skip(reason, count, later.examples[reason])

    def summary(self, file: str = "") -> str | None:
        """Return a sentence on the rows that were skipped, if there are any."""
        if not self.skipped:
            return None
        reasons = [
            f"{count:,} {REASONS[reason]} ({'first: ' if count > 1 else ''}{self.examples[reason]})"
            for reason, count in self.skipped.items()
        ]
        rows = counted(self.read, "row")
        if file:
            rows += f" of {file}"
        return f"Read {rows} and used {self.used:,}. Skipped {'; '.join(reasons)}."
