"""The speech of a store at one moment, its stretches, and which of its terms count as evidence of a subject."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from zrstream.arrays import Ints, Mask
from zrstream.extent import without
from zrstream.graph.interval import terms_among
from zrstream.graph.occurrence import OCCURRENCE, Occurrences
from zrstream.index.decisions import anchors, labels, placing
from zrstream.index.store.records import PassageInfo, Place
from zrstream.index.store.speech import rows_in, times_of
from zrstream.index.store.transaction import Transaction
from zrstream.matching.replay import Replays, muted
from zrstream.span import Spans, core_runs, pack, spans_touch


@dataclass(frozen=True)
class Stretches:
    """The runs of speech that each have one mixture of topics. They are the rows of the bags, in order."""

    starts: Spans  # an empty span at the first frame of each
    sizes: Ints  # their frames, less any that were withdrawn
    places: list[Place]

    @classmethod
    def of(cls, txn: Transaction, infos: dict[int, PassageInfo]) -> Self:
        """Passages, cut where a person has assigned a part of one."""
        cuts: dict[int, set[int]] = defaultdict(set)
        for correction in txn.corrections.values():
            for place in anchors.resolved(txn, correction.first) if correction.kind == "assign" else []:
                for passage, *edges in rows_in(txn, txn.recordings[place.sound], (place.start, place.end)):
                    cuts[passage].update(edges)
        blanks, starts, sizes, places = dict(txn.blanks.items()), [], [], []
        for passage, info in infos.items():
            times = times_of(txn, passage) if passage in cuts else None
            for first, stop in pairwise(sorted({0, info.frames, *cuts.get(passage, ())})):
                if size := sum(end - start for start, end in without([(first, stop)], blanks.get(passage, []))):
                    extent = (info.start, info.end) if times is None else (int(times[first]), int(times[stop - 1]) + 1)
                    starts.append(pack(passage, first, first))
                    sizes.append(size)
                    places.append(Place(info.recording, *extent))
        return cls(np.array(starts, np.int64), np.array(sizes, np.int64), places)


@dataclass(frozen=True)
class Inventory:
    passages: Ints  # in order
    sizes: Ints  # their frames
    stretches: Stretches
    occurrences: Occurrences  # as published, in order of span
    replays: dict[int, Replays]
    hidden: list[Spans]  # for each hidden term, the places that it was hidden for
    hidden_spans: Spans  # those, and its published occurrences

    @classmethod
    def of(cls, txn: Transaction) -> Self:
        infos = dict(txn.passages.items())
        parts = (txn.occurrences.peek(passage) for passage in infos)
        occurrences = np.frombuffer(b"".join(part.data for part in parts if part is not None), OCCURRENCE)
        hidden = [placing.spans_of(txn, label.places) for label in txn.labels.values() if label.hidden]
        heard = [np.array(spans, np.int64) for spans in hidden if spans]
        published = occurrences["span"][np.isin(occurrences["term"], labels.hidden_terms(txn)) if heard else slice(0)]
        return cls(
            np.array(list(infos), np.int64),
            np.array([info.frames for info in infos.values()], np.int64),
            Stretches.of(txn, infos),
            occurrences,
            dict(txn.replays.items()),
            heard,
            np.concatenate([published, *heard]),
        )

    def evidence(self) -> tuple[Occurrences, Occurrences]:
        """The occurrences that count, and those that are only replays. Hidden sounds are in neither."""
        heard = self.occurrences[~self._is_hidden()] if self.hidden else self.occurrences
        sizes = dict(zip(self.passages.tolist(), self.sizes.tolist(), strict=True))
        silent = muted(heard["span"].copy(), self.replays, sizes)
        return heard[~silent] if silent.any() else heard, heard[silent]

    def _is_hidden(self) -> Mask:
        """Every term that is mostly a hidden sound, and whatever else overlaps one."""
        spans, terms = self.occurrences["span"], self.occurrences["term"]
        touching = spans_touch(spans, core_runs(self.hidden_spans))
        mostly = 2 * np.bincount(terms, touching) > np.bincount(terms)
        for heard in self.hidden:
            there = terms_among(heard, self.occurrences)
            mostly |= 2 * np.bincount(there[there >= 0], minlength=len(mostly)) > len(heard)
        return touching | spans_touch(spans, core_runs(spans[mostly[terms]]))
