import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zrstream.matching.shortlist import shortlisted
from zrstream.span import pack

NEAREST = 3


@given(st.integers(0, 2**32 - 1))
def test_the_nearest_are_kept_and_a_far_one_only_with_another_on_its_diagonal(seed):
    rng = np.random.default_rng(seed)
    centres, ranks = np.repeat(np.arange(8, 128, 6), 10), np.tile(np.arange(10), 20)
    passages, starts = np.arange(200), rng.integers(9000, size=200)
    first, off = rng.choice(np.flatnonzero(ranks[:-10] >= NEAREST)), rng.integers(-8, 9)
    passages[first + 10], starts[first + 10] = passages[first], starts[first] + 6 + off
    expected = ranks < NEAREST
    expected[[first, first + 10]] = abs(off) <= 3
    assert (shortlisted(centres, pack(passages, starts, starts), NEAREST) == expected).all()
