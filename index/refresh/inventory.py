"""The speech of a store at one moment, and which of its terms count as evidence of a subject."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zrstream.arrays import Floats, Ints, Mask
from zrstream.graph.interval import terms_among
from zrstream.graph.occurrence import Occurrences
from zrstream.groups import taken
from zrstream.index.decisions import labels, placing
from zrstream.index.store.records import PassageInfo
from zrstream.index.store.transaction import Transaction
from zrstream.matching.replay import Replays, muted
from zrstream.span import Spans, core_runs, spans_touch


@dataclass(frozen=True)
class Inventory:
    infos: dict[int, PassageInfo]
    passages: Ints  # in order
    sizes: Ints  # their frames
    voices: Floats
    occurrences: Occurrences  # as published, in order of span
    replays: dict[int, Replays]
    hidden: list[Spans]  # for each hidden term, the places that it was hidden for
    hidden_spans: Spans  # those, and its published occurrences

    @classmethod
    def of(cls, txn: Transaction) -> Self:
        infos = dict(txn.passages.items())
        occurrences = txn.occurrences.joined(infos, scattered=True)
        hidden = [placing.spans_of(txn, label.places) for label in txn.labels.values() if label.hidden]
        heard = [np.array(spans, np.int64) for spans in hidden if spans]
        published = occurrences["span"][np.isin(occurrences["term"], labels.hidden_terms(txn)) if heard else slice(0)]
        return cls(
            infos,
            np.array(list(infos), np.int64),
            np.array([info.frames for info in infos.values()], np.int64),
            txn.voices.joined(infos, scattered=True).reshape(len(infos), -1) if infos else np.zeros((0, 0), np.float32),
            occurrences,
            dict(txn.replays.items()),
            heard,
            np.concatenate([published, *heard]),
        )

    def evidence(self) -> tuple[Occurrences, Occurrences]:
        """The occurrences that count, and those that are only replays. Hidden sounds are in neither."""
        heard = taken(self.occurrences, ~self._is_hidden()) if self.hidden else self.occurrences
        sizes = dict(zip(self.passages.tolist(), self.sizes.tolist(), strict=True))
        silent = muted(heard["span"].copy(), self.replays, sizes)
        return taken(heard, ~silent) if silent.any() else heard, heard[silent]

    def _is_hidden(self) -> Mask:
        """Every term that is mostly a hidden sound, and whatever else overlaps one."""
        spans, terms = self.occurrences["span"], self.occurrences["term"]
        touching = spans_touch(spans, core_runs(self.hidden_spans))
        mostly = 2 * np.bincount(terms, touching) > np.bincount(terms)
        for heard in self.hidden:
            there = terms_among(heard, self.occurrences)
            mostly |= 2 * np.bincount(there[there >= 0], minlength=len(mostly)) > len(heard)
        return touching | spans_touch(spans, core_runs(spans[mostly[terms]]))
