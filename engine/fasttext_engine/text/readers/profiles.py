"""What a column's name and a sample of its cells suggest that it holds."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

# A name in the first set of each role settles the matter; one in the second only makes it likely.
TEXT_NAMES = (
    {"text", "texts"},
    {"sentence", "utterance", "content", "body", "message", "review", "comment", "tweet", "query"}
    | {"question", "document", "description", "source", "src", "input", "prompt", "abstract"}
    | {"rawcontent"},
)
LABEL_NAMES = (
    {"label", "labels"},
    {"class", "category", "categories", "intent", "sentiment", "topic", "tag", "tags", "target"},
)
SOURCE_NAMES = {"source", "src", "input", "prompt", "question", "text", "article", "abstract"}
TARGET_NAMES = {"target", "tgt", "trg", "output", "completion", "response", "answer", "summary"}
TARGET_NAMES |= {"translation", "headline", "title"}
ID_NAMES = {"id", "uid", "uuid", "idx", "index"}
KNOWN_NAMES = set().union(*TEXT_NAMES, *LABEL_NAMES, SOURCE_NAMES, TARGET_NAMES, ID_NAMES)

MAX_LABEL_CHARS = 60
LETTER = re.compile(r"[^\W\d_]")
CODE = re.compile(r"(?=.*\d)[!-~]+")  # such as an id, a time or an address
# The cells of a table with one column for each label.
YES = {"1", "1.0", "true", "yes", "y", "x"}
NO = {"0", "0.0", "false", "no", "n", ""}


def name_key(name: str) -> str:
    """Return a column's name without what varies between saves: case, spaces and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


@dataclass(frozen=True, slots=True)
class ColumnProfile:
    """Shares and means are over the cells that are not empty."""

    filled: int
    distinct: float
    length: float  # in bytes, so that Chinese counts for what it says
    lettered: float
    spaced: float
    coded: float
    lone: float  # that no other cell repeats
    is_yes_or_no: bool
    is_boilerplate: bool  # every cell starts with the same words, as credits do

    @classmethod
    def of(cls, cells: Iterable[str]) -> "ColumnProfile":
        values = [value for cell in cells if (value := cell[:200].strip())]
        count, times = max(len(values), 1), Counter(values)
        return cls(
            filled=len(values),
            distinct=len(times) / count,
            length=len("".join(values).encode(errors="replace")) / count,
            lettered=sum(LETTER.search(value) is not None for value in values) / count,
            spaced=sum(" " in value for value in values) / count,
            coded=sum(" " not in value and bool(CODE.fullmatch(value)) for value in values) / count,
            lone=list(times.values()).count(1) / count,
            is_yes_or_no=bool(times) and all(value.lower() in YES | NO for value in times),
            is_boilerplate=len(values) > 1 and len({value[:7] for value in times}) == 1,
        )

    @property
    def could_be_labels(self) -> bool:
        # One value throughout counts too: the file may be sorted by label.
        return self.filled > 1 and self.distinct <= 0.5 and self.length <= MAX_LABEL_CHARS

    @property
    def could_be_text(self) -> bool:
        return self.lettered > 0.5 and self.coded < 0.5
