"""Connectionist temporal classification (Graves et al. 2006): a text against frames, with no times for its letters.

State 2k + 1 is the text's letter k, and the even states are the blanks around the letters.
"""

import numpy as np

from zrstream.arrays import Floats, Ints
from zrstream.kernel import kernel

FLOOR = 1e-7  # no letter is impossible, so that a wrong transcript cannot stop the sums
TINY = 1e-250  # less than this is dropped, since denormal numbers are slow


@kernel(fastmath=True)
def occupancy(chances: Floats, letters: Ints) -> tuple[Floats, float]:
    """Frames × the text's letters: the chance that each is said at each frame; and the log chance of the text.

    Equations 6 to 14, rescaled at each frame. All zero where the text does not fit.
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
            return said, 0.0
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
