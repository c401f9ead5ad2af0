"""Stretches: the runs of speech that each have one mixture of topics. They are the rows of the bags."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from zrstream.arrays import Floats, Ints
from zrstream.extent import without
from zrstream.graph.occurrence import Occurrences
from zrstream.groups import mean_by_group
from zrstream.index.decisions import anchors
from zrstream.index.refresh.inventory import Inventory
from zrstream.index.refresh.lexicon import read_links
from zrstream.index.store.database import Store
from zrstream.index.store.read_ahead import speech_around
from zrstream.index.store.records import Place
from zrstream.index.store.speech import rows_in
from zrstream.index.store.transaction import Transaction
from zrstream.span import Spans, pack, passage_of, start_of
from zrstream.timebase import FRAME_RATE
from zrstream.topics.subject import subject_starts

BATCH_FRAMES = 8 * 3600 * FRAME_RATE  # the most speech that is cut at once
CONTEXT_FRAMES = 2 * 3600 * FRAME_RATE  # less than this is cut beside the speech before it, which shows the subjects


@dataclass(frozen=True)
class Piece:
    """The part of a stretch that lies in one passage, as the store keeps mixtures by passage."""

    row: int
    passage: int
    first: int
    frames: int  # less any that were withdrawn
    place: Place


@dataclass(frozen=True)
class Stretches:
    starts: Spans  # an empty span at the first frame of each, in order
    sizes: Ints  # their frames, less any that were withdrawn
    places: list[Place]
    voices: Floats
    pieces: list[Piece]

    @classmethod
    def of(cls, txn: Transaction, inventory: Inventory, cuts: Spans | None = None) -> Self:
        """Recordings, cut where the subject changes and where a person has assigned a part of one.

        Without `cuts`, the published ones are used, and each later passage is a stretch.
        """
        if cuts is None:
            cuts, uncut = published_cuts(txn)
            cuts = np.append(cuts, pack(inventory.passages[inventory.passages >= uncut], 0, 0))
        pieces = _pieces(txn, inventory, _edges(txn, cuts))
        rows, frames = np.array([(piece.row, piece.frames) for piece in pieces], np.int64).reshape(-1, 2).T
        firsts = {piece.row: piece for piece in reversed(pieces)}
        lasts, sizes = {piece.row: piece for piece in pieces}, np.bincount(rows, frames).astype(np.int64)
        voices = inventory.voices[np.searchsorted(inventory.passages, [piece.passage for piece in pieces])]
        return cls(
            np.array([pack(firsts[row].passage, firsts[row].first, firsts[row].first) for row in lasts], np.int64),
            sizes,
            [Place(last.place.sound, firsts[row].place.start, last.place.end) for row, last in lasts.items()],
            mean_by_group(rows, voices, frames),
            pieces,
        )


def published_cuts(txn: Transaction) -> tuple[Spans, int]:
    """The starts of the subjects that the last refresh found, and the first passage that it did not cut."""
    if (raw := txn.arrays.get("cuts")) is None or txn.snapshot is None:
        return np.zeros(0, np.int64), 0
    return raw.view("<i8"), txn.snapshot.horizon


def subject_cuts(store: Store, inventory: Inventory, evidence: Occurrences, kept: Spans, uncut: int) -> Spans:
    """The `kept` cuts of the passages before `uncut`, and new ones for the rest."""
    passages, edges = inventory.passages, np.append(0, np.cumsum(inventory.sizes))
    recordings = np.unique([info.recording for info in inventory.infos.values()], return_inverse=True)[1]
    parts, start = [kept[passage_of(kept) < uncut]], int(np.searchsorted(passages, uncut))
    spans = np.ascontiguousarray(evidence["span"])
    while start < len(passages):
        stop = int(np.searchsorted(edges, edges[start] + BATCH_FRAMES, "right")) - 1
        batch = slice(min(start, int(np.searchsorted(edges, edges[stop] - CONTEXT_FRAMES))), stop)
        low, high = np.searchsorted(spans, pack(np.array([passages[batch.start], passages[stop - 1] + 1]), 0, 0))
        described = passages[batch], inventory.sizes[batch], recordings[batch], inventory.voices[batch]
        found = subject_starts(evidence[low:high], read_links(store, passages[batch], passages), *described)
        parts.append(found[passage_of(found) >= passages[start]])
        start = stop
    return np.concatenate(parts)


def _edges(txn: Transaction, cuts: Spans) -> dict[int, set[int]]:
    """By passage, the frames at which a stretch starts or ends."""
    edges: dict[int, set[int]] = defaultdict(set)
    for passage, first in zip(passage_of(cuts).tolist(), start_of(cuts).tolist(), strict=True):
        edges[passage].add(first)
    for correction in txn.corrections.values():
        for place in anchors.resolved(txn, correction.first) if correction.kind == "assign" else []:
            for passage, *ends in rows_in(txn, txn.recordings[place.sound], (place.start, place.end)):
                edges[passage].update(ends)
    return edges


def _pieces(txn: Transaction, inventory: Inventory, edges: dict[int, set[int]]) -> list[Piece]:
    pieces: list[Piece] = []
    blanks, row, ended = dict(txn.blanks.items()), -1, True
    cuts = np.array([(passage, first) for passage, own in edges.items() for first in own], np.int64).reshape(-1, 2).T
    speech = speech_around(txn, pack(cuts[0], cuts[1], cuts[1])[cuts[1] > 0], 1)
    for passage, info in inventory.infos.items():
        inner = sorted(edges[passage] - {0, info.frames})
        # A passage that was withdrawn since the inventory has no times; publishing leaves it out.
        times = speech[passage]["time"] if inner and passage in speech else None
        for first, stop in pairwise([0, *inner, info.frames]):
            ended = ended or first in edges[passage] or info.recording != pieces[-1].place.sound
            if size := sum(end - start for start, end in without([(first, stop)], blanks.get(passage, []))):
                begins = int(times[first]) if times is not None and first else info.start
                ends = int(times[stop - 1]) + 1 if times is not None and stop < info.frames else info.end
                row, ended = row + ended, False
                pieces.append(Piece(row, passage, first, size, Place(info.recording, begins, ends)))
        ended = ended or info.frames in edges[passage]
    return pieces
