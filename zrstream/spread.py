"""Spreading the parts of one piece of work over threads. Kernels and FAISS let go of the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
USUAL_CORES = min(CORES, 8)  # that are used unless the user says otherwise
QUEUED = 8  # parts that keep helpers busy while their caller prepares more


class Spread:
    """Work is cut into the same parts for any number of threads, so the result does not depend on it."""

    def __init__(self, threads: int = 1) -> None:
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None

    def __call__[A, B](self, function: Callable[[A], B], parts: Iterable[A]) -> list[B]:
        """The results in order. No part is still running when this returns or raises: they may read the store's map."""
        if self._pool is None:
            return list(map(function, parts))
        futures = []
        try:
            for part in parts:
                futures.append(self._pool.submit(function, part))
            return [future.result() for future in futures]
        finally:
            wait([future for future in futures if not future.cancel()])

    def both[A, B](self, first: Callable[[], A], second: Callable[[], B]) -> tuple[A, B]:
        one, other = self(lambda work: work(), [first, second])
        return cast(A, one), cast(B, other)


ALONE = Spread()


class Helpers:
    """Threads for as many cores as are spare at the time. What they have no room for, the caller does itself."""

    def __init__(self, spare_cores: Callable[[], int] = lambda: 0) -> None:
        self._spare_cores, self._threads = spare_cores, 0
        self._pool: ThreadPoolExecutor | None = None
        self._started: list[Future[Any]] = []

    def start[A, B](self, function: Callable[[A], B], part: A) -> Future[B]:
        if (threads := self._spare_cores()) != self._threads:
            wait(self._started)
            self.close()
            self._threads, self._pool = threads, ThreadPoolExecutor(threads) if threads else None
        self._started = [future for future in self._started if not future.done()]
        if self._pool is not None and len(self._started) < threads + QUEUED:
            self._started.append(self._pool.submit(function, part))
            return self._started[-1]
        done: Future[B] = Future()
        done.set_result(function(part))
        return done

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)


def blocks(rows: NDArray[Any], size: int) -> list[NDArray[Any]]:
    """At least one, of about equal length and at most `size`."""
    return np.array_split(rows, max(1, -(-len(rows) // size)))
