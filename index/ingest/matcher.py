"""Keeping the units and the index fit for matching as the archive grows, and finding what a passage is a copy of."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np

from zrstream.encoder.passage import Passage
from zrstream.frames import blanked
from zrstream.index.ingest import file_states
from zrstream.index.ingest.frontend import frontend, units_of
from zrstream.index.ingest.linker import Linker, Voices
from zrstream.index.store.backend import at_random
from zrstream.index.store.patch_index import PatchIndex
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
from zrstream.matching.match import READ_FRAMES, verify
from zrstream.matching.patch import learn_basis
from zrstream.matching.posteriorgram import posteriorgram
from zrstream.span import length_of, passage_of
from zrstream.spread import ALONE, Spread
from zrstream.timebase import FRAME_RATE

LEARNING_PASSAGES = 60
GROWTH = 3  # a quantiser serves until the speech has grown by this factor
# Up to so much speech, all is indexed again with the next one. Past that, a new segment takes what comes.
REINDEXED_FRAMES, SEGMENT_GROWTH = 12 * 3600 * FRAME_RATE, 8
SAMPLED_FRAMES = 20 * 3600 * FRAME_RATE  # the most that is read to train one
PROBE_FRAMES = 30 * FRAME_RATE
PROBE_STEP, PROBE_LISTS, PROBE_NEIGHBOURS = 6, 4, 4  # a copy is so like its source that a sparse search finds it
COPY_SIMILARITY, COPY_SHARE, MAX_SOURCES = 0.75, 0.25, 4  # loose, since fingerprints have the last word
ASIDE = 1 << 38  # the passage id of speech that is not in the store


class Matcher:
    """It reads the store and stages changes on the caller's thread. Those of `spread` search and verify."""

    def __init__(self, folder: Path, progress: Callable[[], object] = lambda: None, spread: Spread = ALONE) -> None:
        self.index = PatchIndex(folder, progress, spread)
        self._progress, self._spread, self._voices = progress, spread, Voices()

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
        heard, times = map(np.concatenate, zip(*sample, strict=True))
        units = frontend(txn).units.learn(heard, times, self._spread)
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
            link = self.linker(txn, 0)
            for passage, rows in stored.items():
                link(passage, rows)

    def linker(self, txn: Transaction, first: int) -> Linker:
        """For the passages from `first` on, in order. None that it meets may be changed while it is in use."""
        self._voices.forget(first)
        return Linker(txn, self.index, self._voices, self._progress, self._spread)

    def sources(self, txn: Transaction, passage: Passage) -> list[int]:
        """The stored passages that the middle of an unstored one comes closest to replaying. Openings are shared."""
        self.index.sync(txn)
        part = slice(max(0, len(passage) // 2 - PROBE_FRAMES // 2), len(passage) // 2 + PROBE_FRAMES // 2)
        rows = posteriorgram(passage.frames[part], passage.times[part], units_of(txn))
        centres, candidates = self.index.search(self.index.ask(rows, PROBE_STEP, PROBE_LISTS), PROBE_NEIGHBOURS)
        with at_random(txn.backend):
            speech = SpeechInPlace(txn, self._spread).around(candidates, READ_FRAMES)
            matches = verify(ASIDE, rows, centres, candidates, speech, self._spread)
        matches = matches[matches["similarity"] > COPY_SIMILARITY]
        others, which = np.unique(passage_of(matches["b"]), return_inverse=True)
        covered = np.bincount(which, length_of(matches["a"]))
        best = np.argsort(-covered, kind="stable")[:MAX_SOURCES]
        return [int(others[n]) for n in best if covered[n] >= COPY_SHARE * len(rows)]
