"""Random numbers for kernels: SplitMix64, with its state passed in."""

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Ints, aligned_zeros
from fasttext_engine.compute.jit import inlined, kernel

State = NDArray[np.uint64]  # (1,)
STEP = np.uint64(0x9E3779B97F4A7C15)


def new_state(*seeds: int) -> State:
    """Return a stream of its own for each distinct tuple of non-negative seeds."""
    state = aligned_zeros(1, np.uint64)
    state[:] = np.random.SeedSequence(seeds).generate_state(1, np.uint64)
    return state


@inlined
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def next_bits(state: State) -> int:
    """Return a uniform integer in 0..2^32 - 1."""
    state[0] += STEP
    return np.int64(scramble(state[0]) >> np.uint64(32))  # type: ignore[return-value]


@inlined
def next_below(state: State, limit: int) -> int:
    """Return a uniform integer in 0..limit - 1, for a limit of at most 2^31."""
    return (next_bits(state) * limit) >> 32


@kernel
def shuffle(order: Ints, first: int, last: int, random: State) -> None:
    """Carry on a Fisher-Yates shuffle, so that order[first:last] is a fresh draw."""
    for at in range(first, last):
        other = at + next_below(random, len(order) - at)
        order[at], order[other] = order[other], order[at]
