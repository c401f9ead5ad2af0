import numpy as np
import pytest
from scipy import special

from zrstream.encoder.attention import HEAD_WIDTH, POOL, attend
from zrstream.encoder.tile import VNNI
from zrstream.encoder.tiled import _scratch, _tiled
from zrstream.lanes import LANES, has


def slow_head(queries, keys, values, reach):
    """A far frame counts as the mean of its pool, which the mean of all frames fills up."""
    frames, tiles = len(keys), -(-len(keys) // LANES)
    filled = (np.vstack([x, np.tile(x.mean(axis=0), (-frames % POOL, 1))]) for x in (keys, values))
    pooled = [x.reshape(-1, POOL, HEAD_WIDTH).mean(axis=1).repeat(POOL, axis=0) for x in filled]
    for frame, query in enumerate(queries):
        first = max(0, min(frame // LANES - reach, tiles - 2 * reach - 1))
        near = range(first * LANES, (first + 2 * reach + 1) * LANES)
        heard = [
            np.array([own[t] if t in near else far[t] for t in range(len(far)) if t < frames or t not in near])
            for own, far in zip((keys, values), pooled, strict=True)
        ]
        yield special.softmax(heard[0] @ query * np.log(2)) @ heard[1]


@pytest.mark.skipif(not (VNNI or has("avx2")), reason="needs AVX2")
@pytest.mark.parametrize(("frames", "reach"), [(1, 1), (33, 1), (96, 1), (97, 1), (227, 1), (227, 2), (227, 99)])
def test_attention_equals_a_slow_one(frames, reach):
    parts = np.random.default_rng(frames).normal(0.2, 0.6, (frames, 3, 2, HEAD_WIDTH)).astype("f4")
    scratch = _scratch(len(tiles := _tiled(parts.reshape(frames, -1))))
    out = np.empty((len(tiles), 2 * HEAD_WIDTH, LANES), "f4")
    attend(tiles, frames, reach, scratch.quads, scratch.wide, out)
    expected = np.hstack([list(slow_head(*parts[:, :, head].swapaxes(0, 1), reach)) for head in range(2)])
    assert np.linalg.norm(np.hstack(out).T[:frames] - expected, axis=1).max() < 0.1 * np.linalg.norm(expected[0])
