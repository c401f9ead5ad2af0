"""Matching passages against the archive, and relearning units and the quantiser as the archive grows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats, Ints
from zrstream.audio.fingerprint import agreements
from zrstream.encoder.passage import Passage, voice_gap
from zrstream.frames import blanked
from zrstream.graph.interval import collapse
from zrstream.graph.link import halves, strength
from zrstream.index.ingest import file_states
from zrstream.index.ingest.frontend import frontend, units_of
from zrstream.index.store import link_graph
from zrstream.index.store.patch_index import PROBES, PatchIndex
from zrstream.index.store.quantiser import (
    FLAT_FRAMES,
    Quantiser,
    add_quantiser,
    basis_of,
    replace_quantisers,
    train_quantiser,
)
from zrstream.index.store.read_ahead import SpeechInPlace
from zrstream.index.store.transaction import Transaction
from zrstream.matching.match import DEPTH, READ_FRAMES, Matches, thin, verify
from zrstream.matching.patch import PATCH_FRAMES, learn_basis
from zrstream.matching.posteriorgram import Posteriorgram, posteriorgram
from zrstream.matching.replay import find_replays, is_replayed
from zrstream.span import Spans, length_of, pack, passage_of
from zrstream.spread import ALONE, Spread
from zrstream.timebase import FRAME_RATE

LEARNING_PASSAGES = 60
GROWTH = 3  # a quantiser serves until the speech has grown by this factor
# Up to so much speech, all is indexed again with the next one. Past that, a new segment takes what comes.
REINDEXED_FRAMES, SEGMENT_GROWTH = 12 * 3600 * FRAME_RATE, 8
SAMPLED_FRAMES = 20 * 3600 * FRAME_RATE  # the most that is read to train one
PROBE_FRAMES = 30 * FRAME_RATE
PROBE_STEP, PROBE_NEIGHBOURS = 6, 4  # a copy is so like its source that a sparse search finds it
COPY_SIMILARITY, COPY_SHARE, MAX_SOURCES = 0.75, 0.25, 4  # loose, since fingerprints have the last word
ASIDE = 1 << 38  # the passage id of speech that is not in the store

Voices = Callable[[int], Floats]


@dataclass(frozen=True)
class Effort:
    stride: int  # every so many patches ask
    neighbours: int  # for so many, of which about three are the patch itself and those beside it
    depth: int  # so many matches are kept over a frame
    probes: int = PROBES


# By the hours of speech from which each holds. As an archive grows, a patch's neighbours come closer, so fewer patches
# and links do as well. But in a very large one, a rare word has so many rivals that it takes every patch to find it.
EFFORTS = {0: Effort(1, 19, DEPTH), 24: Effort(2, 26, 6), 100: Effort(1, 19, 6)}


class Matcher:
    """It reads the store and stages changes on the caller's thread. Those of `spread` search and verify."""

    def __init__(self, folder: Path, progress: Callable[[], object] = lambda: None, spread: Spread = ALONE) -> None:
        self.index = PatchIndex(folder, progress, spread)
        self._progress, self._spread = progress, spread

    def prepare(self, txn: Transaction, coming: list[Passage]) -> None:
        """Relearn or retrain if the `coming` speech makes it due. That depends on amounts of speech alone."""
        header, frames = txn.header, txn.header.speech_frames + sum(map(len, coming))
        stage = frontend(txn).stage(frames)
        if stage > header.units_stage:
            self._relearn(txn, coming, frames)
            waited, header.units_stage = not header.units_stage, stage
            for digest in txn.contents.keys() if waited else []:
                file_states.save_content(txn, txn.contents[digest])
        elif header.units_stage and frames >= max(FLAT_FRAMES, GROWTH * header.quantiser_frames):
            if header.speech_frames <= REINDEXED_FRAMES:
                replace_quantisers(txn, self._train(txn, coming, frames))
            else:
                add_quantiser(txn, self._train(txn, coming, frames * SEGMENT_GROWTH // GROWTH))

    def _train(self, txn: Transaction, coming: list[Passage], frames: int) -> Quantiser:
        """A quantiser for so many `frames`, which serves until there are `GROWTH` times as many."""
        txn.header.quantiser_frames, numbers = frames, txn.passages.keys()
        every = (txn.header.speech_frames + sum(map(len, coming))) // SAMPLED_FRAMES + 1
        numbers, coming = numbers[::every], coming[::every]
        given = sum(txn.passages[number].frames for number in numbers) + sum(map(len, coming))
        passages = chain(map(txn.speech.__getitem__, numbers), (posteriorgram(p.frames, p.times, None) for p in coming))
        return train_quantiser(passages, given, frames, basis_of(txn), self._progress, self._spread)

    def _relearn(self, txn: Transaction, coming: list[Passage], frames: int) -> None:
        stored = dict(txn.speech.items())
        sample = [(rows["frame"], rows["time"]) for rows in stored.values()]
        sample += [(passage.frames, passage.times) for passage in coming[:: len(coming) // LEARNING_PASSAGES + 1]]
        units = frontend(txn).units.learn(*map(np.concatenate, zip(*sample, strict=True)))
        relearned = self._spread(lambda part: posteriorgram(*part, units), sample[: len(stored)])
        stored = {n: blanked(rows, txn.blanks.get(n) or []) for n, rows in zip(stored, relearned, strict=True)}
        basis = learn_basis(chain(stored.values(), (posteriorgram(*part, None) for part in sample[len(stored) :])))
        txn.arrays["units"], txn.arrays["basis"] = units.packed(), basis.view("u1")
        replace_quantisers(txn, self._train(txn, coming, frames))
        for passage, rows in stored.items():
            txn.speech[passage] = rows
        if txn.header.units_stage < frontend(txn).sound_stage:
            txn.links.clear()
            txn.replays.clear()
            self.index.restart(txn)
            link = self.linker(txn)
            for passage, rows in stored.items():
                link(passage, rows)

    def linker(self, txn: Transaction) -> Callable[[int, Posteriorgram], None]:
        """Matches a stored passage against itself and all before it, and adds its links and replays.

        It remembers the passages that it meets, so none may be changed between its calls.
        """
        return partial(self._link, txn, SpeechInPlace(txn, self._spread), cache(txn.voices.__getitem__))

    def _link(self, txn: Transaction, speech: SpeechInPlace, voices: Voices, passage: int, rows: Posteriorgram) -> None:
        effort = EFFORTS[max(hours for hours in EFFORTS if hours * 3600 * FRAME_RATE <= txn.header.speech_frames)]
        matches = self._verified(speech, passage, rows, *earlier_candidates(self.index, passage, rows, effort))

        def agreement(source: int, times: NDArray[np.int32], offset: int) -> float:
            own, other = (txn.fingerprints.peek(txn.passages[number].recording) for number in (passage, source))
            assert own is not None and other is not None
            return float(agreements(own, other, times, offset).mean())

        if len(replays := find_replays(rows, matches, speech.get, agreement)):
            txn.replays[passage] = replays
        _add_links(txn, voices, passage, matches[~is_replayed(matches, replays)], effort.depth, self._spread)
        self._progress()

    def _verified(self, speech: SpeechInPlace, passage: int, rows: Posteriorgram, at: Ints, others: Spans) -> Matches:
        return verify(passage, rows, at, others, speech.around(others, READ_FRAMES).get, spread=self._spread)

    def sources(self, txn: Transaction, passage: Passage) -> list[int]:
        """The stored passages that the middle of an unstored one comes closest to replaying. Openings are shared."""
        self.index.sync(txn)
        part = slice(max(0, len(passage) // 2 - PROBE_FRAMES // 2), len(passage) // 2 + PROBE_FRAMES // 2)
        rows = posteriorgram(passage.frames[part], passage.times[part], units_of(txn))
        candidates = self.index.search(*self.index.patches(rows, step=PROBE_STEP), PROBE_NEIGHBOURS)
        matches = self._verified(SpeechInPlace(txn, self._spread), ASIDE, rows, *candidates)
        matches = matches[matches["similarity"] > COPY_SIMILARITY]
        others, which = np.unique(passage_of(matches["b"]), return_inverse=True)
        covered = np.bincount(which, length_of(matches["a"]))
        best = np.argsort(-covered, kind="stable")[:MAX_SOURCES]
        return [int(others[n]) for n in best if covered[n] >= COPY_SHARE * len(rows)]


def earlier_candidates(
    index: PatchIndex, passage: int, rows: Posteriorgram, effort: Effort = EFFORTS[0]
) -> tuple[Ints, Spans]:
    """Add a passage to the index, and return its patches' neighbours in the speech that came before each."""
    (centres, vectors), asking = index.add(passage, rows), slice(None, None, effort.stride)
    centres, candidates = index.search(centres[asking], vectors[asking], effort.neighbours, effort.probes)
    latest = (centres - PATCH_FRAMES).clip(0)
    earlier = candidates < pack(passage, latest, latest)
    return centres[earlier], candidates[earlier]


def _add_links(txn: Transaction, voices: Voices, passage: int, matches: Matches, depth: int, spread: Spread) -> None:
    if not len(matches):
        return
    others, which = np.unique(passage_of(matches["b"]), return_inverse=True)
    gaps = voice_gap(voices(passage), np.array(list(map(voices, others.tolist()))))[which]
    matches["score"] += frontend(txn).voice_allowance * gaps
    best = thin(matches, strength(matches["score"], gaps), depth)
    regions = np.column_stack([matches["a"][best], matches["b"][best]])
    stored = link_graph.near(txn, regions.ravel(), spread)
    known = stored["interval"][np.flatnonzero(np.diff(stored["interval"], prepend=-1))]
    intervals = collapse(regions.ravel(), known).reshape(-1, 2)
    links = halves(regions, intervals, matches["score"][best], gaps[best])
    link_graph.add(txn, stored, links[links["interval"] != links["other"]], spread)
