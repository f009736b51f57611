"""Rules that give an op's output shape from its input shapes, or None where they do not fit."""

import functools
from collections.abc import Callable
from itertools import zip_longest

from fasttext_engine.errors import InputError

Shape = tuple[int | None, ...]  # None is a length that a placeholder leaves open
Rule = Callable[..., Shape | None]


class ShapeError(InputError):
    """An op was given inputs that do not fit it."""


def same(shape: Shape) -> Shape:
    return shape


def scalar(shape: Shape) -> Shape:
    return ()


def agree(a: Shape, b: Shape) -> bool:
    return len(a) == len(b) and all(None in (m, n) or m == n for m, n in zip(a, b, strict=True))


def broadcast(a: Shape, b: Shape) -> Shape | None:
    shape = []
    for pair in zip_longest(reversed(a), reversed(b), fillvalue=1):
        fixed = set(pair) - {1, None}
        if len(fixed) > 1:
            return None
        unfixed = None if None in pair else 1
        shape.append(fixed.pop() if fixed else unfixed)
    return tuple(reversed(shape))


@functools.cache
def _parse(pattern: str) -> tuple[list[str], str]:
    inputs, output = pattern.replace(" ", "").split("->")
    return inputs.split(","), output


def signature(pattern: str, **known: int | None) -> Rule:
    """Return the rule for a pattern such as "mk, kn -> mn", where a letter is one length."""
    inputs, output = _parse(pattern)

    def rule(*shapes: Shape) -> Shape | None:
        lengths = {letter: length for letter, length in known.items() if length is not None}
        for letters, shape in zip(inputs, shapes, strict=True):
            if len(letters) != len(shape):
                return None
            for letter, length in zip(letters, shape, strict=True):
                if length is not None and lengths.setdefault(letter, length) != length:
                    return None
        return tuple(lengths.get(letter) for letter in output)

    return rule
