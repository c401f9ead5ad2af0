import numba
import numpy as np
import pytest

from zrstream.encoder import tile
from zrstream.encoder.avx2 import LOAD, ROWS, RUN, loads, products_in_runs, products_singly
from zrstream.lanes import LANES, has

pytestmark = pytest.mark.skipif(not has("avx2"), reason="needs AVX2")


@numba.njit
def both_ways(weights, quads, out):
    products_in_runs(weights, quads, out[0])
    products_singly(weights, quads, out[1])


@pytest.mark.parametrize("kind", ["normal", "one sign", "a few large"])
@pytest.mark.parametrize("run", [1, RUN])
def test_no_sum_overflows_whatever_the_bytes(monkeypatch, kind, run):
    monkeypatch.setattr(tile, "VNNI", False)
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(ROWS, 64)).astype("f4")
    matrix = {"normal": matrix, "one sign": np.ones_like(matrix), "a few large": matrix**7}[kind]
    dense = tile.rounded(matrix, np.zeros(ROWS, "f4"), finely=run == 1)
    whole = dense.quads[0].T.copy().view(np.int8).astype(int)
    assert dense.in_runs == (run > 1) and 0.9 * LOAD < loads(whole, run).min() <= loads(whole, run).max() <= LOAD

    inputs = rng.integers(256, size=(LANES, 64), dtype=np.uint8)
    inputs[: 2 * ROWS] = 255 * np.vstack([whole > 0, whole < 0])  # the worst for each row
    both_ways(dense.quads[0], inputs.view(np.int32).T.copy(), out := np.empty((2, ROWS, LANES), np.int32))
    assert (out[int(run == 1) :] == whole @ inputs.T).all()
