"""The frames that a refresh reads, each in a short transaction. A passage withdrawn meanwhile reads as silence."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from zrstream.encoder.passage import MAX_PASSAGE_FRAMES
from zrstream.frames import ROW
from zrstream.graph.shape import ALONE_FRAMES, Fetch
from zrstream.graph.template import Speech
from zrstream.index.refresh.inventory import Inventory
from zrstream.index.store.database import Store
from zrstream.index.store.read_ahead import speech_around
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import Spans
from zrstream.spread import ALONE, Spread

SILENCE = np.frombuffer(bytes(ROW.itemsize * MAX_PASSAGE_FRAMES * 2), ROW)


def speech_of(store: Store, inventory: Inventory, spread: Spread = ALONE) -> Speech:
    def fetch(passage: int) -> Posteriorgram:
        with store.read() as txn:
            rows = txn.speech.get(passage)
        return SILENCE if rows is None else rows

    @contextmanager
    def lend(spans: Spans) -> Iterator[Fetch]:
        with store.read() as txn:
            found = speech_around(txn, spans, ALONE_FRAMES)
            yield lambda passage: found.get(passage, SILENCE)

    return Speech(inventory.passages, inventory.sizes, inventory.voices, fetch, lend, spread)
