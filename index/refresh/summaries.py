"""Choosing each topic's clips: for the curator, and again without restricted speech for others."""

import numpy as np

from zrstream.graph.occurrence import Occurrences
from zrstream.graph.template import Speech
from zrstream.groups import taken
from zrstream.index.query.audience import GUARD_FRAMES, Audience
from zrstream.index.refresh.inventory import Inventory
from zrstream.index.refresh.stretches import Stretches
from zrstream.index.store.records import Outline, SummaryClip
from zrstream.index.store.speech import rows_in
from zrstream.index.store.transaction import Transaction
from zrstream.span import length_of, passage_of, run_of, spans_touch, start_of
from zrstream.topics.bag import Bags
from zrstream.topics.plsa import Topics
from zrstream.topics.summary import PAUSE_FRAMES, summarise, whole_words

AVOIDED = 2  # examples of each hidden word, which no clip may sound like
CLEARANCE = GUARD_FRAMES + PAUSE_FRAMES + 1  # a clip is widened, and must then still be clear of closed speech


class Summariser:
    def __init__(self, txn: Transaction, inventory: Inventory) -> None:
        self._inventory = inventory
        recordings = [txn.recordings[each] for each in dict.fromkeys(i.recording for i in inventory.infos.values())]
        self._closed = [
            [
                run_of(*rows)
                for recording in recordings
                for start, end in Audience(txn, public).closed(recording)
                for rows in rows_in(txn, recording, (start - CLEARANCE, end + CLEARANCE))
            ]
            for public in (False, True)
        ]

    def outlines(
        self, counted: Occurrences, stretches: Stretches, bags: Bags, topics: Topics, speech: Speech
    ) -> tuple[list[Outline], list[Outline]]:
        """For the curator and for others, with only their clips filled in."""
        recordings = np.unique([place.sound for place in stretches.places], return_inverse=True)[1]
        hidden = [span for spans in self._inventory.hidden for span in spans[:AVOIDED].tolist()]
        avoided = [speech.around(span) for span in hidden]

        def without(closed: list[tuple[int, int]]) -> list[Outline]:
            allowed = taken(counted, ~spans_touch(counted["span"], closed)) if closed else counted
            chosen = summarise(allowed, bags, stretches.starts, recordings, topics.mixtures, speech.around, avoided)
            return [
                Outline(topic, [_clip(span, term, speech) for span, term in clips[["span", "term"]].tolist()])
                for topic, clips in zip(topics.ids.tolist(), chosen, strict=True)
            ]

        own = without(self._closed[0])
        return own, own if self._closed[1] == self._closed[0] else without(self._closed[1])


def _clip(span: int, term: int, speech: Speech) -> SummaryClip:
    first = min(start_of(span), PAUSE_FRAMES + 1)
    start, end = whole_words(speech.around(span, PAUSE_FRAMES + 1)["time"], first, first + length_of(span))
    return SummaryClip(passage_of(span), term, start, end)
