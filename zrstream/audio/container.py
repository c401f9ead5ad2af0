"""Opening a file with FFmpeg, so that it reads that file alone and finds every sound track in it."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import av
from av.container import InputContainer

from zrstream.audio import header, ogg
from zrstream.audio.view import Extent, View, read_at
from zrstream.errors import AudioError

# These formats describe other files or addresses, or make up a signal, where the rest hold audio.
_INDIRECT = {"concat", "hls", "dash", "imf", "sdp", "rtp", "rtsp", "sap", "lavfi", "image2", "vobsub", "sbg"}
_INDIRECT |= {"avisynth", "vapoursynth", "mlv", "webm_dash_manifest", "alsa", "oss", "pulse"}
_OPTIONS = {"protocol_whitelist": "none", "format_whitelist": ",".join(sorted(av.formats_available - _INDIRECT))}
# In these a track may begin anywhere, and PyAV gives only the tracks that FFmpeg met while it opened the file.
_UNLISTED = {"mpegts", "mpeg", "flv"}
_TO_THE_END = {"probesize": str(1 << 60), "analyzeduration": str(1 << 60), "scan_all_pmts": "1", "fflags": "nobuffer"}
_UNPARSED = {"fflags": "nobuffer+noparse+nofillin"}  # quicker, and enough to count the tracks
BUFFER_BYTES, SCAN_BYTES = 1 << 15, 1 << 18  # small where FFmpeg may skip the pictures

NO_DECODER = "FFmpeg has no decoder for it: convert it to WAV or FLAC with the software of the recorder that made it"
_DICTATION = re.compile(rb"[\0-\x1f](dss|ds2|enc)|MS_VOICE")  # DSS, DSS Pro, the same encrypted, and Sony's


class Part:
    """A file, or one link of a chain. Each reader gets a container of its own, so tracks never wait for each other."""

    def __init__(self, file: BinaryIO, extent: Extent, progress: Callable[[], object]) -> None:
        self.file, self.extent, self._progress = file, extent, progress
        container, view = self._open({})
        self._spare: tuple[InputContainer, View] | None = container, view  # for the first reader
        self.origin_s = (container.start_time or 0) / av.time_base
        self.declared_s = (container.duration or 0) / av.time_base
        self.tracks = self._early_tracks = len(container.streams.audio)
        self.format = container.format.name
        codecs = [stream.codec_context for stream in container.streams.audio]
        self.is_mono = self.format not in _UNLISTED and [codec and codec.channels for codec in codecs] == [1]
        if self.format in _UNLISTED:
            with self._open(_TO_THE_END | _UNPARSED)[0] as whole:
                self.tracks = max(self.tracks, len(whole.streams.audio))

    @contextmanager
    def opened(self, track: int) -> Iterator[InputContainer]:
        """At the start of the file, with this track among its streams. A failed read raises on leaving."""
        late = track >= self._early_tracks
        if late or self._spare is None:
            container, view = self._open(_TO_THE_END if late else {})
        else:
            (container, view), self._spare = self._spare, None
        with container:
            try:
                if late:
                    container.seek(0, unsupported_byte_offset=True)
                yield container
            finally:
                view.check()

    def close(self) -> None:
        if self._spare is not None:
            self._spare[0].close()
            self._spare = None

    def _open(self, options: dict[str, str]) -> tuple[InputContainer, View]:
        view = View(self.file, self.extent, self._progress)
        try:
            size = SCAN_BYTES if options else BUFFER_BYTES
            return av.open(view, "r", options=_OPTIONS | options, buffer_size=size), view
        except av.error.PatchWelcomeError as error:
            raise AudioError(f"the sound is in an unusual form; {NO_DECODER}") from error
        except av.FFmpegError as error:
            fault = "cut short, before any audio" if self.extent.cut_short else "not audio or video"
            raise AudioError(f"{fault} that can be read ({error.strerror})") from error
        finally:
            view.check()


def parts(file: BinaryIO, progress: Callable[[], object]) -> list[Part | None]:
    """What a player would play, in order; None for a link that cannot be opened."""
    size, head = file.seek(0, io.SEEK_END), read_at(file, 0, 1024)
    if not size:
        raise AudioError("the file is empty")
    if head.startswith(b"NIST_1A") and b"shorten" in head:
        raise AudioError("SPHERE compressed with shorten: convert it with `sph2pipe -f wav` first")
    extents = ogg.links(file, size) if head.startswith(ogg.MAGIC) else [header.repaired(file, size)]
    found: list[Part | None] = []
    for extent in extents:
        try:
            found.append(part := Part(file, extent, progress))
            if len(found) > 1:  # a chain may have thousands
                part.close()
        except AudioError as error:
            if any(found) or extent is not extents[-1]:
                found.append(None)
            elif _DICTATION.match(head):
                raise AudioError(f"this is a dictation machine's own format; {NO_DECODER}") from error
            else:
                raise
    return found
