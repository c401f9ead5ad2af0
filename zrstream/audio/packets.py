"""The frames of one sound track in one part of a file. A bad packet costs only itself."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer

from zrstream.audio.chunks import TAG, audio_end
from zrstream.audio.clock import JUMP_S, Clock
from zrstream.audio.container import NO_DECODER, Part
from zrstream.audio.losses import Losses
from zrstream.audio.view import read_at

MAX_FAILURES = 100  # in a row, before the rest of the file is given up
SLACK_S = 1.0  # an end that is this early, or junk of this length at the end, loses no word worth a warning
OGG_JUMP_S = 600.0  # within a link a leap is lost pages, unless it is so long that it must be a server's clock
AMR_RATES, AMR_FRAMES_A_SECOND = {"amrnb": 8000, "amrwb": 16_000}, 50
AMR_PAUSE_BYTES = 7  # comfort noise and "no data", which FFmpeg rejects; the least speech takes 13
BROADCAST_CODECS = ("ac3", "mp2", "aac", "aac_latm")  # a station may change between them, and PyAV does not follow

_UNTIMED = {"mp3", "aac", "ac3", "eac3"}  # no timestamps: the time lost with a run of junk is judged by its size
_UNBOUNDED = _UNTIMED | {"mpegts", "mpeg", "dts", "loas"}  # no length: packets run to the end of the file
_TRACK_STATES_LENGTH = {"flac", "nistsphere", "mov,mp4,m4a,3gp,3g2,mj2", "mxf", "wv", "tta", "ape", "tak"}
_FILE_STATES_LENGTH = {"matroska,webm", "flv"}  # that of its longest stream


class Packets:
    def __init__(self, part: Part, container: InputContainer, track: int, losses: Losses) -> None:
        self._part, self._container, self._losses = part, container, losses
        self._stream = container.streams.audio[track]
        self._codec = _codec(part, self._stream)
        resets = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
        self._clock = Clock(part.origin_s, OGG_JUMP_S if part.format == "ogg" else JUMP_S) if resets else None
        self._follows_all = resets or part.format in _FILE_STATES_LENGTH
        self._shift_s, self._junk_s = -part.origin_s, 0.0
        self._decoded_s = self._latest_s = 0.0
        self._good_bytes = self._bad_bytes = 0  # the bad ones since the last good packet
        self._read_to = 0  # the end of the last packet, of any stream, that is not known to be bad
        self._gave_up = False

    def seek(self, time_s: float) -> None:
        self._container.seek(int((self._part.origin_s + time_s) * av.time_base))
        self._clock = None

    def frames(self) -> Iterator[tuple[av.AudioFrame, float | None]]:
        """Each with its time in the part, if it has one."""
        if self._codec is None:
            self._losses.unread = f"the sound has an unknown codec; {NO_DECODER}"
            return
        if not self._codec.is_open:
            self._codec.thread_count = 1
        unit_s = float(self._stream.time_base or 0)
        for packet in self._own_packets():
            try:
                frames = self._codec.decode(packet)
            except av.FFmpegError as error:
                frames = self._instead(packet, error)
            if frames and packet.size:
                self._good_bytes, self._bad_bytes = self._good_bytes + packet.size, 0
                self._read_to = (packet.pos or self._read_to) + packet.size
            for frame in frames:
                self._decoded_s += frame.samples / frame.sample_rate
                yield frame, None if (pts := frame.pts) is None else pts * unit_s + self._shift_s + self._junk_s

    def finish(self, start_s: float, end_s: float) -> None:
        """Report what the end of the part hides, given where on the timeline its sound began and ended."""
        losses = self._losses
        for leap_s in self._clock.leaps.values() if self._clock else []:
            losses.lose(start_s + leap_s)
        if not self._decoded_s:
            if losses.pending:
                losses.unread = losses.unread or "no part of the sound can be decoded: it is damaged or encrypted"
        elif self._part.extent.cut_short or self._ends_early(end_s - start_s):
            losses.cut_at_s = end_s
        elif self._gave_up or self._bad_bytes > self._good_bytes / self._decoded_s * SLACK_S or self._junk_follows():
            losses.ended_at_s = end_s
        losses.pending = False

    def _own_packets(self) -> Iterator[av.Packet[Any]]:
        index, failures = self._stream.index, 0
        streams = list(self._container.streams) if self._follows_all else [self._stream]
        for other in set(self._container.streams) - set(streams):
            other.discard = av.stream.Discard.all
        units_s = {stream.index: float(stream.time_base or 0) for stream in streams}  # fractions are slow
        clock, timed = self._clock, {stream.index for stream in streams if stream.type in ("audio", "video")}
        while failures < MAX_FAILURES:
            try:
                for packet in self._container.demux(tuple(streams)):
                    failures, source, shift_s = 0, packet.stream_index, self._shift_s
                    if not packet.size:  # the end, at which the decoder gives up what it holds
                        assert packet.stream is not None
                        source = packet.stream.index
                    unit_s, length = units_s[source], packet.duration or 0
                    if clock and source in timed and (dts := packet.dts) is not None:
                        shift_s = clock.shift(source, dts * unit_s, length * unit_s)
                    if source == index:
                        self._shift_s = shift_s
                        yield packet
                    elif (pts := packet.pts) is not None:
                        self._read_to = (packet.pos or self._read_to) + packet.size
                        self._latest_s = max(self._latest_s, (pts + length) * unit_s + shift_s)
                return
            except IndexError:  # PyAV, at the end of the file, flushing a stream that it has not listed
                return
            except av.FFmpegError:
                failures += 1
                self._losses.pending = True
        self._gave_up = True

    def _instead(self, packet: av.Packet[Any], error: av.FFmpegError) -> list[av.AudioFrame]:
        """What stands for a packet that does not decode: silence for a pause, its frames in a new codec, or nothing."""
        if (rate := AMR_RATES.get(self._stream.codec_context.name)) and 0 < packet.size <= AMR_PAUSE_BYTES:
            pause = av.AudioFrame.from_ndarray(np.zeros((1, rate // AMR_FRAMES_A_SECOND), np.float32), "fltp", "mono")
            pause.sample_rate = rate
            return [pause]
        for name in BROADCAST_CODECS if self._part.format == "mpegts" else ():
            with suppress(av.FFmpegError):
                if frames := (codec := _decoder(name)).decode(packet):
                    self._codec = codec
                    return frames
        if TAG.search(bytes(packet)):  # where two files were joined
            return []
        self._losses.pending = True
        self._bad_bytes += packet.size
        if isinstance(error, av.error.PatchWelcomeError) and not self._good_bytes:
            self._losses.unread = f"the sound is in an unusual form; {NO_DECODER}"
        if self._part.format in _UNTIMED and self._good_bytes:
            counted_s = float((packet.duration or 0) * (packet.time_base or 0))
            self._junk_s += max(0.0, packet.size / self._good_bytes * self._decoded_s - counted_s)
        return []

    def _ends_early(self, length_s: float) -> bool:
        """Other formats only estimate their length. An MP3 states it if it also states its encoder's delay."""
        part, stream = self._part, self._stream
        if part.format in _FILE_STATES_LENGTH:
            estimated = part.format == "matroska,webm" and stream.duration is not None  # from the bit rate
            return not estimated and part.declared_s - part.origin_s > max(length_s, self._latest_s) + SLACK_S
        stated = part.format in _TRACK_STATES_LENGTH or (part.format == "mp3" and part.origin_s > 0)
        return stated and (stream.duration or 0) * (stream.time_base or 0) > length_s + SLACK_S

    def _junk_follows(self) -> bool:
        """FFmpeg passes over bytes that hold no packet without an error, also if they reach to the end."""
        if self._part.format not in _UNBOUNDED:
            return False
        read = self._read_to
        allowed = read + read / max(self._decoded_s, self._latest_s) * SLACK_S
        return allowed < self._part.extent.end and allowed < audio_end(self._part.file, read, self._part.extent.end)


def _codec(part: Part, stream: av.AudioStream) -> av.AudioCodecContext | None:
    """FFmpeg opens RIFX, the big-endian WAV, but takes its samples for little-endian, which makes noise of them."""
    codec = stream.codec_context
    if codec is None or not re.fullmatch(r"pcm_[sf]\d+le", codec.name) or read_at(part.file, 0, 4) != b"RIFX":
        return codec
    swapped = _decoder(codec.name.removesuffix("le") + "be")
    swapped.sample_rate, swapped.layout = codec.sample_rate, codec.layout
    return swapped


def _decoder(name: str) -> av.AudioCodecContext:
    return cast(av.AudioCodecContext, av.CodecContext.create(name, "r"))
