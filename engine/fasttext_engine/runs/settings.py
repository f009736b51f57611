"""Declaring and checking the settings of a run or a search. Imports nothing heavy."""

from dataclasses import Field, field, fields
from numbers import Integral, Real
from typing import Any

from fasttext_engine.errors import InputError


def setting(default: Any, about: str, allowed: tuple[Any, ...] = (), kind: Any = None) -> Any:
    """Return a dataclass field of type `kind`, by default the type of `default`.

    `allowed` is a string's choices, or a number's lowest value, highest value and optional step.
    """
    metadata = {"about": about, "allowed": allowed, "kind": kind or type(default)}
    return field(default=default, metadata=metadata)


def check_settings(settings: Any) -> None:
    """Check each `setting` of a frozen dataclass, and convert it to its plain Python type."""
    for each in fields(settings):
        if each.metadata:
            object.__setattr__(settings, each.name, checked(each, getattr(settings, each.name)))


def require_threshold(threshold: float) -> None:
    if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise InputError(f"The threshold must be from 0 to 1, not {threshold!r}.")


def checked(declared: Field[Any], value: Any) -> Any:
    """Return `value` as the setting's type. None is allowed only where it is the default."""
    if value is None and declared.default is None:
        return None
    kind, allowed = declared.metadata["kind"], declared.metadata["allowed"]
    if kind is bool:
        fits, wanted = value in (True, False), "true or false"
    elif kind is str:
        fits = isinstance(value, str) and (not allowed or value in allowed)
        wanted = f"one of {', '.join(allowed)}" if allowed else "text"
    else:
        low, high, *step = allowed
        fits = isinstance(value, Integral if kind is int else Real) and low <= value <= high
        wanted = "a whole number" if kind is int else "a number"
        if step:
            fits, wanted = fits and value % step[0] == 0, f"a multiple of {step[0]}"
        wanted += f" from {low:,} to {high:,}"
    if not fits:
        raise InputError(f"{declared.name} must be {wanted}, not {value!r}.")
    return kind(value)
