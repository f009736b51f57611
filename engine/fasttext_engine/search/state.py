"""What a beam search holds between steps, and how it scores.

N = sources, K = width, C = candidates listed for a source at each step (K or more), R = rows,
V = tokens, S = source tokens. `nodes[step, source]` lists candidates, best first; step 0 holds the
empty output, so a step's number is also the length of its new candidates.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Bytes, Floats, Ints
from fasttext_engine.compute.jit import inlined

Nodes = NDArray[Any]
NODE = np.dtype(
    [
        ("parent", np.int32),  # its place in the step before
        ("fate", np.int32),
        ("row", np.int32),  # the row of logits that it came from
        ("token", np.int32),  # NO_TOKEN for a finished output that is carried over
        ("focus", np.int32),  # for an unknown token, the source token attended to most
        ("log_prob", np.float64),
        ("score", np.float64),
    ],
    align=True,
)
EMPTY, LIVE, FINISHED, HELD, PRUNED, EVICTED, LATE, STOPPED = range(8)


class Rule(NamedTuple):
    width: int
    length_penalty: float
    pooled: bool  # finished outputs leave the beam, as in transformers
    stop_when_full: bool  # transformers' early_stopping=True
    never_stop_early: bool  # transformers' early_stopping="never"
    best_only: bool  # skip the work that cannot change the winner
    prune_early: bool  # also drop candidates far behind the best, which seldom win
    normalised: bool
    unknown_token: int


class State(NamedTuple):
    nodes: Nodes  # (steps + 1, N, C)
    pool_scores: Floats  # (N, K) the best finished outputs, best first; -inf where there is none
    pool_nodes: Ints  # (N, K) step * C + place
    pruned_bounds: Floats  # (N,) the highest score that an early-pruned one could have reached
    source_lengths: Ints  # (N,)
    active: Ints  # (N,) each source's number of rows
    parents: Ints  # (N * K,) the next step's rows
    tokens: Ints  # (N * K,)
    normalisers: Floats  # (N * K,) what turns each row's logits into log-probabilities
    reasons: Bytes  # (N * K, V) why tokens were ruled out; (1, V) unless inspected
    logits: Floats  # (V padded to a BLOCK with -inf,) scratch
    history: Ints  # (context + steps,) scratch


@inlined
def penalised_length(length: int, pooled: bool, penalty: float) -> float:
    """Wu et al. 2016, equation 14; transformers divides by a plain power of the length."""
    return (float(length) if pooled else (5 + length) / 6) ** penalty


@inlined
def length_divisor(length: int, rule: Rule) -> float:
    return penalised_length(length, rule.pooled, rule.length_penalty)


@inlined
def score(log_prob: Any, divisor: float, coverage: Any) -> Any:
    """What outputs are ranked by. `coverage` is 0 for those that have not ended."""
    return log_prob / divisor + coverage
