"""How far a share that was measured on some lines can be trusted."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Floats
from fasttext_engine.errors import InputError

INTERVAL_Z = 1.96  # 95%, two-sided
# 95%, one-sided, for each threshold. Taking the lowest of many that pass leaves about 90%.
THRESHOLD_Z = 1.645
# Folds' errors are correlated, and their models have fewer lines than the one that is saved.
CROSS_VALIDATION_VARIANCE = 1.5
CANDIDATE_THRESHOLDS = np.append(np.arange(1000) / 1000, [0.9995, 0.9999])


def _wilson(hits: Any, count: Any, z: float) -> Any:
    """Return the upper end of Wilson's interval, or the lower one for a negative `z`."""
    spread = z * np.sqrt(hits * (count - hits) / count + z * z / 4)
    return (hits + z * z / 2 + spread) / (count + z * z)


def interval(share: float, lines: int, cross_validated: bool = False) -> tuple[float, float]:
    """Return the 95% interval of a share of some lines."""
    if lines == 0 or math.isnan(share):
        return 0.0, 1.0
    count = lines / CROSS_VALIDATION_VARIANCE if cross_validated else lines
    low, high = (float(_wilson(share * count, count, z)) for z in (-INTERVAL_Z, INTERVAL_Z))
    return max(low, 0.0), min(high, 1.0)


def require_precision(precision: float) -> None:
    if not 0 < precision < 1:
        raise InputError(f"The precision must be between 0 and 1, such as 0.95, not {precision}.")


def lowest_threshold(probabilities: Floats, hits: NDArray[Any], precision: float) -> float | None:
    """Return the lowest threshold whose answers reach `precision` with 90% confidence, if any.

    `probabilities` are those of each line's best label, in rising order.
    """
    firsts = np.searchsorted(probabilities, CANDIDATE_THRESHOLDS)
    firsts = firsts[firsts < len(probabilities)]
    hits_from = np.cumsum(hits[::-1])[::-1]
    least = _wilson(hits_from[firsts], len(probabilities) - firsts, -THRESHOLD_Z)
    passing = np.flatnonzero(least >= precision)
    return float(CANDIDATE_THRESHOLDS[passing[0]]) if len(passing) else None
