"""The passages of a store at one moment, and which of their terms count as evidence of a subject."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zrstream.arrays import Ints
from zrstream.graph.occurrence import OCCURRENCE, Occurrences
from zrstream.index.decisions import labels
from zrstream.index.store.database import Transaction
from zrstream.index.store.records import PassageInfo
from zrstream.matching.replay import Replays, muted


@dataclass(frozen=True)
class Inventory:
    infos: dict[int, PassageInfo]
    passages: Ints  # in order
    sizes: Ints  # their frames
    occurrences: Occurrences  # as published, in order of span
    replays: dict[int, Replays]
    hidden: list[int]  # terms

    @classmethod
    def of(cls, txn: Transaction) -> Self:
        infos = dict(txn.passages.items())
        parts = (txn.occurrences.peek(passage) for passage in infos)
        return cls(
            infos,
            np.array(list(infos), np.int64),
            np.array([info.frames for info in infos.values()], np.int64),
            np.frombuffer(b"".join(part.data for part in parts if part is not None), OCCURRENCE),
            dict(txn.replays.items()),
            [number for _, number, label in labels.every(txn) if label.hidden],
        )

    def evidence(self) -> tuple[Occurrences, Occurrences]:
        """The occurrences that count, and those that are only replays. Hidden terms are in neither."""
        heard = self.occurrences[~np.isin(self.occurrences["term"], self.hidden)] if self.hidden else self.occurrences
        silent = muted(heard["span"].copy(), self.replays, dict(zip(self.infos, self.sizes.tolist(), strict=True)))
        return heard[~silent] if silent.any() else heard, heard[silent]
