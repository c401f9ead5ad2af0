"""Routes that give sound. A recording is offered as a WAV file of which only the bytes asked for are ever decoded."""

import re
import struct

import numpy as np
from starlette.exceptions import HTTPException
from starlette.responses import Response

from zrstream.arrays import Samples
from zrstream.audio.clip import polish, with_context
from zrstream.errors import UsageError
from zrstream.service.web.routes import Place, Route, Visit
from zrstream.timebase import FRAME_SAMPLES, SAMPLE_RATE

SAMPLE_BYTES, HEADER_BYTES = 2, 44
FIRST_BYTES, PIECE_BYTES = 1 << 18, 1 << 19  # 8 s, without which Chromium does not start, and 16 s; it asks for more
MAX_SPAN_S = 120  # of what is decoded whole
MAX_PLAY_S = 36 * 3600  # a WAV file holds 4 GiB
_RANGE = re.compile(r"bytes=(\d{0,12})-(\d{0,12})")


def _header(samples: int) -> bytes:
    size, form = samples * SAMPLE_BYTES, (1, 1, SAMPLE_RATE, SAMPLE_RATE * SAMPLE_BYTES, SAMPLE_BYTES, 8 * SAMPLE_BYTES)
    return struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", size + HEADER_BYTES - 8, b"WAVEfmt ", 16, *form, b"data", size)


def _pcm(samples: Samples) -> bytes:
    return np.rint(samples.clip(-1, 1) * 32767).astype("<i2").tobytes()


def _span(visit: Visit, place: Place, start: float, end: float) -> range:
    """The samples that the recording has between two times."""
    end = min(end, visit.reader.browser.seconds(place.file, place.channel))
    if not (span := range(round(start * SAMPLE_RATE), round(end * SAMPLE_RATE))):
        raise UsageError("that is after the end of the recording")
    return span


def _samples(visit: Visit, place: Place, span: range) -> Samples:
    if len(span) > MAX_SPAN_S * SAMPLE_RATE:
        raise UsageError(f"ask for at most {MAX_SPAN_S} s at a time")
    return visit.reader.browser.samples(visit.deck, place.file, place.channel, span)


def _wanted(visit: Visit, size: int) -> range | None:
    """The bytes that a Range header asks for."""
    if not (match := _RANGE.fullmatch(visit.headers.get("range", ""))) or not any(match.groups()):
        return None
    first, last = match.groups()
    wanted = range(size)[int(first) : int(last) + 1 if last else None] if first else range(size)[-int(last) or size :]
    if not wanted:
        raise HTTPException(416, "there are no such bytes", {"Content-Range": f"bytes */{size}"})
    return wanted


def _response(data: bytes, part: range | None, size: int) -> Response:
    headers = {"Accept-Ranges": "bytes"} | ({"Content-Range": f"bytes {part[0]}-{part[-1]}/{size}"} if part else {})
    return Response(data, 206 if part else 200, headers, "audio/wav")


def audio(visit: Visit, asked: Place) -> Response:
    span = _span(visit, asked, asked.start, asked.end)[: MAX_PLAY_S * SAMPLE_RATE]
    if part := _wanted(visit, size := HEADER_BYTES + len(span) * SAMPLE_BYTES):
        part = part[: PIECE_BYTES if part.start else FIRST_BYTES]
    sent = part or range(size)
    low, high = max(0, sent.start - HEADER_BYTES), max(0, sent.stop - HEADER_BYTES)
    data = _pcm(_samples(visit, asked, span[low // SAMPLE_BYTES : -(-high // SAMPLE_BYTES)]))
    return _response(_header(len(span))[sent.start : sent.stop] + data[low % SAMPLE_BYTES :][: high - low], part, size)


def clip(visit: Visit, asked: Place) -> Response:
    """A word or a sentence, with soft edges and even loudness."""
    samples = polish(_samples(visit, asked, _span(visit, asked, *with_context(asked.start, asked.end))))
    part = _wanted(visit, len(data := _header(len(samples)) + _pcm(samples)))
    return _response(data[part.start : part.stop] if part else data, part, len(data))


def waveform(visit: Visit, asked: Place) -> object:
    """The peak of each frame, from 0 to 1."""
    samples = _samples(visit, asked, _span(visit, asked, asked.start, asked.end))
    peaks = np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), FRAME_SAMPLES))
    return {"peaks": peaks.astype(np.float64).clip(max=1).round(4).tolist()}


ROUTES = (
    Route("GET", "/api/audio", "listener", audio, "playing"),
    Route("GET", "/api/clip", "listener", clip, "playing"),
    Route("GET", "/api/waveform", "listener", waveform, "playing"),
)
