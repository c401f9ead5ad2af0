"""The pure, per-file stage: from bytes to passages of frames. Any worker can run it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from zrstream.arrays import Floats
from zrstream.audio.decoder import Decoder
from zrstream.audio.fingerprint import Fingerprint, fingerprint
from zrstream.audio.silero import Silero
from zrstream.audio.speech import Window, in_silence, sound_mask, speech_mask, speech_windows
from zrstream.encoder.acoustic import AcousticModel, Encoding
from zrstream.encoder.passage import Passage, join_passages
from zrstream.encoder.sound import Analysis, Sound
from zrstream.frames import DIMENSIONS, Frames, quantise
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
        self._judge = partial(speech_mask, Silero())

    def __call__(self, file: BinaryIO, progress: Callable[[], object] = lambda: None) -> Analysis:
        """Analyse a whole file, calling `progress` after each block of it."""

        def blocks() -> Iterator[NDArray[np.float32]]:
            for block in decoder.blocks():
                yield block
                progress()

        with Decoder(file) as decoder:
            heard = list(self.encode(speech_windows(blocks(), self._judge)))
        prints = np.zeros(heard[-1][0].times[-1] + 1 if heard else 0, np.uint8)
        for piece, piece_prints in heard:
            prints[piece.times] = piece_prints
        silence = "" if heard else "no speech was heard" if decoder.has_sound else "there is no sound track"
        note = "; ".join(filter(None, [silence, decoder.damage]))
        sounds = [Sound("", join_passages([piece for piece, _ in heard]), prints)] if heard else []
        return Analysis(decoder.seconds, sounds, note)

    def example(self, samples: NDArray[np.float32], start_s: float, end_s: float) -> Frames:
        """The frames of a span that a user vouches for as speech."""
        frames = [np.zeros((0, DIMENSIONS), np.int8)]
        span = range(round(start_s * FRAME_RATE), round(end_s * FRAME_RATE))
        for piece, _ in self.encode(map(in_silence, speech_windows([samples], sound_mask))):
            frames.append(piece.frames[np.isin(piece.times, span)])
        return np.concatenate(frames)

    def encode(self, windows: Iterable[Window]) -> Iterator[tuple[Passage, Fingerprint]]:
        """The frames and the fingerprint of each window's speech."""
        recent: deque[NDArray[np.float32]] = deque(maxlen=MEAN_WINDOWS)
        for window in windows:
            if not (speech := window.speech).any():
                continue
            samples = window.samples.ravel()
            encoding = self._model.encode(samples)
            recent.append(encoding.phonetic[speech])
            vectors = encoding.phonetic - np.concatenate(recent).sum(axis=0) / (sum(map(len, recent)) + PRIOR_FRAMES)
            vectors -= SLOW_SHARE * ndimage.uniform_filter1d(vectors, SLOW_FRAMES, axis=0)
            piece = Passage(quantise(vectors[speech]), window.times[speech], encoding.voice[speech].mean(axis=0))
            yield piece, fingerprint(samples)[speech]
