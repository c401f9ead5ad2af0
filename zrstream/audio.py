"""Decoding: any media file becomes mono 16 kHz blocks on the timeline that a player shows."""

import io
from collections.abc import Iterable, Iterator
from types import TracebackType
from typing import BinaryIO, Self

import av
import numpy as np
from numpy.typing import NDArray

from zrstream.errors import AudioError
from zrstream.timebase import SAMPLE_RATE

Samples = NDArray[np.float32]

BLOCK_SAMPLES = 64 * SAMPLE_RATE
MAX_HOURS = 100
MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 1_000, 768_000
GAP_S = 0.06  # timestamps that jump further than this mark lost audio
MIX_S = 1.0

# These formats describe other files or addresses, or make up a signal, where the rest hold audio.
_INDIRECT = {"concat", "hls", "dash", "imf", "sdp", "rtp", "rtsp", "sap", "lavfi", "image2", "vobsub", "sbg"}
_INDIRECT |= {"avisynth", "vapoursynth", "mlv", "webm_dash_manifest", "alsa", "oss", "pulse"}
_FORMATS = ",".join(sorted(av.formats_available - _INDIRECT))


class Decoder:
    """The main sound track of an open file. `seconds` and `damage` are final once `blocks` has ended."""

    def __init__(self, file: BinaryIO) -> None:
        options = {"protocol_whitelist": "none", "format_whitelist": _FORMATS}
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        head = file.read(1024)
        file.seek(0)
        if not size:
            raise AudioError("the file is empty")
        if head.startswith(b"NIST_1A") and b"shorten" in head:
            raise AudioError("SPHERE compressed with shorten: convert it with `sph2pipe -f wav` first")
        declared = int.from_bytes(head[4:8], "little") + 8 if head.startswith(b"RIFF") else size
        if declared < size:  # the recorder never finished its header, or the length wrapped at 4 GiB
            options["ignore_length"] = "1"
        try:
            self._container = av.open(file, mode="r", options=options, metadata_errors="ignore")
        except av.FFmpegError as error:
            raise AudioError(f"not audio or video that can be read ({error.strerror})") from error
        self._stream = self._container.streams.best("audio")
        self._cut_short = size + 1 < declared < 0x7FFF0000  # piped WAV declares about 2 or 4 GiB
        self._position = 0
        self._bad_packets = 0
        self._first_damage_s = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._container.close()

    @property
    def has_sound(self) -> bool:
        return self._stream is not None

    @property
    def seconds(self) -> float:
        return self._position / SAMPLE_RATE

    @property
    def declared_s(self) -> float:
        """The length according to the file's header or index; 0 if it gives none."""
        return (self._container.duration or 0) / av.time_base

    @property
    def damage(self) -> str:
        """What was lost, in words; empty for a sound file."""
        notes = []
        if self._bad_packets:
            notes.append(f"damaged: {self._bad_packets} part(s) unreadable, the first at {self._first_damage_s:.1f} s")
        if self._cut_short:
            notes.append(f"cut short: the audio ends at {self.seconds:.1f} s, before its header says")
        return "; ".join(notes)

    def blocks(self) -> Iterator[Samples]:
        """The whole sound track, in blocks of `BLOCK_SAMPLES` and a shorter last one."""
        _check_length(self.declared_s)
        yield from rechunk(self._timeline(), BLOCK_SAMPLES)
        if self._bad_packets and not self._position:
            raise AudioError("no part of the sound track can be decoded")
        if self._container.format.name in {"flac", "aiff", "nistsphere"} and self.declared_s > self.seconds + 1:
            self._cut_short = True

    def excerpt(self, start_s: float, end_s: float) -> Samples | None:
        """A span, by seeking, or None if the file cannot seek there. Only as true as the file's timestamps."""
        origin = self._container.start_time or 0
        try:
            self._container.seek(origin + int(max(0, start_s - 1) * av.time_base))
        except av.FFmpegError:
            return None
        run, first_s = None, 0.0
        for frame in self._frames():
            if run is None:
                if frame.time is None or (first_s := frame.time - origin / av.time_base) > start_s:
                    return None
                run = _Run(frame)
            if not run.accepts(frame) or first_s + run.add(frame) >= end_s:
                break
        span = slice(round((start_s - first_s) * SAMPLE_RATE), round((end_s - first_s) * SAMPLE_RATE))
        return None if run is None else run.take(last=True)[span]

    def _timeline(self) -> Iterator[Samples]:
        """Mono pieces end to end, with silence where the timestamps say that audio is missing."""
        origin_s = (self._container.start_time or 0) / av.time_base
        expected_s = 0.0
        run: _Run | None = None
        for frame in self._frames():
            gap_s = 0.0 if frame.time is None else frame.time - origin_s - expected_s
            if gap_s < -1 or (gap_s > 10 and self._container.format.flags & av.format.Flags.ts_discont.value):
                origin_s += gap_s  # the clock was reset, as where two streams were joined; players carry on
                gap_s = 0.0
            if run is None or gap_s > GAP_S or not run.accepts(frame):
                if run is not None:
                    yield self._counted(run.take(last=True))
                if gap_s > GAP_S:
                    expected_s += gap_s
                    _check_length(expected_s)
                    while (missing := round(expected_s * SAMPLE_RATE) - self._position) > 0:
                        yield self._counted(np.zeros(min(missing, BLOCK_SAMPLES), np.float32))
                run = _Run(frame)
            expected_s += frame.samples / frame.sample_rate
            if run.add(frame) >= MIX_S:
                _check_length(expected_s)
                yield self._counted(run.take())
        if run is not None:
            yield self._counted(run.take(last=True))

    def _counted(self, piece: Samples) -> Samples:
        self._position += len(piece)
        return piece

    def _frames(self) -> Iterator[av.AudioFrame]:
        """Every frame that decodes. A bad packet costs only itself."""
        if not isinstance(stream := self._stream, av.AudioStream):
            return
        if stream.codec_context is None:
            raise AudioError("the sound track's codec is not known")
        failures, end_s = 0, 0.0
        while failures < 100:
            try:
                for packet in self._container.demux(stream):
                    failures = 0
                    try:
                        frames = packet.decode()
                    except av.FFmpegError:
                        self._note_damage(end_s)
                        continue
                    for frame in frames:
                        if isinstance(frame, av.AudioFrame) and frame.samples:
                            end_s += frame.samples / frame.sample_rate
                            yield frame
                return
            except av.FFmpegError:
                failures += 1
                if failures == 1:
                    self._note_damage(end_s)

    def _note_damage(self, at_s: float) -> None:
        if not self._bad_packets:
            self._first_damage_s = at_s
        self._bad_packets += 1


