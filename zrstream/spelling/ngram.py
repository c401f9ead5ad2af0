"""Which letter comes next: an interpolated Kneser-Ney model, as a table of states."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Floats, Ints

ORDER = 7
DISCOUNT = 0.85
MAX_CELLS = 8_000_000  # longer histories are left out where the table would pass this


@dataclass(frozen=True)
class Ngram:
    """A state is the longest history that the texts have. State 0 is none, and state 1 + n is letter n alone."""

    logs: Floats  # states × letters: the log chance of each letter
    following: NDArray[np.int32]  # states × letters: the state after it

    @classmethod
    def count(cls, text: Ints, letters: int) -> Ngram:
        """From all of the transcripts as one run of letters and spaces."""
        # histories[n][t] numbers the n letters before place t, among those of that length.
        histories, sizes = [np.zeros(len(text), np.int64), np.roll(text, 1)], [1, letters]
        while len(histories) < ORDER:
            kinds, numbers = np.unique(np.roll(histories[-1] * letters + text, 1), return_inverse=True)
            if (sum(sizes) + len(kinds)) * letters > MAX_CELLS:
                break
            histories.append(numbers)
            sizes.append(len(kinds))
        firsts = np.cumsum([0, *sizes])
        chances, following = np.empty((firsts[-1], letters), np.float32), np.empty((firsts[-1], letters), np.int32)
        for n, (history, size) in enumerate(zip(histories, sizes, strict=True)):
            rows, shorter = slice(firsts[n], firsts[n + 1]), np.zeros(size, np.int64)
            events, longest = history * letters + text, n == len(histories) - 1
            if n:
                shorter[history] = firsts[n - 1] + histories[n - 1]
            following[rows] = following[shorter] if n else 1 + np.arange(letters)
            if not longest:  # an event counts once for each letter that it has come after
                following[firsts[n] + history, text] = firsts[n + 1] + np.roll(histories[n + 1], -1)
                events = events[np.unique(histories[n + 1] * letters + text, return_index=True)[1]]
            counts = np.bincount(events, minlength=size * letters).reshape(size, letters).astype(np.float32)
            kept = (counts - DISCOUNT).clip(0) / counts.sum(axis=1, keepdims=True).clip(1)
            chances[rows] = kept + (1 - kept.sum(axis=1, keepdims=True)) * (chances[shorter] if n else 1 / letters)
        return cls(np.log(chances), following)
