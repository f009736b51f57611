"""One step of beam search, compiled. The shape letters are those of `state`."""

import math
from typing import Any

import numpy as np

from fasttext_engine.compute.arrays import LANES, Floats, Ints
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.simd import exp, largest, load, maximum, prefetch, splat, store, total
from fasttext_engine.search.constraints import NO_TOKEN, Constraints, rule_out
from fasttext_engine.search.state import (
    EMPTY,
    EVICTED,
    FINISHED,
    HELD,
    LATE,
    LIVE,
    PRUNED,
    STOPPED,
    Nodes,
    Rule,
    State,
    length_divisor,
    score,
)

BAD_LOGITS = -1
BLOCK = 4 * LANES
PRUNING_MARGIN = 0.6  # log-probability that the best candidate may yet lose; see `_prune_early`


@kernel
def advance(
    state: State,
    step: int,
    logits: Floats,  # (R, V or more)
    attention: Floats,  # (R, S), or no columns
    coverage: Floats,  # (R,) what an output that ends here adds to its score
    rule: Rule,
    constraints: Constraints,
) -> int:
    """List the candidates of `step` with their fates. Return the next step's R, or BAD_LOGITS."""
    divisor = length_divisor(step, rule)
    row = next_row = 0
    for source in range(len(state.active)):
        if state.active[source] == 0:
            continue
        before, listed = state.nodes[step - 1, source], state.nodes[step, source]
        limit = constraints.limits[source]
        for place in range(len(listed)):
            listed[place].score = -np.inf
        for place in range(len(before)):
            node = before[place]
            if node.fate == LIVE:
                normaliser = _read_row(state, logits, row, rule.normalised)
                if math.isnan(normaliser):
                    return BAD_LOGITS
                length = _list_tokens(state, step - 1, source, place, constraints)
                history = state.history[:length]
                reasons = state.reasons[min(row, len(state.reasons) - 1)]
                rule_out(state.logits, reasons, normaliser, history, step, source, constraints)
                ending = (constraints.ends, step == limit, coverage[row])
                base = node.log_prob - normaliser
                _extend(listed, state.logits, base, divisor, ending, place, row)
                row += 1
            elif not rule.pooled and (node.fate == FINISHED or node.fate == HELD):
                _offer(listed, place, 0, NO_TOKEN, node.log_prob, node.score)
        _set_fates(state, step, source, rule, constraints)
        _stop_beaten(state, step, source, rule, limit)
        if rule.best_only:
            _prune_early(state, step, source, rule, limit)
        next_row = _assign_rows(state, step, source, attention, rule.unknown_token, next_row)
    return next_row


@inlined
def _assign_rows(
    state: State, step: int, source: int, attention: Floats, unknown_token: int, first_row: int
) -> int:
    """Give the live candidates their rows of the next step, and return the next free one."""
    listed, row = state.nodes[step, source], first_row
    for place in range(len(listed)):
        node = listed[place]
        node.focus = NO_TOKEN
        if node.token == unknown_token != NO_TOKEN and node.fate != EMPTY:
            node.focus = _most_attended(attention, node.row, state.source_lengths[source])
        if node.fate == LIVE:
            state.parents[row], state.tokens[row] = node.row, node.token
            row += 1
    state.active[source] = row - first_row
    return row


@inlined
def _read_row(state: State, logits: Floats, row: int, normalised: bool) -> float:
    """Copy a row into the scratch and return the log of its softmax's denominator."""
    copy, size = state.logits, state.reasons.shape[1]
    whole = size - size % LANES
    for token in range(whole, size):
        copy[token] = logits[row, token]
    for token in range(0, whole, LANES):
        store(copy, token, load(logits, (row, token)))
    highest = splat(copy, -np.inf)
    for token in range(0, len(copy), BLOCK):
        highest = maximum(highest, _block_maximum(copy, token))
    peak = largest(highest)
    shift = peak if peak > -np.inf else np.float32(0)
    shifts, sums = splat(copy, shift), splat(copy, 0)
    for token in range(0, size, LANES):
        prefetch(logits, (row + 1, token))
        sums += exp(load(copy, token) - shifts)
    mass = np.float64(total(sums))  # NaN if any logit is NaN or +inf; 0 at a dead end
    normaliser = 0.0 if mass == 0 or (normalised and mass > 0) else float(shift) + math.log(mass)
    state.normalisers[row] = normaliser
    return normaliser


@inlined
def _block_maximum(logits: Floats, start: int) -> Any:
    first = maximum(load(logits, start), load(logits, start + LANES))
    return maximum(first, maximum(load(logits, start + 2 * LANES), load(logits, start + 3 * LANES)))


@inlined
def _list_tokens(state: State, step: int, source: int, place: int, constraints: Constraints) -> int:
    """Write a candidate's context and tokens into the scratch, if needed, and count them."""
    if constraints.no_repeat == 0 and len(constraints.phrases) == 0:
        return 0
    start = constraints.contexts.shape[1]
    for position in range(start):
        state.history[position] = constraints.contexts[source, position]
    for back in range(step, 0, -1):
        node = state.nodes[back, source, place]
        state.history[start + back - 1], place = node.token, node.parent
    return start + step


