"""Decoding: any media file becomes mono 16 kHz blocks on the timeline that a player shows."""

import io
from collections.abc import Iterable, Iterator
from types import TracebackType
from typing import BinaryIO, Self

import av
import numpy as np

from zrstream.arrays import Samples
from zrstream.audio.downmix import Downmix
from zrstream.audio.riff import OpenEnded, declared_bytes
from zrstream.errors import AudioError
from zrstream.timebase import SAMPLE_RATE

BLOCK_SAMPLES = 64 * SAMPLE_RATE
MAX_HOURS = 48
GAP_S = 0.06  # timestamps that jump further than this mark lost audio
MIX_S = 1.0

# These formats describe other files or addresses, or make up a signal, where the rest hold audio.
_INDIRECT = {"concat", "hls", "dash", "imf", "sdp", "rtp", "rtsp", "sap", "lavfi", "image2", "vobsub", "sbg"}
_INDIRECT |= {"avisynth", "vapoursynth", "mlv", "webm_dash_manifest", "alsa", "oss", "pulse"}
_TAGS = (b"ID3\x02", b"ID3\x03", b"ID3\x04", b"APETAGEX", b"LYRICSBEGIN")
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
        declared = declared_bytes(head) or size
        source = OpenEnded(file) if declared < size else file
        try:
            self._container = av.open(source, mode="r", options=options, metadata_errors="ignore")
        except av.FFmpegError as error:
            raise AudioError(f"not audio or video that can be read ({error.strerror})") from error
        self._stream = self._container.streams.best("audio")
        self._cut_short = size + 1 < declared < 0x7FFF0000  # piped WAV declares about 2 or 4 GiB
        self._position = self._losses = 0
        self._decoded_s = self._junk_s = 0.0
        self._first_loss_s = float("inf")
        self._damaged = False  # since the last good frame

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
        if self._losses:
            notes.append(f"damaged: sound is lost in {self._losses} place(s), the first at {self._first_loss_s:.1f} s")
        if self._cut_short:
            notes.append(f"cut short: the audio ends at {self.seconds:.1f} s, before its header says")
        return "; ".join(notes)

    def blocks(self) -> Iterator[Samples]:
        """The whole sound track, in blocks of `BLOCK_SAMPLES` and a shorter last one."""
        _check_length(self.declared_s)
        yield from rechunk(self._timeline(), BLOCK_SAMPLES)
        if self._damaged and not self._position:
            raise AudioError("no part of the sound track can be decoded")
        # Other formats only estimate their length. An MP3 states it if it also states its encoder's delay.
        name, stream = self._container.format.name, self._stream
        stated = (
            name in ("flac", "aiff", "nistsphere") or "m4a" in name or (name == "mp3" and self._container.start_time)
        )
        if stated and stream is not None and stream.duration and stream.time_base:
            self._cut_short |= stream.duration * stream.time_base > self.seconds + 1

    def excerpt(self, start_s: float, end_s: float) -> Samples | None:
        """A span, by seeking, or None if the file cannot seek there. Only as true as the file's timestamps."""
        origin = self._container.start_time or 0
        try:
            self._container.seek(origin + int(max(0, start_s - 1) * av.time_base))
        except av.FFmpegError:
            return None
        mix, first_s = None, 0.0
        for frame in self._frames():
            if mix is None:
                if frame.time is None or (first_s := frame.time - origin / av.time_base) > start_s:
                    return None
                mix = Downmix(frame)
            if not mix.accepts(frame) or first_s + mix.add(frame) >= end_s:
                break
        span = slice(round((start_s - first_s) * SAMPLE_RATE), round((end_s - first_s) * SAMPLE_RATE))
        return None if mix is None else mix.take(last=True)[span]

    def _timeline(self) -> Iterator[Samples]:
        """Mono pieces end to end, with silence where the timestamps say that audio is missing."""
        origin_s = (self._container.start_time or 0) / av.time_base
        resets = av.format.Flags.ts_discont in av.format.Flags(self._container.format.flags)
        expected_s = 0.0
        mix: Downmix | None = None
        for frame in self._frames():
            gap_s = 0.0 if (time := frame.time) is None else time + self._junk_s - origin_s - expected_s
            if gap_s < -1 or (gap_s > 10 and resets):
                origin_s += gap_s  # the clock was reset, as where two streams were joined; players carry on
                gap_s = 0.0
            if self._damaged or (gap_s > GAP_S and mix is not None):
                self._losses, self._first_loss_s = self._losses + 1, min(self._first_loss_s, expected_s)
                self._damaged = False
            if mix is None or gap_s > GAP_S or not mix.accepts(frame):
                if mix is not None:
                    yield self._counted(mix.take(last=True))
                if gap_s > GAP_S:
                    _check_length(expected_s := expected_s + gap_s)
                    while (missing := round(expected_s * SAMPLE_RATE) - self._position) > 0:
                        yield self._counted(np.zeros(min(missing, BLOCK_SAMPLES), np.float32))
                mix = Downmix(frame)
            queued_s, length_s = mix.add(frame), frame.samples / frame.sample_rate
            expected_s += length_s
            self._decoded_s += length_s
            if queued_s >= MIX_S:
                _check_length(expected_s)
                yield self._counted(mix.take())
        if mix is not None:
            yield self._counted(mix.take(last=True))

    def _counted(self, piece: Samples) -> Samples:
        self._position += len(piece)
        return piece

    def _frames(self) -> Iterator[av.AudioFrame]:
        """Every frame that decodes. A bad packet costs only itself."""
        if not isinstance(stream := self._stream, av.AudioStream):
            return
        if stream.codec_context is None:
            raise AudioError("the sound track's codec is not known")
        if not stream.codec_context.is_open:
            stream.codec_context.thread_count = 1
        failures = good_bytes = 0
        while failures < 100:
            try:
                for packet in self._container.demux(stream):
                    failures = 0
                    try:
                        frames = stream.decode(packet)
                    except av.FFmpegError:
                        self._lose(packet, good_bytes)
                        continue
                    good_bytes += packet.size
                    yield from frames
                return
            except av.FFmpegError:
                failures += 1
                self._damaged = True

    def _lose(self, packet: "av.Packet[av.AudioStream]", good_bytes: int) -> None:
        """MP3 and ADTS have no timestamps, so the time lost with a run of junk is judged by its size."""
        if any(tag in bytes(packet) for tag in _TAGS):  # where two files were joined
            return
        self._damaged = True
        if self._container.format.name in ("mp3", "aac") and good_bytes:
            counted_s = float((packet.duration or 0) * (packet.time_base or 0))
            self._junk_s += max(0.0, packet.size / good_bytes * self._decoded_s - counted_s)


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
