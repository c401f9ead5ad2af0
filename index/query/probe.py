"""What to search for: a span of a stored recording, or of any other file."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zrstream.errors import AudioError, UsageError
from zrstream.frames import Frames, as_floats
from zrstream.index.ingest import file_states
from zrstream.index.ingest.model import ModelSource
from zrstream.index.ingest.reading import digest_of, loaded
from zrstream.index.query.search import (
    MAX_QUERY_S,
    MIN_QUERY_FRAMES,
    NEIGHBOURS,
    Hit,
    Query,
    likely_places,
    stored_query,
)
from zrstream.index.store.database import Store, Transaction
from zrstream.index.store.patch_index import PatchIndex
from zrstream.index.store.records import Recording, printable
from zrstream.matching.dtw import align
from zrstream.span import passage_of
from zrstream.timebase import FRAME_RATE, FRAME_SAMPLES, SAMPLE_RATE

CONTEXT_S = 4.0
PROBE_FRAMES, PROBE_PLACES = 50, 8
ORIGIN_FRAMES = 12 * 3600 * FRAME_RATE  # the most audio in which the source of a clip is looked for
SAME_SIGNAL = 1.0  # the least sum of the fingerprints' agreement and the frames' similarity


def probe(store: Store, index: PatchIndex, model: ModelSource, audio: str, start_s: float, end_s: float) -> Query:
    """Stored frames if the store has this audio; else the span is decoded and encoded."""
    path = Path(audio)
    with store.read() as txn:
        if path.exists():
            digest = _known_digest(txn, path)
        elif (file := file_states.find_file(txn, audio)).state == "forgotten":
            raise UsageError(f"{printable(audio)} is forgotten")
        else:
            path, digest = Path(txn.header.folder, file.name), file.digest
    try:
        digest = digest or digest_of(path)
        with store.read() as txn:
            if recording := _source(txn, digest):
                _check_length((end_s := min(end_s, recording.seconds)) - start_s)
                stored = stored_query(txn, recording, start_s, end_s)
                if len(stored.frames) >= MIN_QUERY_FRAMES or not path.exists():
                    return stored
                return replace(_heard(store, index, model, path, start_s, end_s), own=stored.own, origin=None)
        return _heard(store, index, model, path, start_s, end_s)
    except AudioError as error:
        raise AudioError(f"{printable(audio)}: {error}") from error


def _known_digest(txn: Transaction, path: Path) -> str:
    """Spares hashing a large file of the folder."""
    with suppress(ValueError, KeyError):
        file = txn.files[str(path.resolve().relative_to(txn.header.folder))]
        if not file.queued and file.signature == file_states.signature_of(path.stat()):
            return file.digest
    return ""


def _source(txn: Transaction, digest: str) -> Recording | None:
    """The indexed recording that has this content, or that it is a whole copy of."""
    if (recording := txn.recordings.get(digest)) is None:
        return None
    source = file_states.original_of(txn, recording)
    return source if source.passages and file_states.same_length(source, recording) else None


def _heard(store: Store, index: PatchIndex, model: ModelSource, path: Path, start_s: float, end_s: float) -> Query:
    from zrstream.audio.clip import read_spans

    model.check(store)
    before = min(start_s, CONTEXT_S)
    samples = read_spans(path, [(start_s - before, min(end_s, start_s + MAX_QUERY_S + 1) + CONTEXT_S)])[0]
    _check_length(length_s := min(end_s - start_s, len(samples) / SAMPLE_RATE - before))
    frames = loaded(model).example(samples, before, before + length_s)
    if len(frames) < MIN_QUERY_FRAMES:
        return Query(frames)
    with store.read() as txn:
        span = samples[round(before * SAMPLE_RATE) :][: round(length_s * SAMPLE_RATE)]
        return _origin(txn, index, span, frames) or Query(frames)


def _origin(txn: Transaction, index: PatchIndex, samples: NDArray[np.float32], frames: Frames) -> Query | None:
    """The stored place that a clip was cut from. Its frames were heard in context, and make the better query."""
    from zrstream.audio.fingerprint import best_place, fingerprint

    # The probe is the loud part, clear of the clip's edges. A cut may have fallen within a frame.
    loud = np.flatnonzero(np.abs(samples) >= 0.1 * np.abs(samples).max()) // FRAME_SAMPLES
    onset, shifts = int(loud[0]) + 1, range(0, FRAME_SAMPLES, FRAME_SAMPLES // 2)
    probes = [fingerprint(samples[shift:])[:-1][onset : loud[-1]][:PROBE_FRAMES] for shift in shifts]
    suspects = _suspects(txn, index, frames)
    places = [(*best_place(probe, prints), digest) for digest, prints in suspects for probe in probes]
    best, most = None, SAME_SIGNAL
    for agreement, frame, digest in sorted(places, reverse=True)[:PROBE_PLACES]:
        recording, start_s = txn.recordings[digest], max(0, frame - onset) / FRAME_RATE
        end_s = round(start_s + len(samples) / SAMPLE_RATE, 2)
        stored = stored_query(txn, recording, start_s, end_s)
        if len(stored.frames) >= MIN_QUERY_FRAMES:
            shorter, longer = sorted((as_floats(frames), as_floats(stored.frames)), key=len)
            if (total := agreement + align(shorter @ longer.T)[0]) > most:
                best, most = replace(stored, origin=Hit(file_states.name_of(recording), start_s, end_s, 1.0)), total
    return best


def _suspects(txn: Transaction, index: PatchIndex, frames: Frames) -> Iterator[tuple[str, NDArray[np.uint8]]]:
    """Digests and fingerprints, of the recordings that sound most like the clip first, up to `ORIGIN_FRAMES`."""
    if not txn.header.generation:
        return
    index.sync(txn)
    likely = passage_of(likely_places(index, frames, NEIGHBOURS, 8)).tolist()
    left = ORIGIN_FRAMES
    for digest in dict.fromkeys([*(txn.passages[passage].digest for passage in likely), *txn.fingerprints.keys()]):
        yield digest, (prints := txn.fingerprints[digest])
        if (left := left - len(prints)) < 0:
            return


def _check_length(seconds: float) -> None:
    if seconds <= 0:
        raise UsageError("that span starts after the end of the audio")
    if seconds > MAX_QUERY_S:
        raise UsageError(f"a search takes at most {MAX_QUERY_S} s of audio: choose a span with --start and --end")
