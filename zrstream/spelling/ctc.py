"""Connectionist temporal classification: a text against frames, with no times for its letters."""

import numpy as np

from zrstream.arrays import Floats, Ints, Mask
from zrstream.kernel import kernel
from zrstream.timebase import FRAME_RATE

MAX_FRAMES = 60 * FRAME_RATE  # of a sentence: the work grows with the square of its length
FLOOR = 1e-7  # no letter is impossible, so that a wrong transcript cannot stop the sums
UNHEARD_LETTER, UNHEARD_SPACE = 1e-3, 1e-2  # the least chances that a search gives them
TINY = 1e-250  # less than this is dropped, since denormal numbers are slow


@kernel(fastmath={"reassoc", "contract", "nsz"})
def occupancy(chances: Floats, letters: Ints) -> tuple[Floats, float]:
    """Frames × the text's letters: the chance that each is said at each frame; and the log chance of the text.

    The forward-backward sums, rescaled at each frame. The log is minus infinity where the text does not fit.
    """
    frames, count = len(chances), len(letters)
    said = np.zeros((frames, count), np.float32)
    skip = np.zeros(count + 1)  # 1 where a letter may follow the last without a blank
    for k in range(1, count):
        skip[k] = letters[k] != letters[k - 1]
    # Column k + 1 of `on` is letter k, and column k of `off` is the blank before it.
    on, off, scales = np.zeros((frames + 1, count + 1)), np.zeros((frames + 1, count + 1)), np.zeros(frames)
    off[0, 0], scale, total = 1.0, 1.0, 0.0
    for t in range(frames):
        low, high, mass = max(0, count - (frames - t)), min(count, t + 1), 0.0
        blank = (chances[t, 0] + FLOOR) * scale
        for k in range(low, high):
            value = (on[t, k + 1] + off[t, k] + skip[k] * on[t, k]) * (chances[t, letters[k]] + FLOOR) * scale
            on[t + 1, k + 1] = value if value > TINY else 0.0
            mass += value
        for k in range(low + (count >= frames - t), high + 1):
            value = (off[t, k] + on[t, k]) * blank
            off[t + 1, k] = value if value > TINY else 0.0
            mass += value
        if mass < TINY:
            return said, -np.inf
        scales[t], scale, total = scale, 1 / mass, total + np.log(mass)
    after_on, after_off, here = np.zeros(count + 2), np.zeros(count + 2), np.zeros(count + 2)
    after_on[count] = after_off[count] = scale
    for t in range(frames - 1, -1, -1):
        blank = (chances[t, 0] + FLOOR) * scales[t]
        for k in range(count):
            share = on[t + 1, k + 1] * after_on[k + 1]
            said[t, k] = share if share > FLOOR else 0.0
            here[k] = after_on[k + 1] * (chances[t, letters[k]] + FLOOR) * scales[t] if on[t + 1, k + 1] else 0.0
        for k in range(count + 1):
            rest = after_off[k] * blank if off[t + 1, k] else 0.0
            after_off[k] = rest + here[k]
            after_on[k] = rest + skip[k] * here[k] + (here[k - 1] if k else 0.0)
    return said, total


def centres(said: Floats) -> Floats:
    """The frame in the middle of each letter, from its `occupancy`."""
    return np.maximum.accumulate(np.arange(len(said), dtype=np.float32) @ said / (said.sum(axis=0) + FLOOR))


@kernel(fastmath=True)
def spot(said: Floats, blanks: Floats, spaces: Floats, repeats: Mask) -> tuple[float, int, int]:
    """The log chance that a text is said between two spaces, among any other letters; its first row, and its last + 1.

    `said` is frames × the text's letters, and `repeats` marks those that are the same as the one before.
    """
    frames, count = said.shape
    before, after = np.ones(frames + 1), np.ones(frames + 1)  # the chance that the nearest letter is a space
    before[0] = after[frames] = UNHEARD_SPACE
    for t in range(frames):
        back = frames - 1 - t
        before[t + 1] = min(1.0, spaces[t] + blanks[t] * before[t])
        after[back] = min(1.0, spaces[back] + blanks[back] * after[back + 1])
    on, off, on_from, off_from = np.zeros(count), np.zeros(count), np.zeros(count, np.int64), np.zeros(count, np.int64)
    total, best, start, end = TINY, 0.0, 0, frames
    for t in range(frames):
        for k in range(count - 1, -1, -1):
            if k:
                direct = 0.0 if repeats[k] else on[k - 1]
                entry, entry_from = direct + off[k - 1], on_from[k - 1] if direct > off[k - 1] else off_from[k - 1]
            else:
                entry, entry_from = before[t] + UNHEARD_SPACE, t
            if on[k] > off[k]:
                off_from[k] = on_from[k]
            if entry > on[k]:
                on_from[k] = entry_from
            off[k] = (off[k] + on[k]) * (blanks[t] + FLOOR)
            on[k] = (on[k] + entry) * (said[t, k] + UNHEARD_LETTER)
        ending = on[count - 1] * (after[t + 1] + UNHEARD_SPACE)
        total += ending
        if ending > best:
            best, start, end = ending, on_from[count - 1], t + 1
    return np.log(total), start, end
