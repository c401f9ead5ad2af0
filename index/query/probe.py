"""What to search for: a span of a stored recording, or of any other file."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zrstream.errors import AudioError, UsageError
from zrstream.extent import touches
from zrstream.frames import Frames, as_floats
from zrstream.index.ingest.file_states import recordings_of, signature_of
from zrstream.index.ingest.model import ModelSource
from zrstream.index.ingest.reading import digest_of, loaded
from zrstream.index.query.audience import Asking, Audience
from zrstream.index.query.candidates import NEIGHBOURS, likely_places
from zrstream.index.query.names import Names
from zrstream.index.query.search import MAX_QUERY_S, MIN_QUERY_FRAMES, Hit, Query, stored_query
from zrstream.index.store.disk import exists
from zrstream.index.store.patch_index import PatchIndex
from zrstream.index.store.records import Recording, printable
from zrstream.index.store.transaction import Transaction
from zrstream.matching.dtw import align
from zrstream.span import passage_of
from zrstream.timebase import FRAME_RATE, FRAME_SAMPLES, SAMPLE_RATE

CONTEXT_S = 4.0
PROBE_FRAMES, PROBE_PLACES = 50, 8
ORIGIN_FRAMES = 12 * 3600 * FRAME_RATE  # the most audio in which the source of a clip is looked for
SAME_SIGNAL = 1.0  # the least sum of the fingerprints' agreement and the frames' similarity


def probe(
    asking: Asking, index: PatchIndex, model: ModelSource, audio: str, span: tuple[float, float], channel: str
) -> Query:
    """Stored frames if the store has this audio; else the span is decoded and encoded."""
    path, (start_s, end_s), named = Path(audio), span, not exists(Path(audio))
    with asking() as audience:
        if not named:
            digest = _known_digest(audience.txn, path)
        elif (file := Names(audience).find(audio)).state == "forgotten":
            raise UsageError(f"{printable(audio)} is forgotten")
        else:
            path, digest = Path(audience.txn.header.folder, file.name), file.digest
    try:
        digest, stored = digest or digest_of(path), None
        with asking() as audience:
            recordings = recordings_of(audience.txn, digest)
            if channel and channel not in (channels := [recording.channel for recording in recordings]):
                raise UsageError(f"{printable(audio)} has no {channel}; it has {', '.join(channels) or 'one sound'}")
            options = [_stored(audience, each, span, named) for each in recordings if channel in ("", each.channel)]
            if found := [option for option in options if option]:
                stored, channel = max(found, key=lambda option: len(option[0].frames))
        if stored and (len(stored.frames) >= MIN_QUERY_FRAMES or not exists(path)):
            return stored
        heard = _heard(asking, index, model, path, start_s, end_s, channel)
        return replace(heard, own=stored.own, origin=None) if stored else heard
    except AudioError as error:
        raise AudioError(f"{printable(audio)}: {error}") from error


def _stored(
    audience: Audience, recording: Recording, span: tuple[float, float], named: bool
) -> tuple[Query, str] | None:
    """The frames of a span of a recording, or of what it is a copy of, and its channel."""
    start_s, end_s = span[0], min(span[1], recording.seconds)
    _check_length(end_s - start_s)
    if touches(round(start_s * FRAME_RATE), round(end_s * FRAME_RATE), audience.closed(recording)):
        if named:
            raise UsageError("that span is withdrawn or restricted")
        return None
    source = audience.txn.recordings[recording.original or recording.id]
    if not source.passages or (recording.original and recording.offset is None):
        return None
    shift_s = (recording.offset or 0) / FRAME_RATE
    return stored_query(audience.txn, source, start_s + shift_s, end_s + shift_s), recording.channel


def _known_digest(txn: Transaction, path: Path) -> str:
    """Spares hashing a large file of the folder."""
    with suppress(ValueError):
        file = txn.files.get(str(path.resolve().relative_to(txn.header.folder)))
        if file and not (file.queued or file.error) and file.signature == signature_of(path.stat()):
            return file.digest
    return ""


def _heard(
    asking: Asking, index: PatchIndex, model: ModelSource, path: Path, start_s: float, end_s: float, channel: str
) -> Query:
    from zrstream.audio.clip import read_spans

    model.check()
    before = min(start_s, CONTEXT_S)
    samples = read_spans(path, [(start_s - before, min(end_s, start_s + MAX_QUERY_S + 1) + CONTEXT_S)], None, channel)[
        0
    ]
    _check_length(length_s := min(end_s - start_s, len(samples) / SAMPLE_RATE - before))
    frames = loaded(model).query_frames(samples, before, before + length_s)
    if len(frames) < MIN_QUERY_FRAMES:
        return Query(frames)
    with asking() as audience:
        span = samples[round(before * SAMPLE_RATE) :][: round(length_s * SAMPLE_RATE)]
        return _origin(audience, index, span, frames) or Query(frames)


def _origin(audience: Audience, index: PatchIndex, samples: NDArray[np.float32], frames: Frames) -> Query | None:
    """The stored place that a clip was cut from. Its frames were heard in context, and make the better query."""
    from zrstream.audio.fingerprint import best_place, fingerprint

    # The probe is the loud part, clear of the clip's edges. A cut may have fallen within a frame.
    loud = np.flatnonzero(np.abs(samples) >= 0.1 * np.abs(samples).max()) // FRAME_SAMPLES
    onset, shifts = int(loud[0]) + 1, range(0, FRAME_SAMPLES, FRAME_SAMPLES // 2)
    probes = [fingerprint(samples[shift:])[:-1][onset : loud[-1]][:PROBE_FRAMES] for shift in shifts]
    suspects = _suspects(audience, index, frames)
    places = [(*best_place(probe, prints), sound) for sound, prints in suspects for probe in probes]
    best, most = None, SAME_SIGNAL
    for agreement, frame, sound in sorted(places, reverse=True)[:PROBE_PLACES]:
        recording, start_s = audience.txn.recordings[sound], max(0, frame - onset) / FRAME_RATE
        end_s = round(start_s + len(samples) / SAMPLE_RATE, 2)
        stored = stored_query(audience.txn, recording, start_s, end_s)
        if len(stored.frames) >= MIN_QUERY_FRAMES and audience.allows(
            recording, start_s * FRAME_RATE, end_s * FRAME_RATE
        ):
            shorter, longer = sorted((as_floats(frames), as_floats(stored.frames)), key=len)
            if (total := agreement + align(shorter @ longer.T)[0]) > most:
                best, most = (
                    replace(stored, origin=Hit(printable(recording.name), start_s, end_s, 1.0, recording.channel)),
                    total,
                )
    return best


def _suspects(audience: Audience, index: PatchIndex, frames: Frames) -> Iterator[tuple[str, NDArray[np.uint8]]]:
    """Ids and fingerprints, of the recordings that sound most like the clip first, up to `ORIGIN_FRAMES`."""
    if not (txn := audience.txn).header.generation:
        return
    index.sync(txn)
    likely = passage_of(likely_places(index, frames, NEIGHBOURS, 8)).tolist()
    left = ORIGIN_FRAMES
    for sound in dict.fromkeys([*(txn.passages[passage].recording for passage in likely), *txn.recordings.keys()]):
        if (recording := txn.recordings[sound]).passages and audience.knows(recording):
            yield sound, (prints := txn.fingerprints[sound])
            if (left := left - len(prints)) < 0:
                return


def _check_length(seconds: float) -> None:
    if seconds <= 0:
        raise UsageError("that span starts after the end of the audio")
    if seconds > MAX_QUERY_S:
        raise UsageError(f"a search takes at most {MAX_QUERY_S} s of audio: choose a span with --start and --end")
