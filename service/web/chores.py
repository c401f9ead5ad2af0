"""Work beside the requests."""

import gc
import logging
from contextlib import suppress

import anyio

from zrstream.errors import ZrstreamError
from zrstream.index import Deck, Resident
from zrstream.service.web.apart import call_apart
from zrstream.service.web.shown import clips_of

log = logging.getLogger(__name__)

ROUND_S, RETRY_S = 15.0, 600.0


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
                await call_apart(archive, "spell")
        except Exception as error:  # whatever the other process raised; the page goes on with the old spelling
            log.warning("cannot learn from the new sentences: %r", error)
            await anyio.sleep(RETRY_S)