@inlined
def _is_end(token: int, ends: Ints) -> bool:
    found = False
    for end in ends:
        found |= token == end
    return found


@inlined
def _extend(
    listed: Nodes,
    logits: Floats,
    base: float,  # added to a logit, this gives the candidate's log-probability
    divisor: float,
    ending: tuple[Ints, bool, float],
    parent: int,
    row: int,
) -> None:
    """Offer each token that could make the list. Most blocks hold none."""
    ends, at_limit, coverage = ending
    last = len(listed) - 1
    needed = listed[last].score * divisor - base  # coverage can only lower a score
    for start in range(0, len(logits), BLOCK):
        if largest(_block_maximum(logits, start)) > needed:
            for token in range(start, start + BLOCK):
                if logits[token] > needed:
                    log_prob = base + logits[token]
                    penalty = coverage if at_limit or _is_end(token, ends) else 0.0
                    _offer(listed, parent, row, token, log_prob, score(log_prob, divisor, penalty))
                    needed = listed[last].score * divisor - base


@inlined
def _offer(listed: Nodes, parent: int, row: int, token: int, log_prob: float, value: float) -> None:
    """Insert a candidate in order, behind its equals, if it beats the last."""
    place = len(listed) - 1
    if value > listed[place].score:
        while place > 0 and value > listed[place - 1].score:
            listed[place] = listed[place - 1]
            place -= 1
        node = listed[place]
        node.parent, node.row, node.token = parent, row, token
        node.log_prob, node.score = log_prob, value


@inlined
def _set_fates(state: State, step: int, source: int, rule: Rule, constraints: Constraints) -> None:
    """Give each candidate its fate, and add those that finish to the pool."""
    listed = state.nodes[step, source]
    slots = rule.width
    for place in range(len(listed)):
        node = listed[place]
        ends = step == constraints.limits[source] or _is_end(node.token, constraints.ends)
        if node.score == -np.inf:
            node.fate = EMPTY
        elif node.token == NO_TOKEN:
            node.fate = HELD if slots > 0 else EVICTED
        elif not ends:
            node.fate = LIVE if slots > 0 else PRUNED
        elif place < rule.width:
            node.fate = FINISHED
            _add_to_pool(state, source, step * len(listed) + place, node.score)
        else:
            node.fate = LATE if slots > 0 and step < constraints.limits[source] else PRUNED
        if not (rule.pooled and ends):
            slots -= 1


@inlined
def _add_to_pool(state: State, source: int, node: int, value: float) -> None:
    scores, nodes = state.pool_scores[source], state.pool_nodes[source]
    for place in range(len(scores)):
        if value > scores[place]:
            scores[place], value = value, scores[place]
            nodes[place], node = node, nodes[place]


@inlined
def _stop_beaten(state: State, step: int, source: int, rule: Rule, limit: int) -> None:
    """Stop the live candidates that can no longer beat the finished outputs."""
    listed = state.nodes[step, source]
    to_beat = state.pool_scores[source, rule.width - 1 if rule.pooled else 0]
    if to_beat == -np.inf or not (rule.pooled or rule.best_only):
        return
    # At the length limit a score is as high as it can ever be. transformers mostly looks no
    # further than the current length, and lets its best live beam decide for them all.
    far = not rule.pooled or (rule.never_stop_early and rule.length_penalty > 0)
    divisor = length_divisor(limit if far else step, rule)
    for place in range(len(listed)):
        node = listed[place]
        if node.fate == LIVE:
            if rule.stop_when_full or score(node.log_prob, divisor, 0.0) <= to_beat:
                node.fate = STOPPED
            elif rule.pooled:
                return


@inlined
def _prune_early(state: State, step: int, source: int, rule: Rule, limit: int) -> None:
    """Record the best score that a candidate far behind could reach, and stop it if pruning.

    If the winner scores higher, pruning was exact: each one ranked below all its prefixes.
    """
    listed, threshold = state.nodes[step, source], -np.inf
    now, farthest = length_divisor(step, rule), length_divisor(limit, rule)
    for place in range(len(listed)):
        node = listed[place]
        if node.fate == LIVE:
            threshold = max(threshold, score(node.log_prob - PRUNING_MARGIN, now, 0.0))
            bound = score(node.log_prob, farthest, 0.0)
            if bound < threshold:
                state.pruned_bounds[source] = max(state.pruned_bounds[source], bound)
                node.fate = STOPPED if rule.prune_early else LIVE


@inlined
def _most_attended(attention: Floats, row: int, length: int) -> int:
    best = NO_TOKEN
    for position in range(min(length, attention.shape[1])):
        if best == NO_TOKEN or attention[row, position] > attention[row, best]:
            best = position
    return best
