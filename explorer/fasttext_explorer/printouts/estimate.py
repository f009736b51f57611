"""A score with its uncertainty, in the same words wherever it is shown."""

from typing import TYPE_CHECKING

from fasttext_engine.errors import counted
from fasttext_explorer.figures import percent

if TYPE_CHECKING:
    from fasttext_engine.api.training import Outcome

WIDE_INTERVAL = 0.02  # a score with a wider interval is shown without decimals


def digits_for(interval: tuple[float, float]) -> int:
    return 0 if interval[1] - interval[0] > WIDE_INTERVAL else 1


def interval_text(interval: tuple[float, float]) -> str:
    """The upper end may round to 100%, since "95–>99%" would read as an arrow."""
    low, high = interval
    digits = digits_for(interval)
    return f"{percent(low, digits).removesuffix('%')}–{high:.{digits}%}"


def share_with_interval(share: float, interval: tuple[float, float]) -> str:
    return f"{percent(share, digits_for(interval))} ({interval_text(interval)})"


def estimate_line(outcome: "Outcome", validation_file: str | None) -> str | None:
    if outcome.precision is None or outcome.precision_interval is None:
        return None
    if validation_file:
        where = f"{counted(outcome.scored_lines, 'line')} of {validation_file}"
    else:
        kind = "cross-validated" if outcome.folds > 1 else "held-out"
        where = counted(outcome.scored_lines, f"{kind} line")
    score = share_with_interval(outcome.precision, outcome.precision_interval)
    return f"On {where}: precision at 1 is {score}"


def learning_curve_line(outcome: "Outcome") -> str | None:
    if not outcome.learning_curve:
        return None
    quarter, half, whole = map(percent, (*outcome.learning_curve, outcome.precision))
    return f"With a quarter of the lines {quarter}, with half {half}, with all {whole}"


def threshold_line(precision: float, threshold: float | None, coverage: float | None) -> str:
    wanted = f"{100 * precision:g}% precision"
    if threshold is None:
        return (
            f"These lines cannot show with 90% confidence that any threshold gives {wanted}. "
            "Ask for less, label more lines, or audit the labels."
        )
    answered = percent(coverage)
    return f"Threshold {threshold:g} gives {wanted} with 90% confidence, and answers {answered}."
