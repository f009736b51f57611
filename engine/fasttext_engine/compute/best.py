"""Keeping the k best of a stream: a binary heap, worst on top. Ties go to the higher id."""

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import inlined


@inlined
def _sift_down(ids: Ints, scores: Floats, size: int, new_id: int, score: float) -> None:
    """Replace the top entry, and restore the heap's order."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and (scores[child + 1], ids[child + 1]) < (scores[child], ids[child]):
            child += 1
        if (score, new_id) <= (scores[child], ids[child]):
            break
        ids[at], scores[at] = ids[child], scores[child]
        at = child
    ids[at], scores[at] = new_id, score


@inlined
def offer(ids: Ints, scores: Floats, size: int, new_id: int, score: float) -> int:
    """Add an entry if it is among the best `len(ids)`, and return the new size."""
    if size == len(ids):
        if (scores[0], ids[0]) < (score, new_id):
            _sift_down(ids, scores, size, new_id, score)
        return size
    at = size
    while at > 0 and (score, new_id) < (scores[(at - 1) // 2], ids[(at - 1) // 2]):
        ids[at], scores[at] = ids[(at - 1) // 2], scores[(at - 1) // 2]
        at = (at - 1) // 2
    ids[at], scores[at] = new_id, score
    return size + 1


@inlined
def sort_best_first(ids: Ints, scores: Floats, size: int) -> None:
    for last in range(size - 1, 0, -1):
        moved_id, moved_score = ids[last], scores[last]
        ids[last], scores[last] = ids[0], scores[0]
        _sift_down(ids, scores, last, moved_id, moved_score)
