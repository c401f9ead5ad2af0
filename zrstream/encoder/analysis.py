"""The pure, per-file stage: from bytes to passages of frames. Any worker can run it."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from zrstream.arrays import Floats
from zrstream.audio.channels import name_of
from zrstream.audio.decoder import Decoder
from zrstream.audio.downmix import downmix
from zrstream.audio.fingerprint import Fingerprint, fingerprint
from zrstream.audio.likeness import without_leaks
from zrstream.audio.silero import Silero
from zrstream.audio.speech import Window, Windows, in_silence, sound_mask, speech_gains, speech_mask
from zrstream.audio.survey import Survey
from zrstream.encoder.acoustic import AcousticModel, Encoding
from zrstream.encoder.passage import Passage, join_passages
from zrstream.encoder.sound import Analysis, Sound
from zrstream.frames import DIMENSIONS, Frames, quantise
from zrstream.spread import Helpers
from zrstream.timebase import FRAME_RATE, FRAME_SAMPLES

MEAN_WINDOWS = 4  # the speaker's and the room's mean is taken over this many windows
PRIOR_FRAMES = 50  # and drawn towards zero, so that a lone word does not lose itself
SLOW_FRAMES, SLOW_SHARE = 35, 0.5  # so much of a moving mean this long is taken out too


def fingerprints(file: BinaryIO) -> dict[str, Fingerprint]:
    """The fingerprint of each sound, by its channel, as an `Analyser` gives it; but with no acoustic model to run."""
    return {sound.channel: sound.fingerprint for sound in Analyser(_Deaf())(file).sounds}


class _Deaf:
    def encode(self, samples: Floats) -> Encoding:
        nothing = np.zeros((len(samples) // FRAME_SAMPLES, 1), np.float32)
        return Encoding(nothing, nothing)


class Analyser:
    def __init__(self, model: AcousticModel) -> None:
        self._model = model
        detector = Silero()
        self._judge, self._gains = partial(speech_mask, detector), partial(speech_gains, detector)

    def __call__(
        self, file: BinaryIO, progress: Callable[[], object] = lambda: None, spare_cores: Callable[[], int] = lambda: 0
    ) -> Analysis:
        """Analyse a whole file, calling `progress` after each block of it. `spare_cores` help to encode it."""
        with Decoder(file, progress) as decoder, closing(Helpers(spare_cores)) as helpers:
            # Most files are rightly mixed, so the mix is heard while they are surveyed, and they are read only once.
            survey, mix, ordinary = Survey(self._judge), self._listener(helpers), True
            for block in decoder.channels():
                survey.add(block)
                if ordinary := ordinary and survey.groups(decoder.tracks) == [sorted(survey.channels)]:
                    mix.hear(downmix(block))
                progress()
            sounds = [mix.sound("")] if ordinary else self._apart(decoder, survey, progress, helpers)
        sounds = [sound for sound in sounds if sound.passages]
        unread = [] if ordinary else survey.unread(survey.groups(decoder.tracks))
        silence = "" if sounds else "no speech was heard" if decoder.tracks else "there is no sound track"
        return Analysis(decoder.seconds, sounds, "; ".join(filter(None, [silence, decoder.damage, *unread])))

    def warm_up(self) -> None:
        """Compile or load the kernels now, so that the first file is not blamed for that time."""
        noise = np.random.default_rng(0).standard_normal((FRAME_RATE, FRAME_SAMPLES), np.float32)
        self._judge(noise)
        self._model.encode(noise.ravel())

    def query_frames(self, samples: NDArray[np.float32], start_s: float, end_s: float) -> Frames:
        """The frames of a span that a user vouches for as speech."""
        listener = Listener(self._model, Windows(sound_mask), Helpers(), in_silence)
        listener.hear(samples)
        span = range(round(start_s * FRAME_RATE), round(end_s * FRAME_RATE))
        frames = [passage.frames[np.isin(passage.times, span)] for passage in listener.sound("").passages]
        return np.concatenate([np.zeros((0, DIMENSIONS), np.int8), *frames])

    def _apart(self, decoder: Decoder, survey: Survey, progress: Callable[[], object], helpers: Helpers) -> list[Sound]:
        groups = survey.groups(decoder.tracks)
        listeners = [self._listener(helpers) for _ in groups]
        for block in decoder.channels():
            mixes = without_leaks([downmix(block.only(group)) for group in groups])
            for listener, mix in zip(listeners, mixes, strict=True):
                listener.hear(mix)
                progress()
        return [each.sound(name_of(group, survey.channels)) for each, group in zip(listeners, groups, strict=True)]

    def _listener(self, helpers: Helpers) -> Listener:
        return Listener(self._model, Windows(self._judge, self._gains), helpers)


class Listener:
    """Encodes the speech of one sound, block by block."""

    def __init__(
        self, model: AcousticModel, windows: Windows, helpers: Helpers, frame: Callable[[Window], Window] = lambda w: w
    ) -> None:
        self._model, self._windows, self._helpers, self._frame = model, windows, helpers, frame
        self._coming: deque[tuple[Window, Future[tuple[Encoding, Fingerprint]]]] = deque()
        self._recent: deque[Floats] = deque(maxlen=MEAN_WINDOWS)
        self._heard: list[tuple[Passage, Fingerprint]] = []

    def hear(self, block: Floats) -> None:
        self._encode(self._windows.add(block))

    def sound(self, channel: str) -> Sound:
        """All that was heard, once the last block is in."""
        self._encode(self._windows.finish())
        while self._coming:
            self._keep(*self._coming.popleft())
        prints = np.zeros(self._heard[-1][0].times[-1] + 1 if self._heard else 0, np.uint8)
        for piece, piece_prints in self._heard:
            prints[piece.times] = piece_prints
        return Sound(channel, join_passages([piece for piece, _ in self._heard]), prints)

    def _encode(self, windows: Iterable[Window]) -> None:
        for window in map(self._frame, windows):
            if window.speech.any():
                self._coming.append((window, self._helpers.start(self._listen, window.samples.ravel())))
            while self._coming and self._coming[0][1].done():
                self._keep(*self._coming.popleft())

    def _listen(self, samples: Floats) -> tuple[Encoding, Fingerprint]:
        return self._model.encode(samples), fingerprint(samples)

    def _keep(self, window: Window, heard: Future[tuple[Encoding, Fingerprint]]) -> None:
        (encoding, prints), speech, recent = heard.result(), window.speech, self._recent
        recent.append(encoding.phonetic[speech])
        mean: Floats = np.divide(np.concatenate(recent).sum(axis=0), sum(map(len, recent)) + PRIOR_FRAMES)
        vectors = encoding.phonetic - mean
        vectors -= SLOW_SHARE * ndimage.uniform_filter1d(vectors, SLOW_FRAMES, axis=0)
        piece = Passage(quantise(vectors[speech]), window.times[speech], encoding.voice[speech].mean(axis=0))
        self._heard.append((piece, prints[speech]))
