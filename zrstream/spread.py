"""Spreading the parts of one piece of work over threads. Kernels and FAISS let go of the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

A = TypeVar("A")
B = TypeVar("B")


class Spread:
    """Work is cut into the same parts for any number of threads, so the result does not depend on it."""

    def __init__(self, threads: int = 1) -> None:
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None

    def __call__(self, function: Callable[[A], B], parts: Iterable[A]) -> list[B]:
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


ALONE = Spread()


def blocks(rows: NDArray[Any], size: int) -> list[NDArray[Any]]:
    """At least one, of about equal length and at most `size`."""
    return np.array_split(rows, len(rows) // size + 1)
