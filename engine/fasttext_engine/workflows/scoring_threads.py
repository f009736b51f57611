"""Sharing a process's cores among the files that it is working on."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
END: Any = object()


class Cores:
    """With as many files as cores, each file has one. The last or only file gets them all."""

    def __init__(self, count: int) -> None:
        self.count, self._files, self._lock = count, 0, threading.Lock()

    @property
    def share(self) -> int:
        return -(-self.count // max(self._files, 1))

    @contextmanager
    def one_more_file(self) -> Iterator[None]:
        with self._lock:
            self._files += 1
        try:
            yield
        finally:
            with self._lock:
                self._files -= 1

    def map(
        self, work: Callable[[Item], Result], items: Iterator[Item]
    ) -> Generator[Result, None, None]:
        """Yield each item's result in order, holding about one item for each core of the share.

        One thread draws the items, others work on them, and the caller is free to write.
        """

        def work_on(item: Any) -> Any:
            return END if item is END else work(item)

        pending: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(1, "reading") as reader, ThreadPoolExecutor(self.count) as workers:
            while True:
                while self.share > 1 and len(pending) < self.share + 2:
                    drawn = reader.submit(next, items, END)
                    pending.append(workers.submit(lambda item: work_on(item.result()), drawn))
                result = pending.popleft().result() if pending else work_on(next(items, END))
                if result is END:
                    return
                yield result
