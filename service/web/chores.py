"""Work beside the requests. What would hold up listeners is done in another process."""

import gc
import logging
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
from zrstream.index import Archive, Deck, Resident
from zrstream.service.web.shown import clips_of

log = logging.getLogger(__name__)

ROUND_S, RETRY_S = 15.0, 600.0

_under_way: set[anyio.CancelScope] = set()


def _on_store(store: Path, work: Callable[[Archive], Any]) -> Any:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the server too, which then ends this
    with Archive(store) as archive:
        return work(archive)


async def _apart(store: Path, method: str, *arguments: object) -> Any:
    work, unshared = methodcaller(method, *arguments), anyio.CapacityLimiter(1)
    _under_way.add(scope := anyio.CancelScope())
    try:
        with scope, suppress(anyio.BrokenWorkerProcess):
            return await anyio.to_process.run_sync(_on_store, store, work, cancellable=True, limiter=unshared)
    finally:
        _under_way.remove(scope)
    raise ZrstreamError("the work was stopped. If it is among the decisions, the next refresh finishes it")


def abandon() -> None:
    """End the other processes' work. Each of its steps is stored whole or not at all."""
    for scope in _under_way:
        scope.cancel()


def apart(archive: Archive, method: str, *arguments: object) -> Any:
    """Call a method of the archive in another process, from a route. Fitting topics holds Python's lock."""
    return anyio.from_thread.run(partial(_apart, archive.path, method, *arguments))


def warm_up(archive: Resident) -> None:
    """Load what a search needs, so that the first visitor does not wait for it."""
    with suppress(ZrstreamError, OSError), archive.in_use():
        for clip in clips_of(archive.public.topics())[:1]:
            archive.public.listen([clip])
            archive.public.sentence_at(clip)
            archive.public.search_text("", 1, [clip])
    gc.freeze()  # a collection that walked all of numba's objects would pause every request


async def keep_house(archive: Resident, deck: Deck) -> None:
    """Close files that nobody plays, and learn from typed sentences where no daemon does."""

    def must_learn() -> bool:
        deck.close_idle()
        with archive.in_use():
            return archive.spelling_is_due() and not archive.status()["running"]

    while True:
        await anyio.sleep(ROUND_S)
        try:
            if await anyio.to_thread.run_sync(must_learn):
                await _apart(archive.path, "spell")
        except Exception as error:  # whatever the other process raised; the page goes on with the old spelling
            log.warning("cannot learn from the new sentences: %r", error)
            await anyio.sleep(RETRY_S)
