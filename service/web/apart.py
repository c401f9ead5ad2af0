"""Work in another process. Fitting topics and learning to spell hold Python's lock, and would hold up listeners."""

import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

import anyio
import anyio.to_process

from zrstream.errors import ZrstreamError
from zrstream.index import Archive

_under_way: set[anyio.CancelScope] = set()


def _on_store(store: Path, workers: int, work: Callable[[Archive], Any]) -> Any:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the server too, which then ends this
    with Archive(store, workers=workers) as archive:
        return work(archive)


async def call_apart(archive: Archive, method: str, *arguments: object) -> Any:
    """Call a method of the archive, as that process opens it."""
    work = partial(_on_store, archive.path, archive.workers, methodcaller(method, *arguments))
    _under_way.add(scope := anyio.CancelScope())
    try:
        with scope, suppress(anyio.BrokenWorkerProcess):
            return await anyio.to_process.run_sync(work, cancellable=True, limiter=anyio.CapacityLimiter(1))
    finally:
        _under_way.remove(scope)
    raise ZrstreamError("the work was stopped. If it is among the decisions, the next refresh finishes it")


def abandon() -> None:
    """End the other processes' work. Each of its steps is stored whole or not at all."""
    for scope in _under_way:
        scope.cancel()


def apart(archive: Archive, method: str, *arguments: object) -> Any:
    """The same, from a route's thread."""
    return anyio.from_thread.run(partial(call_apart, archive, method, *arguments))
