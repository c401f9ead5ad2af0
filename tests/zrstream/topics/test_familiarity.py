from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zrstream.topics import familiarity as model
from zrstream.topics.familiarity import Familiarity


def slowly(alike, voices):
    size = len(alike)
    pairs = [(i, j) for i, j in product(range(size), repeat=2) if i != j]
    usual = alike.sum(1) / (size - 1)
    excess = {(i, j): alike[i, j] - usual[i] - usual[j] + usual.mean() for i, j in pairs}
    distance = {(i, j): np.linalg.norm(voices[i] - voices[j]) for i, j in pairs}
    reach = [
        model.REACH * sorted(distance[pair] for pair in pairs if pair[0] == i)[: model.RANK + 1][-1]
        for i in range(size)
    ]

    def by_voice(values):
        def one_way(i, j):
            others = [k for k in range(size) if k not in (i, j)]
            weights = [np.exp(-((distance[j, k] / reach[j]) ** 4)) for k in others]
            return np.average([values[i, k] for k in others], weights=weights)

        return {(i, j): (one_way(i, j) + one_way(j, i)) / 2 for i, j in pairs}

    expected = by_voice(excess)
    slope = sum(expected[pair] * excess[pair] for pair in pairs) / sum(value**2 for value in expected.values())
    slope = np.clip(model.OVERSTATEMENT * slope, 0, model.MAX_SLOPE)
    rest = {pair: excess[pair] - np.clip(slope * expected[pair], -model.MAX_SHIFT, model.MAX_SHIFT) for pair in pairs}
    spread, overall = by_voice({pair: rest[pair] ** 2 for pair in pairs}), sum(x**2 for x in rest.values()) / size**2
    result = np.zeros_like(alike)
    for pair in pairs:
        result[pair] = 1 + rest[pair] / np.sqrt(1 - model.EVENING + model.EVENING * spread[pair] / overall)
    return result


@settings(max_examples=8)
@given(st.integers(0, 2**32 - 1), st.integers(4, 24))
def test_it_equals_a_slow_one(seed, size):
    rng, who, counted = np.random.default_rng(seed), np.arange(size) % 2, ~np.eye(size, dtype=bool)
    voices, noise = (who[:, None] + rng.normal(0, 0.2, (size, 3))).astype("f4"), rng.normal(0, 0.1, (size, size))
    alike = ((1 + noise + noise.T + 0.3 * (who[:, None] == who)) * counted).astype("f4")
    assert Familiarity(alike, voices).removed(alike, voices, counted) == pytest.approx(slowly(alike, voices), abs=1e-3)


@pytest.mark.parametrize("size", [1, 2, 3, 200])
def test_one_voice_changes_next_to_nothing(size):
    counted, voices = ~np.eye(size, dtype=bool), np.ones((size, 3), "f4")
    alike = counted.astype("f4")
    assert Familiarity(alike, voices).removed(alike, voices, counted) == pytest.approx(alike)
