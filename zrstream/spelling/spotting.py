"""Where a speller hears a given text."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from zrstream.arrays import Floats, Times
from zrstream.frames import DIMENSIONS, Frames
from zrstream.spelling.alphabet import BLANK, SPACE
from zrstream.spelling.ctc import MAX_FRAMES, centres, occupancy, spot
from zrstream.spelling.network import PAUSE_FRAMES
from zrstream.spelling.speller import Speller

MARK_WEIGHT = 0.3  # marks are heard less surely than letters
PAUSE = 5  # frames of silence that part two words


def spotted(
    speller: Speller, text: str, windows: Sequence[tuple[Frames, Times]]
) -> tuple[Floats, list[tuple[int, int]]]:
    """For each window, the log chance for each letter that the text is said in it; and the rows that would say it."""
    letters, marks = speller.alphabet.encode(text)
    # All are heard in one pass, with frames of zeros wherever there is a pause, and between them.
    times = np.concatenate([np.append(times, -PAUSE) for _, times in windows]).astype(np.int64)
    real = times >= 0
    rows = np.arange(real.sum()) + 2 * PAUSE_FRAMES * np.cumsum(np.abs(np.diff(times, prepend=-PAUSE))[real] >= PAUSE)
    joined = np.zeros((rows[-1] + 1 + 2 * PAUSE_FRAMES, DIMENSIONS), np.int8)
    joined[rows] = np.concatenate([frames for frames, _ in windows])
    chances, of_marks = speller.hear(joined)
    said = chances[:, letters] * (of_marks[:, marks] ** MARK_WEIGHT if marks.any() else 1)
    said, blanks, spaces = np.ascontiguousarray(said), chances[:, BLANK].copy(), chances[:, SPACE].copy()
    repeats, logs, found = np.diff(letters, prepend=BLANK) == 0, [], []
    for own in np.split(rows, np.cumsum([len(frames) for frames, _ in windows[:-1]], dtype=int)):
        part = slice(own[0] - PAUSE_FRAMES, own[-1] + 1 + PAUSE_FRAMES)
        log, start, end = spot(said[part], blanks[part], spaces[part], repeats)
        start, end = np.searchsorted(own, (part.start + start, part.start + end)).tolist()
        logs.append(log / len(letters))
        found.append((min(start, len(own) - 1), max(end, min(start + 1, len(own)))))
    return np.array(logs, np.float32), found


def word_rows(speller: Speller, frames: Frames, words: Sequence[str]) -> list[tuple[int, int]]:
    """The first row of each word of a sentence, and the row past its last. Empty if the words do not fit the frames."""
    spelt = [speller.alphabet.encode(word)[0] for word in words]
    if not all(map(len, spelt)) or len(frames) > MAX_FRAMES:
        return []
    said, log_chance = occupancy(
        speller.hear(frames)[0], np.concatenate([np.append(each, SPACE) for each in spelt])[:-1]
    )
    if not np.isfinite(log_chance):
        return []
    spaces = np.cumsum([len(each) + 1 for each in spelt[:-1]], dtype=int) - 1
    edges = [0, *np.rint(centres(said)[spaces]).astype(int).tolist(), len(frames)]
    return [(start, max(end, start + 1)) for start, end in pairwise(edges)]
