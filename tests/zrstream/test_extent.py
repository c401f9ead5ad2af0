from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zrstream.extent import merged, touches, without

extents = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=5)


def frames(runs):
    return {frame for start, end in runs for frame in range(start, end)}


@given(extents, extents)
def test_extents_behave_as_sets_of_frames(some, holes):
    some, holes = merged(raw := some), merged(holes)
    assert frames(some) == frames(raw) and all(a[1] < b[0] for a, b in pairwise(some))
    assert frames(without(some, holes)) == frames(some) - frames(holes)
    starts, ends = np.array(some, int).reshape(-1, 2).T
    assert touches(starts, ends, holes).tolist() == [bool(frames([each]) & frames(holes)) for each in some]
