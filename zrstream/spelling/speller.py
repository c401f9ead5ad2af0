"""What was learned of one orthography: drafts of speech."""

import io
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from zrstream.arrays import Floats, Ints
from zrstream.frames import Frames
from zrstream.spelling.alphabet import BLANK, SPACE, Alphabet
from zrstream.spelling.beam import best_reading
from zrstream.spelling.network import Layers, hear
from zrstream.spelling.ngram import Ngram

MODEL_WEIGHT, LETTER_BONUS = 0.5, 0.75  # the letter model's say, and what makes up for its cost on each letter
KNOWN_FORM = 2.0  # in nats: how much a word's marks gain by being those of a transcript
LAST_LETTER_FRAMES = 6  # how long the last letter of a draft lasts, at most


class Speller:
    def __init__(self, texts: Sequence[str], layers: Layers, sounds: Floats) -> None:
        """`texts` are the transcripts' sentences, as words with one space between them. `sounds` is for `imagine`."""
        self.texts, self.layers, self.sounds, self.alphabet = list(texts), layers, sounds, Alphabet(texts)

    def to_bytes(self) -> bytes:
        text = np.frombuffer("\n".join(self.texts).encode(), np.uint8)
        raw = io.BytesIO()
        for array in (text, np.array(len(self.layers)), *(each.astype("<f2") for each in (*self.layers, self.sounds))):
            np.save(raw, array)
        return raw.getvalue()

    @classmethod
    def from_bytes(cls, raw: bytes) -> Speller:
        file = io.BytesIO(raw)
        texts = np.load(file).tobytes().decode().split("\n")
        *layers, sounds = (np.load(file).astype(np.float32) for _ in range(np.load(file) + 1))
        return cls(texts, layers, sounds)

    @cached_property
    def ngram(self) -> Ngram:
        text, _ = self.alphabet.encode(" ".join([*dict.fromkeys(self.texts), ""]))
        return Ngram.count(text, len(self.alphabet.letters))

    @cached_property
    def _weights(self) -> Floats:
        return np.exp(MODEL_WEIGHT * self.ngram.logs + np.float32(LETTER_BONUS))

    @cached_property
    def _forms(self) -> dict[bytes, list[tuple[Ints, int]]]:
        """By a word's letters: the marks that the transcripts give it, and how often."""
        forms = defaultdict(list)
        for word, count in Counter(" ".join(self.texts).split()).items():
            letters, marks = self.alphabet.encode(word)
            forms[letters.tobytes()].append((marks, count))
        return dict(forms)

    def hear(self, frames: Frames) -> tuple[Floats, Floats]:
        """For each frame, the chance of each letter, and of each mark on it."""
        return hear(self.layers, frames, len(self.alphabet.letters))

    def draft(self, frames: Frames) -> list[tuple[str, int, int]]:
        """Each word of an utterance, with its first row and the one past its last."""
        if not len(frames):
            return []
        chances, marks = self.hear(frames)
        letters, rows = best_reading(chances, self._weights, self.ngram.following, 1 + SPACE)
        ends, words = np.append(rows, min(len(frames), int(rows.max(initial=0)) + LAST_LETTER_FRAMES)), []
        # A letter's marks are heard wherever it is, up to the next letter.
        said = np.append(BLANK, letters)[np.searchsorted(rows, np.arange(len(frames)), "right")]
        heard = np.add.reduceat(marks * chances[np.arange(len(frames)), said, None], rows)
        for before, after in pairwise([-1, *np.flatnonzero(letters == SPACE).tolist(), len(letters)]):
            if (first := before + 1) < after:
                word = self._written(letters[first:after], np.log(heard[first:after]))
                words.append((word, int(rows[first]), int(ends[after])))
        return words

    def _written(self, letters: Ints, logs: Floats) -> str:
        """With the marks that were heard, or those of a known word if they sound nearly as right."""
        places, heard = np.arange(len(letters)), np.where(self.alphabet.takes[letters], logs, -np.inf).argmax(axis=1)
        options = [(marks, KNOWN_FORM + np.log(count)) for marks, count in self._forms.get(letters.tobytes(), [])]
        marks, _ = max([*options, (heard, 0.0)], key=lambda option: logs[places, option[0]].sum() + option[1])
        return self.alphabet.decode(letters, marks)
