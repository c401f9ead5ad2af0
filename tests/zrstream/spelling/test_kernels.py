"""Each is held against the sum over every path, on a few frames."""

from collections import Counter, defaultdict
from itertools import groupby, product

import numpy as np
import pytest

from zrstream.frames import DIMENSIONS
from zrstream.spelling import ngram, training
from zrstream.spelling.alphabet import BLANK, SPACE
from zrstream.spelling.augment import Example
from zrstream.spelling.beam import best_reading
from zrstream.spelling.ctc import occupancy, spot
from zrstream.spelling.network import backward, forward, new_layers, softmax
from zrstream.spelling.ngram import Ngram

LETTERS = 4


def random_chances(seed, frames=6, evenness=1.0):
    return np.random.default_rng(seed).dirichlet([evenness] * LETTERS, frames).astype(np.float32)


def paths(chances):
    """Each path's letters, its chance, and which of those letters each frame says."""
    for path in product(range(LETTERS), repeat=len(chances)):
        text, says = [], []
        for letter, run in groupby(path):
            text += [letter] * (letter != BLANK)
            says += [len(text) - 1 if letter != BLANK else None for _ in run]
        yield tuple(text), chances[range(len(path)), path].prod(dtype=float), says


@pytest.mark.parametrize("text", [(2,), (2, 3), (2, 2, 1), (3, 2, 2, 1, 3), (1, 2, 3, 1, 2, 3)])
def test_occupancy_sums_the_paths_of_a_text(text):
    chances, wanted, total = random_chances(len(text)), np.zeros((6, len(text))), 0
    for _, chance, says in (each for each in paths(chances) if each[0] == text):
        total += chance
        for frame, place in enumerate(says):
            if place is not None:
                wanted[frame, place] += chance
    said, log = occupancy(chances, np.array(text))
    assert log == pytest.approx(np.log(total), abs=1e-3)
    assert said == pytest.approx(wanted / total, abs=1e-3)


@pytest.mark.parametrize("text", [(2, 2, 2, 2), (1, 2, 3) * 3])
def test_a_text_that_is_too_long_for_its_frames_has_no_chance(text):
    said, log = occupancy(random_chances(0), np.array(text))
    assert log == -np.inf and not said.any()


@pytest.mark.parametrize("word", [(2,), (2, 3), (3, 3)])
def test_spotting_counts_a_word_between_spaces(word):
    chances, spaced = random_chances(7, evenness=20), (SPACE, *word, SPACE)
    chances[[0, -1]] = np.eye(LETTERS)[SPACE]
    times = sum(p * sum(text[n : n + len(spaced)] == spaced for n in range(6)) for text, p, _ in paths(chances))
    repeats = np.diff(word, prepend=BLANK) == 0
    log, start, end = spot(chances[:, word].copy(), chances[:, BLANK].copy(), chances[:, SPACE].copy(), repeats)
    assert log == pytest.approx(np.log(times), abs=0.1)  # nothing is quite impossible to it
    assert 1 <= start <= end - len(word) and end <= 5


@pytest.mark.parametrize("seed", range(6))
def test_the_beam_finds_the_likeliest_text(seed):
    """The letter model's state is all that was read, so that no two readings are merged."""
    chances, totals = random_chances(seed, 4, 0.6), Counter()
    following = (np.arange(LETTERS**5)[:, None] * LETTERS + np.arange(LETTERS)).astype(np.int32) % LETTERS**5
    weights = np.random.default_rng(seed).uniform(0.5, 1.5, following.shape).astype(np.float32)
    for text, chance, _ in paths(chances):
        state = 1 + SPACE
        for letter in text:
            chance, state = chance * weights[state, letter], following[state, letter]
        totals[text] += chance
    chances[:, SPACE], letters = 0, max((text for text in totals if SPACE not in text), key=totals.get)
    found, frames = best_reading(chances, weights, following, 1 + SPACE)
    assert tuple(found) == letters and (np.diff(frames) > 0).all()


def test_the_table_of_states_is_kneser_ney():
    rng = np.random.default_rng(0)
    text = np.concatenate([[[2, 3, 1], [3, 3, 2, 1], [2, 1]][n] for n in rng.integers(3, size=60)])
    ring, before = text.tolist() * 2, defaultdict(list)
    for place, length in product(range(len(text), len(ring)), range(ngram.ORDER)):
        before[tuple(ring[place - length : place + 1])].append(ring[place - length - 1])

    def chance(history, letter):
        count = len if len(history) == ngram.ORDER - 1 else lambda letters: len(set(letters))
        counts = np.array([count(before[*history, each]) for each in range(LETTERS)])
        kept = (counts - ngram.DISCOUNT).clip(0) / max(1, counts.sum())
        return kept[letter] + (1 - kept.sum()) * (chance(history[1:], letter) if history else 1 / LETTERS)

    model, state, read = Ngram.count(text, LETTERS), 0, []
    for letter in [*text[:40], *rng.integers(1, LETTERS, 40)]:
        assert np.exp(model.logs[state, letter]) == pytest.approx(chance(read[1 - ngram.ORDER :], letter), 1e-3)
        state, read = model.following[state, letter], [*read, letter]


def test_the_gradient_is_the_slope_of_the_loss(monkeypatch):
    monkeypatch.setattr(training, "PRIOR_POWER", 0)
    monkeypatch.setattr(training, "MARK_WEIGHT", 0)
    rng = np.random.default_rng(0)
    layers, inputs = new_layers(LETTERS + 2, rng), rng.standard_normal((31, DIMENSIONS), np.float32)
    example = Example(inputs, np.array([1, 2, 2, 3, 1]), np.zeros(5, int))

    def loss(number, change):
        moved = [layer + change if n == number else layer for n, layer in enumerate(layers)]
        return -occupancy(softmax(forward(moved, inputs).scores[:, :LETTERS]), example.letters)[1]

    done = forward(layers, inputs, lambda shape: np.ones(shape, np.float32))
    for number, gradient in enumerate(backward(layers, done, training.slopes_of(done.scores, [example], LETTERS))):
        step = 1e-3 * gradient / np.linalg.norm(gradient)
        assert (loss(number, step) - loss(number, -step)) / 2 == pytest.approx((step * gradient).sum(), 0.02)