class _Run:
    """Consecutive frames of one rate, layout and sample format, on their way to mono 16 kHz."""

    def __init__(self, frame: av.AudioFrame) -> None:
        if frame.layout.nb_channels > MAX_CHANNELS:
            raise AudioError(f"{frame.layout.nb_channels} channels; the limit is {MAX_CHANNELS}")
        if not MIN_RATE <= frame.sample_rate <= MAX_RATE:
            raise AudioError(f"sample rate {frame.sample_rate} Hz; the limits are {MIN_RATE} and {MAX_RATE} Hz")
        self._shape = self._shape_of(frame)
        self._pending = av.AudioFifo()
        self._resampler = av.AudioResampler("flt", frame.layout, SAMPLE_RATE)
        self._signs = np.ones(frame.layout.nb_channels, np.float32)

    @staticmethod
    def _shape_of(frame: av.AudioFrame) -> tuple[int, int, str]:
        return frame.sample_rate, frame.layout.nb_channels, frame.format.name

    def accepts(self, frame: av.AudioFrame) -> bool:
        return self._shape_of(frame) == self._shape

    def add(self, frame: av.AudioFrame) -> float:
        """Queue a frame; returns the seconds now queued."""
        frame.pts = None
        self._pending.write(frame)
        return self._pending.samples / self._shape[0]

    def take(self, last: bool = False) -> Samples:
        queued = self._pending.read()
        frames = self._resampler.resample(queued) if queued is not None else []
        if last:
            frames += self._resampler.resample(None)
        interleaved = np.concatenate([np.zeros(0, np.float32), *(frame.to_ndarray().ravel() for frame in frames)])
        channels = np.nan_to_num(interleaved, posinf=0, neginf=0).clip(-1e5, 1e5).reshape(-1, len(self._signs))
        self._signs = channel_signs(channels, self._signs)
        return channels @ self._signs / np.float32(len(self._signs))


def channel_signs(channels: Samples, previous: Samples) -> Samples:
    """The polarity at which each channel (samples × channels) adds to the loudest, and does not cancel it."""
    covariance = channels.T @ channels
    power = np.diag(covariance)
    loudest = int(power.argmax())
    related = np.abs(covariance[loudest]) > 0.3 * np.sqrt(power) * np.sqrt(power[loudest])
    return np.where(related, np.sign(covariance[loudest]) * previous[loudest], previous).astype(np.float32)


def rechunk(pieces: Iterable[Samples], size: int) -> Iterator[Samples]:
    """The same samples in blocks of `size`, and a shorter last one."""
    held: list[Samples] = []
    count = 0
    for piece in pieces:
        held.append(piece)
        count += len(piece)
        while count >= size:
            joined = np.concatenate(held)
            yield joined[:size]
            held, count = [joined[size:]], count - size
    if count:
        yield np.concatenate(held)


def _check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise AudioError(f"longer than the limit of {MAX_HOURS} hours: split it")
