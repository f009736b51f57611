"""The best output for each of many sources."""

from collections.abc import Iterator, Sequence

from fasttext_engine.compute.threads import MAX_THREADS, in_parallel, usable_cores
from fasttext_engine.errors import InputError
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.search.beam import NOTHING, Hypothesis, Search
from fasttext_engine.search.scorer import Scorer
from fasttext_engine.search.settings import Settings

SMALLEST_SHARE = 8  # sources; fewer are not worth a thread
BATCH_CHARACTERS = 200_000  # bounds the memory of a batch of long sources
TRIAL = 32  # sources in a first batch, which shows whether early pruning would save time
MOST_IN_DOUBT = 0.15  # of a batch; with more, searching them again costs what pruning saves


def generate(
    scorer: Scorer,
    sources: Sequence[str],
    settings: Settings | None = None,
    threads: int | None = None,
    monitor: Monitor | None = None,
) -> list[Hypothesis]:
    """Return each source's winner: `NOTHING` if it is blank or the constraints allow no output."""
    if isinstance(sources, str):
        raise InputError("Expected a list of sources, not one string.")
    for number, source in enumerate(sources, 1):
        if not isinstance(source, str):
            raise InputError(f"Source {number} is {source!r:.40}, not a string.")
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        raise InputError(f"The number of threads must be from 1 to {MAX_THREADS}, not {threads}.")
    threads = min(threads or MAX_THREADS, usable_cores()) if scorer.thread_safe else 1
    job = _Job(scorer, sources, settings or scorer.defaults, threads, monitor)
    filled = [index for index, source in enumerate(sources) if source.strip()]
    in_doubt = job.search(filled, may_prune=True)
    job.search(in_doubt, may_prune=False)
    return job.winners


class _Job:
    """Sources that threads take in batches.

    With a confident model, most of the beam is far behind its best candidate. Once a batch has
    shown that, the next is pruned early, and any source left in doubt is searched again in full.
    """

    def __init__(
        self,
        scorer: Scorer,
        sources: Sequence[str],
        settings: Settings,
        threads: int,
        monitor: Monitor | None,
    ) -> None:
        self.monitor = monitor
        self.scorer, self.sources, self.settings, self.threads = scorer, sources, settings, threads
        self.winners = [NOTHING] * len(sources)

    def search(self, indices: list[int], may_prune: bool) -> list[int]:
        """Find the winners of these sources, and return those that are in doubt."""
        batches = list(self._batches(indices, self.threads if may_prune else 0))
        waiting = iter(batches)
        in_doubt: list[int] = []

        def work(thread: int) -> None:
            prune_early = False
            try:
                for batch in waiting:
                    doubts = self._search_batch(batch, prune_early)
                    in_doubt.extend(doubts if prune_early else ())
                    prune_early = may_prune and len(doubts) <= MOST_IN_DOUBT * len(batch)
            finally:
                batches.clear()  # after an error or Ctrl-C, the other threads stop too

        if batches:
            in_parallel(work, min(self.threads, len(batches)))
        return in_doubt

    def _batches(self, indices: list[int], trials: int) -> Iterator[list[int]]:
        # Sources of like length pad little and finish together. The longest go first, so that the
        # threads end on small batches.
        order = sorted(indices, key=lambda index: -len(self.sources[index]))
        share = max(SMALLEST_SHARE, -(-len(order) // self.threads))
        size = max(1, min(self.scorer.batch_rows // self.settings.width, share))
        first = 0
        while first < len(order):
            affordable = max(SMALLEST_SHARE, BATCH_CHARACTERS // len(self.sources[order[first]]))
            count = min(affordable, TRIAL if trials > 0 and size > 2 * TRIAL else size)
            yield order[first : first + count]
            first, trials = first + count, trials - 1

    def _search_batch(self, batch: list[int], prune_early: bool) -> list[int]:
        texts = [self.sources[index] for index in batch]
        search = Search(self.scorer, texts, self.settings, best_only=True, prune_early=prune_early)
        search.run(self.monitor)
        for index, winner in zip(batch, search.winners(), strict=True):
            self.winners[index] = winner
        return [index for index, doubt in zip(batch, search.in_doubt(), strict=True) if doubt]
