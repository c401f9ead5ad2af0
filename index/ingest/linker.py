"""Linking a passage to the speech that came before it: candidates, their verification, and the links that are kept."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from zrstream.arrays import Floats, Ints, Times
from zrstream.audio.fingerprint import agreements
from zrstream.encoder.passage import voice_gap
from zrstream.graph.interval import collapse
from zrstream.graph.link import SAME_VOICE_DISCOUNT, halves, strength
from zrstream.groups import distinct
from zrstream.index.ingest.frontend import frontend, units_of
from zrstream.index.store import link_graph
from zrstream.index.store.backend import at_random
from zrstream.index.store.patch_index import PROBES, Candidates, PatchIndex
from zrstream.index.store.read_ahead import SpeechInPlace
from zrstream.index.store.transaction import Transaction
from zrstream.matching.match import DEPTH, READ_FRAMES, Matches, thin, verify
from zrstream.matching.patch import PATCH_FRAMES
from zrstream.matching.posteriorgram import Posteriorgram, Units
from zrstream.matching.replay import find_replays, is_replayed
from zrstream.matching.sketch import shortlist
from zrstream.span import Spans, pack, passage_of
from zrstream.spread import Spread
from zrstream.timebase import FRAME_RATE


@dataclass(frozen=True)
class Effort:
    stride: int  # every so many patches ask
    neighbours: int  # for so many, of which about three are the patch itself and those beside it
    probes: int  # lists of each segment
    depth: int  # so many matches are kept over a frame
    shortlist: int = 0  # so many candidates over a frame are verified, by their sketches; or all


# By the hours of speech from which each holds. As an archive grows, a patch's neighbours come closer, so fewer patches
# and links do as well. But in a very large one, a rare word has so many rivals that it takes every patch to find it,
# and the frames of most candidates are on the disk.
EFFORTS = {
    0: Effort(1, 19, PROBES, DEPTH),
    1: Effort(2, 22, 10, DEPTH),
    24: Effort(2, 26, PROBES, 6),
    100: Effort(1, 96, 6, DEPTH, shortlist=20),
}


class Voices:
    """Those of stored passages, each read once."""

    def __init__(self) -> None:
        self._table, self._known = np.zeros((0, 0), np.float32), np.zeros(0, bool)

    def forget(self, first: int) -> None:
        """The ids from `first` on may have been those of abandoned work."""
        self._known[first:] = False

    def gaps(self, txn: Transaction, passage: int, others: Ints) -> Floats:
        """From a passage to earlier ones."""
        own = txn.voices[passage]
        if passage >= len(self._known):
            self._known = np.zeros(2 * passage + 1, bool)
            self._table = np.zeros((len(self._known), len(own)), np.float32)
        new = others[~self._known[others]]
        self._table[new], self._known[new] = txn.voices.joined(new.tolist()).reshape(-1, len(own)), True
        (gaps := np.zeros(passage + 1, np.float32))[others] = voice_gap(own, self._table[others])
        return gaps


class Linker:
    """It reads the store and stages changes on the caller's thread. Those of `spread` search and verify."""

    def __init__(
        self, txn: Transaction, index: PatchIndex, voices: Voices, progress: Callable[[], object], spread: Spread
    ) -> None:
        self._txn, self._index, self._voices, self._progress, self._spread = txn, index, voices, progress, spread
        self._speech = SpeechInPlace(txn, spread)

    def __call__(self, passage: int, rows: Posteriorgram) -> None:
        txn = self._txn
        effort = EFFORTS[max(hours for hours in EFFORTS if hours * 3600 * FRAME_RATE <= txn.header.speech_frames)]
        with at_random(txn.backend):
            centres, candidates = earlier_candidates(self._index, passage, rows, effort)
            gaps = self._voices.gaps(txn, passage, distinct(passage_of(candidates)))
            if effort.shortlist:
                centres, candidates = self._shortlisted(rows, centres, candidates, gaps, effort.shortlist)
            speech = self._speech.around(candidates, READ_FRAMES)
            matches = verify(passage, rows, centres, candidates, speech, self._spread)
            if len(replays := find_replays(rows, matches, speech.arrays.get, partial(self._agreement, passage))):
                txn.replays[passage], matches = replays, matches[~is_replayed(matches, replays)]
            if len(matches):
                self._add_links(matches, gaps[passage_of(matches["b"])], effort.depth)
        self._progress()

    @cached_property
    def _units(self) -> Units:
        return units_of(self._txn)

    def _shortlisted(
        self, rows: Posteriorgram, centres: Ints, candidates: Spans, gaps: Floats, depth: int
    ) -> Candidates:
        units, sketches, handicaps = self._units, self._index.sketches(), SAME_VOICE_DISCOUNT * (1 - gaps)
        kept = shortlist(rows, units, centres, candidates, sketches, handicaps, depth, self._spread)
        return centres[kept], candidates[kept]

    def _agreement(self, passage: int, source: int, times: Times, offset: int) -> float:
        own, other = (self._txn.fingerprints.peek(self._txn.passages[each].recording) for each in (passage, source))
        assert own is not None and other is not None
        return float(agreements(own, other, times, offset).mean())

    def _add_links(self, matches: Matches, gaps: Floats, depth: int) -> None:
        matches["score"] += frontend(self._txn).voice_allowance * gaps
        best = thin(matches, strength(matches["score"], gaps), depth)
        regions = np.column_stack([matches["a"][best], matches["b"][best]])
        stored = link_graph.near(self._txn, regions.ravel(), self._spread)
        known = stored["interval"][np.flatnonzero(np.diff(stored["interval"], prepend=-1))]
        intervals = collapse(regions.ravel(), known).reshape(-1, 2)
        links = halves(regions, intervals, matches["score"][best], gaps[best])
        link_graph.add(self._txn, stored, links[links["interval"] != links["other"]], self._spread)


def earlier_candidates(index: PatchIndex, passage: int, rows: Posteriorgram, effort: Effort = EFFORTS[0]) -> Candidates:
    """Add a passage to the index, and return its patches' neighbours in the speech that came before each."""
    asked = [asking[:: effort.stride] for asking in index.add(passage, rows, effort.probes)]
    centres, candidates = index.search(asked, effort.neighbours)
    latest = (centres - PATCH_FRAMES).clip(0)
    earlier = candidates < pack(passage, latest, latest)
    return centres[earlier], candidates[earlier]
