import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zrstream.highest import highest


@given(st.integers(0, 2**32 - 1), st.integers(0, 100), st.integers(1, 12))
def test_the_highest_equal_those_of_a_sort(seed, columns, count):
    rng = np.random.default_rng(seed)
    table = rng.uniform(-3, 3, (int(rng.integers(count, 300)), columns)).astype(np.float32)
    rows, scores = highest(np.array_split(table, 3), table.shape, count, 3.0)
    assert scores == pytest.approx(-np.sort(-table.T)[:, :count], abs=1e-4)
    assert scores == pytest.approx(np.take_along_axis(table.T, rows, 1), abs=1e-4)
    assert all(len(set(row)) == count for row in rows.tolist())
