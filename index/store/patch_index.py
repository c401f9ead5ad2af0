"""The FAISS index of patches, and the sketches. Their files are a cache: what those lack is replayed from the store."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zrstream.addresses import Addresses
from zrstream.arrays import Floats, Ints
from zrstream.index.store import patch_file
from zrstream.index.store.database import Store
from zrstream.index.store.patch_file import Blanks, Entries, UnsoundError
from zrstream.index.store.quantiser import basis_of, first_passage, quantiser_names
from zrstream.index.store.segment import FILE_PATCHES, Segment, indexed_centres
from zrstream.index.store.transaction import Transaction
from zrstream.matching.patch import STEP_FRAMES, patch_centres, patches
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import Spans
from zrstream.spread import ALONE, Spread, blocks

log = logging.getLogger(__name__)


PROBES = 12
QUERIES = 512  # patches that one thread works on at a time; fewer cost more each
REPLAYED_PASSAGES = 32  # at a time
UNKNOWN = (-1, -1)

Candidates = tuple[Ints, Spans]  # pairs: a centre frame of the query, and a neighbour of its patch


@dataclass(frozen=True)
class Asking:
    """Some patches, and for each segment the lists to look in."""

    centres: Ints
    vectors: Floats
    probed: list[Ints]

    def __getitem__(self, part: slice) -> Asking:
        return Asking(self.centres[part], self.vectors[part], [lists[part] for lists in self.probed])


class PatchIndex:
    """Patches by the span of their centre frame. `sync` makes it agree with a view, within which it is then used."""

    def __init__(self, folder: Path, progress: Callable[[], object] = lambda: None, spread: Spread = ALONE) -> None:
        self._folder, self._progress, self._spread = folder, progress, spread
        self._generation, self._guard = "", threading.RLock()
        self._segments: list[Segment] = []  # oldest first
        self._sketches: Addresses | None = None
        self._unsound: set[Path] = set()
        self._state = UNKNOWN  # the store's erasures and next passage, when it last agreed

    def restart(self, txn: Transaction) -> None:
        """Become empty, with the store's present quantisers."""
        self._txn, self._basis, self._sketches = txn, basis_of(txn), None
        self._segments = [Segment(name, txn.arrays[name]) for name in quantiser_names(txn)]
        self._generation, self._state = txn.header.generation, UNKNOWN

    def sync(self, txn: Transaction, replayed: Callable[[], object] = lambda: None) -> None:
        """`replayed` is called now and then while it takes passages from the store."""
        with self._guard:
            header, names, self._txn = txn.header, quantiser_names(txn), txn
            known = [segment.name for segment in self._segments]
            if header.generation != self._generation or names[: len(known)] != known:
                self.restart(txn)
            self._segments += [Segment(name, txn.arrays[name]) for name in names[len(self._segments) :]]
            if self._state != (header.erasures, header.next_passage):
                self._state = UNKNOWN
                self._attach(txn, blanks := patch_file.blanks_of(txn))
                lacking = sorted(set(blanks).difference(*(segment.blanks for segment in self._segments)))
                for first in range(0, len(lacking), REPLAYED_PASSAGES):
                    self._replay(
                        [(passage, txn.speech[passage]) for passage in lacking[first : first + REPLAYED_PASSAGES]]
                    )
                    replayed()
                self._state = (header.erasures, header.next_passage)

    def _attach(self, txn: Transaction, blanks: Blanks) -> None:
        """Let go of passages that have changed, and take from the files those that someone else has saved."""
        files = patch_file.usable(self._folder, txn, blanks, self._unsound)
        for segment in self._segments:
            own, held = [file for file in files if file.segment == segment.name], segment.blanks
            lacking = sum(len(file.blanks.keys() - held.keys()) for file in own)
            is_sound = self._unsound.isdisjoint(file.path for file in segment.files)
            if lacking > (REPLAYED_PASSAGES if held else 0) or not (is_sound and held.items() <= blanks.items()):
                segment.attach(own, blanks)
                self._sketches = None

    def _replay(self, passages: list[tuple[int, Posteriorgram]]) -> None:
        def coded(item: tuple[int, Posteriorgram]) -> list[Entries]:
            segment = self._segment_of(item[0])
            asked = (self._asking(item[1], part, [segment], 1) for part in blocks(indexed_centres(item[1]), QUERIES))
            return [segment.entries(item[0], each.centres, each.vectors, each.probed[0][:, 0]) for each in asked]

        for (passage, rows), entries in zip(passages, self._spread(coded, passages), strict=True):
            self._keep(passage, rows, entries)
        self._progress()

    def _segment_of(self, passage: int) -> Segment:
        return next(each for each in reversed(self._segments) if first_passage(each.name) <= passage)

    def _asking(self, rows: Posteriorgram, centres: Ints, segments: list[Segment], probes: int) -> Asking:
        vectors = patches(rows, centres, self._basis)
        return Asking(centres, vectors, [segment.lists.nearest(vectors, probes) for segment in segments])

    def _keep(self, passage: int, rows: Posteriorgram, entries: list[Entries]) -> None:
        (segment := self._segment_of(passage)).add(passage, rows, entries)
        if self._sketches is not None:
            self._sketches.update(segment.unsaved[passage].sketches)

    def add(self, passage: int, rows: Posteriorgram, probes: int = PROBES) -> list[Asking]:
        """Add the store's next passage, and return its patches. `sync` undoes it if need be."""
        segment = self._segment_of(passage)

        def coded(centres: Ints) -> tuple[Asking, Entries]:
            asking = self._asking(rows, centres, self._segments, probes)
            lists = asking.probed[self._segments.index(segment)][:, 0]
            return asking, segment.entries(passage, centres, asking.vectors, lists)

        asked, entries = zip(*self._spread(coded, blocks(indexed_centres(rows), QUERIES)), strict=True)
        self._state = (self._state[0], passage + 1)
        self._keep(passage, rows, list(entries))
        return list(asked)

    def ask(self, rows: Posteriorgram, step: int = STEP_FRAMES, probes: int = PROBES) -> list[Asking]:
        """The patches of speech that is not to be added."""
        parts = blocks(patch_centres(rows["time"], step), QUERIES)
        return self._spread(lambda centres: self._asking(rows, centres, self._segments, probes), parts)

    def search(self, asked: list[Asking], neighbours: int) -> Candidates:
        def fill() -> None:
            for number, segment in enumerate(self._segments):
                segment.fill(np.concatenate([asking.probed[number] for asking in asked]), self._spread)

        with self._guard:
            self._mending(fill)
            found = self._spread(lambda asking: self._neighbours(asking, neighbours), asked)
        centres, candidates = map(np.concatenate, zip(*found, strict=True))
        return centres, candidates

    def _neighbours(self, asking: Asking, count: int) -> Candidates:
        if not len(asking.centres):
            return asking.centres, asking.centres
        pairs = zip(self._segments, asking.probed, strict=True)
        answers = [segment.lists.search(asking.vectors, probed, count) for segment, probed in pairs]
        scores, ids = map(np.hstack, zip(*answers, strict=True))
        if len(answers) > 1:
            ids = np.take_along_axis(ids, np.argsort(np.where(ids < 0, np.inf, -scores), axis=1)[:, :count], axis=1)
        found = ids.ravel()
        return np.repeat(asking.centres, count)[found >= 0], found[found >= 0]

    def sketches(self) -> Addresses:
        """Of every passage, and of those that are added later."""
        if self._sketches is None:
            parts = self._mending(lambda: [segment.sketches() for segment in self._segments])
            self._sketches = Addresses({passage: sketch for part in parts for passage, sketch in part.items()})
        return self._sketches

    def _mending[T](self, work: Callable[[], T]) -> T:
        while True:
            try:
                return work()
            except UnsoundError as error:
                log.warning("%s is damaged; rebuilding it from the store", error)
                self._unsound.add(error.args[0])
                self._state = UNKNOWN
                self.sync(self._txn)

    @property
    def unsaved(self) -> int:
        return sum(len(each.entries.lists) for segment in self._segments for each in segment.unsaved.values())

    def save(self, store: Store, least: int = 0) -> None:
        """Bring the index up to date, and its files too if more than `least` patches are unsaved."""

        def update(txn: Transaction) -> None:
            self.sync(txn, lambda: self._write(FILE_PATCHES))  # so a stop loses little of a long rebuild
            self._write(least)

        with patch_file.changing(self._folder), store.read() as txn:
            if txn.header.generation:
                self._mending(lambda: update(txn))

    def _write(self, least: int) -> None:
        files = [file for segment in self._segments for file in segment.files]
        if self.unsaved <= least and not any(file.has_unwanted for file in files):
            return
        try:
            patch_file.keep_only(self._folder, files)
            self._unsound.clear()
            for segment in self._segments:
                segment.save(self._folder, self._generation)
        except OSError as error:  # without the files, the next start is only slower
            log.warning("cannot write the search index in %s: %s", self._folder, error)
