"""The best output for each of many sources."""

from collections import deque
from collections.abc import Sequence

from fasttext_engine.compute.threads import MAX_THREADS, in_parallel, usable_cores
from fasttext_engine.errors import InputError
from fasttext_engine.search.beam import NOTHING, Hypothesis, Search
from fasttext_engine.search.scorer import Scorer
from fasttext_engine.search.settings import Settings

SMALLEST_SHARE = 8  # sources; fewer are not worth a thread


def generate(
    scorer: Scorer,
    sources: Sequence[str],
    settings: Settings | None = None,
    threads: int | None = None,
) -> list[Hypothesis]:
    """Return each source's winner: `NOTHING` if it is blank or the constraints allow no output."""
    if isinstance(sources, str):
        raise InputError("Expected a list of sources, not one string.")
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        raise InputError(f"The number of threads must be from 1 to {MAX_THREADS}, not {threads}.")
    chosen = settings or scorer.defaults
    threads = (threads or usable_cores()) if scorer.thread_safe else 1
    # Sources of like length pad little and finish together. The longest go first, so that the
    # threads end on small batches.
    order = [index for index, source in enumerate(sources) if source.strip()]
    order.sort(key=lambda index: -len(sources[index]))
    share = max(SMALLEST_SHARE, -(-len(order) // threads))
    size = max(1, min(scorer.batch_rows // chosen.width, share))
    batches = deque(order[start : start + size] for start in range(0, len(order), size))
    winners = [NOTHING] * len(sources)

    def work(thread: int) -> None:
        try:
            while batch := _take(batches):
                search = Search(scorer, [sources[i] for i in batch], chosen, best_only=True).run()
                for index, winner in zip(batch, search.winners(), strict=True):
                    winners[index] = winner
        finally:
            batches.clear()  # after an error or Ctrl-C, the other threads stop too

    in_parallel(work, min(threads, len(batches)))
    return winners


def first_mistake(
    scorer: Scorer, pairs: Sequence[tuple[str, str]], settings: Settings
) -> tuple[str, str] | None:
    """Return the first source and target for which something else wins."""
    winners = generate(scorer, [source for source, _ in pairs], settings)
    for (source, target), winner in zip(pairs, winners, strict=True):
        if winner.text.strip() != scorer.join(scorer.split(target, source)).strip():
            return source, target
    return None


def _take(batches: deque[list[int]]) -> list[int]:
    try:
        return batches.popleft()
    except IndexError:
        return []
