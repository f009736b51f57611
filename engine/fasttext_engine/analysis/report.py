"""What an evaluation finds. Labels are `LabelName`s, with no prefix."""

from dataclasses import dataclass

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.errors import counted


@dataclass(frozen=True, slots=True)
class LabelScore:
    label: str
    lines: int  # that have the label
    predicted: int
    precision: float  # NaN if it was never predicted
    recall: float
    f1: float


@dataclass(frozen=True, slots=True)
class Confusion:
    label: str
    predicted: str
    lines: int
    share: float  # of the label's lines


@dataclass(frozen=True, slots=True)
class Matrix:
    labels: tuple[str, ...]
    lines: Ints  # by label and by answer


@dataclass(frozen=True, slots=True)
class Cutoff:
    threshold: float
    precision: float
    recall: float
    f1: float
    kept: float  # share of the lines that still get an answer
    answers: int  # that the precision rests on
    precision_interval: tuple[float, float]  # 95%


@dataclass(frozen=True, slots=True)
class ReliabilityBin:
    """The best answers whose probability lies in one tenth of the range."""

    lowest: float
    lines: int
    probability: float  # their mean
    precision: float


@dataclass(frozen=True, slots=True)
class Answer:
    line: int  # from 1
    text: str
    labels: tuple[str, ...]
    predicted: str | None  # None if the model knows nothing in the text
    probability: float
    file_line: int  # as an editor shows it; `line` counts a table's rows of data

    @property
    def is_right(self) -> bool:
        return self.predicted in self.labels


@dataclass(frozen=True, slots=True)
class Comparison:
    lines: int  # that both models were scored on
    differing: int
    first_right: int  # of those, where only the first model is right
    second_right: int
    on_training_lines: tuple[bool, bool]  # whether each model learned from these lines
    examples: tuple[tuple[Answer, Answer], ...]  # the most confident first


@dataclass(frozen=True, slots=True, repr=False)
class Report:
    data: str
    on_training_lines: bool
    lines: int
    labels_a_line: float
    k: int
    threshold: float | None  # None if a precision was asked for and no threshold is sure to give it
    coverage: float  # share of the lines that get an answer
    precision: float
    precision_interval: tuple[float, float]  # 95%
    recall: float
    best_recall: float  # that k answers a line could reach
    f1: float
    macro_f1: float
    wrong: int  # lines whose best answer is none of their labels
    skipped: str | None
    labels: tuple[LabelScore, ...]  # the weakest first
    confusions: tuple[Confusion, ...]
    thresholds: tuple[Cutoff, ...]
    errors: tuple[Answer, ...]  # the most confident first

    def __repr__(self) -> str:
        lines = counted(self.lines, "training line" if self.on_training_lines else "line")
        return (
            f"<Report on {lines} of {self.data}: P@{self.k} {self.precision:.3f}, "
            f"R@{self.k} {self.recall:.3f}, macro F1 {self.macro_f1:.3f}, {self.wrong:,} wrong>"
        )
