"""Frames of a made-up language, to fill a store without decoding or encoding.

Words are strings of phones, drawn by Zipf's law and by topic, and each is said afresh, with its own timing and noise.
Each passage also coins rare words, and says again some that earlier hours coined. A passage follows from its number.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from zrstream.encoder.passage import Passage
from zrstream.encoder.sound import Analysis, Sound
from zrstream.frames import DIMENSIONS, quantise
from zrstream.index.ingest.reading import Reading

PASSAGES, WORDS = 20, 330  # an hour is 20 passages of so many words, which is 75% speech
PHONES, VOCABULARY, TOPICS, TOPIC_WORDS, SPEAKERS = 45, 50_000, 40, 300, 500
RARE_PHONES = (5, 6, 7, 8)  # the lengths of the words that a passage coins, and of those that it says again
RARE = len(RARE_PHONES)


@dataclass(frozen=True)
class Said:
    passage: Passage
    coined: list[int]  # the middle frame of each of its own rare words
    again: list[tuple[int, int, int]]  # the middle frame, and the passage and number of the word there


def digest_of(hour: int) -> str:
    return f"{hour:064}"


class Language:
    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        self._phones, self._contexts = rng.normal(size=(2, PHONES, DIMENSIONS)).astype(np.float32)
        self._words = [rng.integers(PHONES, size=int(2.5 + np.log(rank + 1) / 2.2)) for rank in range(VOCABULARY)]
        self._voices = rng.normal(0, 0.16, (SPEAKERS, 24)).astype(np.float32)

    def hour(self, hour: int) -> Reading:
        passages = [self.say(hour * PASSAGES + n).passage for n in range(PASSAGES)]
        marks = np.random.default_rng([3, hour]).integers(1, 256, 180_000, np.uint8)
        return Reading(
            f"hour{hour:05}.wav", [0, 0, 0], digest_of(hour), Analysis(3600, [Sound("", passages, marks)], "")
        )

    def say(self, number: int) -> Said:
        rng = np.random.default_rng([1, number])

        def zipf(size: int) -> NDArray[np.int64]:
            return (np.exp(rng.random(WORDS) * np.log(size)) - 1).astype(int)

        topic, earlier = int(rng.integers(TOPICS)), number // PASSAGES * PASSAGES
        ranks = np.where(rng.random(WORDS) < 0.08, 2000 + topic * TOPIC_WORDS + zipf(TOPIC_WORDS), zipf(VOCABULARY))
        words = [self._words[rank] for rank in ranks]
        again = [(int(rng.integers(earlier)), n) for n in range(RARE)] if earlier else []
        places = rng.permutation(WORDS)[: RARE + len(again)]
        for place, name in zip(places, [(number, n) for n in range(RARE)] + again, strict=True):
            words[place] = np.random.default_rng([2, *name]).integers(PHONES, size=RARE_PHONES[name[1]])

        phones, word_of = np.concatenate(words), np.repeat(np.arange(WORDS), [len(word) for word in words])
        around = self._contexts[np.roll(phones, 1)] + self._contexts[np.roll(phones, -1)][:, ::-1]
        sounds = self._phones[phones] + 0.6 * around + 0.55 * rng.standard_normal(around.shape, np.float32)
        durations = rng.integers(3, 7, len(phones))
        vectors, word_at = np.repeat(sounds, durations, axis=0), np.repeat(word_of, durations)
        vectors = ndimage.uniform_filter1d(vectors + 0.6 * rng.standard_normal(vectors.shape, np.float32), 2, axis=0)
        times = number % PASSAGES * 9000 + np.arange(len(vectors)) + word_at // 8 * 40
        passage = Passage(quantise(vectors), times.astype(np.int32), self._voices[rng.integers(SPEAKERS)])
        middles = [int(np.flatnonzero(word_at == place).mean()) for place in places]
        repeats = [(middle, *name) for middle, name in zip(middles[RARE:], again, strict=True)]
        return Said(passage, middles[:RARE], repeats)
