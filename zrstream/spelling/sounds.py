"""From letters back to frames, so that a word which nobody has pointed to can be searched for by its sound."""

from collections.abc import Sequence

import numpy as np

from zrstream.arrays import Floats, Ints
from zrstream.frames import DIMENSIONS, Frames, quantise
from zrstream.spelling.alphabet import SPACE
from zrstream.spelling.augment import Example
from zrstream.spelling.ctc import centres, occupancy
from zrstream.spelling.network import Layers, hear, inputs_of

REACH = 2  # letters on each side that colour a letter's sound
RIDGE = 5.0
MAX_SENTENCES = 1000
MIN_STEP, MAX_STEP = 1.0, 8.0  # frames from one letter to the next


def learn_sounds(layers: Layers, examples: Sequence[Example], letters: int) -> Floats:
    """A ridge regression from a letter and its neighbours to its frame, the frame after it, and its length."""
    size = (2 * REACH + 1) * letters
    gram, sums = RIDGE * np.eye(size), np.zeros((size, 2 * DIMENSIONS + 1))
    for example in examples[:: len(examples) // MAX_SENTENCES + 1]:
        text = example.letters[1:-1]
        said, log_chance = occupancy(hear(layers, example.frames, letters)[0], text)
        if np.isfinite(log_chance):
            middles = centres(said)[text != SPACE]
            steps = np.diff(middles).clip(0, MAX_STEP)
            frames = [inputs_of(example.frames[np.rint(middles[:-1] + on).astype(int)]) for on in (0, steps / 2)]
            features = _features(text[text != SPACE], letters)[:-1]
            gram += features.T @ features
            sums += features.T @ np.column_stack([*frames, steps])
    return np.linalg.solve(gram, sums).astype(np.float32)


def imagine(sounds: Floats, text: Ints) -> Frames:
    """How some letters would sound."""
    letters = len(sounds) // (2 * REACH + 1)
    predicted = _features(text[text != SPACE], letters) @ sounds
    steps = predicted[:, -1].clip(MIN_STEP, MAX_STEP)
    times = np.column_stack([np.cumsum(steps) - steps, np.cumsum(steps) - steps / 2]).ravel()[:-1]
    knots, frames = predicted[:, :-1].reshape(-1, DIMENSIONS)[:-1], np.arange(-1, times[-1] + 1.5)
    return quantise(np.column_stack([np.interp(frames, times, column) for column in knots.T]).astype(np.float32))


def _features(text: Ints, letters: int) -> Floats:
    """One row for each letter, with a 1 for it and for each neighbour."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(text, REACH), 2 * REACH + 1)
    features = np.eye(letters, dtype=np.float32)[around]
    features[:, :, 0] = 0  # past an end, nothing is known
    features[:, REACH, 0] = 1  # the constant
    return features.reshape(len(text), -1)
