from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import babble, rows, units

from zrstream.addresses import Addresses
from zrstream.frames import quantise
from zrstream.matching import dotplot, dtw, match, posteriorgram
from zrstream.matching.patch import patch_centres
from zrstream.matching.replay import find_replays, is_replayed, muted
from zrstream.span import end_of, pack, start_of

seeds = st.integers(0, 2**32 - 1)


def slow_posteriors(frames):
    table = np.exp(posteriorgram.SHARPNESS * frames / 256 @ units().directions.T)
    table[table < np.sort(table)[:, [-8]]] = 0
    return table / table.sum(1, keepdims=True)


def slow_roots(frames):
    fit = (frames / 256 @ units().directions.T).max(1).mean()
    gain = 1 + posteriorgram.MADE_UP * min(max(posteriorgram.AMPLE_FIT - fit, 0), posteriorgram.MAX_SHORTFALL)
    return np.minimum(gain * np.sqrt(slow_posteriors(frames)), 1)


def slow_dotplot(a, b):
    x, y = a["frame"].astype(float), b["frame"].astype(float)
    overlap = slow_roots(x) @ slow_roots(y).T * (255 / 256) ** 2
    return dotplot.COSINE_SHARE * x @ y.T / 256**2 + (1 - dotplot.COSINE_SHARE) * overlap


def said_again(rng, vectors, speed=1.0, noise=0.5):
    slowed = vectors[np.arange(0, len(vectors), speed).astype(int)]
    return slowed + noise * babble(rng, len(slowed))


def pair(seed, length=40):
    rng = np.random.default_rng(seed)
    vectors = babble(rng, length)
    return rows(vectors), rows(said_again(rng, vectors, rng.uniform(0.85, 1.15), rng.uniform(0.3, 1.5)))


@given(seeds)
def test_the_dotplot_equals_a_slow_one(seed):
    a, b = pair(seed)
    assert dotplot.dotplot(a, b) == pytest.approx(slow_dotplot(a, b), abs=3e-3)


def test_only_speech_that_the_units_suit_badly_is_made_up_for():
    def gain(frames):
        return units().gain(units().logits(frames, np.arange(len(frames))).max(axis=1))

    own, foreign = quantise(units().directions), quantise(babble(np.random.default_rng(1), 300))
    assert gain(own) == gain(np.concatenate([own, 0 * own])) == gain(own[:0]) == 1 < gain(foreign) < 1.07


def test_units_find_planted_clusters():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(20, 64)).astype("f4")
    learned = posteriorgram.Centroids.learn(
        quantise(np.repeat(centres, 200, 0) + rng.normal(0, 0.3, (4000, 64)).astype("f4")), np.arange(4000)
    ).directions
    assert (quantise(centres) / 256 @ learned.T).max(1).min() > 0.97


@given(seeds, st.integers(0, 30), st.integers(0, 30))
def test_the_filter_equals_the_five_steps_done_slowly(seed, i, j):
    a, b = pair(seed)
    dots, sums = dotplot.dotplot(a, b) > dotplot.THRESHOLD, []
    for offset in range(-2, 3):
        line = [
            dots[i + k, j + offset + k] for k in range(-8, 8) if 0 <= i + k < len(a) and 0 <= j + offset + k < len(b)
        ]
        sums.append(sum(sum(line[max(0, k - 4) : k + 1]) >= 3 for k in range(len(line))))
    smeared = np.convolve(sums, [0.25, 0.5, 0.25], "same")
    assert dotplot.find_diagonal(a, i, b, j, np.empty(7, int)) == (
        smeared.argmax() - 2,
        smeared.max(),
    )


@given(seeds, st.sampled_from([1, -1]))
def test_extension_equals_the_recurrence_without_pruning(seed, direction):
    rng = np.random.default_rng(seed)
    word = babble(rng, 22)
    again = said_again(rng, word, rng.uniform(0.85, 1.15))
    a, b = (rows(np.concatenate([start, babble(rng, 15)])[::direction]) for start in (word, again))
    s = dotplot.dotplot(a, b)[::direction, ::direction] - dtw.BREAK_EVEN

    @cache
    def gain(p, q):
        if p <= 0 or q <= 0 or abs(p - q) > dtw.BAND:
            return 0 if p == q == 0 else -np.inf
        here = s[p - 1, q - 1]
        across = gain(p - 1, q - 2) + 0.75 * (here + s[p - 1, q - 2]) if abs(p - q + 1) <= dtw.BAND else -np.inf
        down = gain(p - 2, q - 1) + 0.75 * (here + s[p - 2, q - 1]) if abs(p - q - 1) <= dtw.BAND else -np.inf
        return max(gain(p - 1, q - 1) + here, max(across, down) - dtw.WARP_COST)

    expected = max((gain(p, q), p, q) for p in range(len(a) + 1) for q in range(min(len(b), dtw.REACH) + 1))
    i, j = (0, 0) if direction == 1 else (len(a) - 1, len(b) - 1)
    assert dtw.extend(a, i, b, j, direction, dtw.scratch()) == pytest.approx(expected, abs=1e-4)


@given(seeds)
def test_alignment_equals_the_best_of_all_paths(seed):
    plot = np.random.default_rng(seed).random((6, 9), "f4")

    def best(p, q):
        if q >= 9 or p >= 6:
            return -np.inf
        if p == 5:
            return plot[p, q]
        double = plot[p + 1, q + 1] + best(p + 2, q + 1) if q < 8 else -np.inf
        return plot[p, q] + max(best(p + 1, q + 1), max(best(p + 1, q + 2), double) - dtw.WARP_COST)

    score, path = dtw.align(plot)
    assert score * 6 == pytest.approx(max(best(0, q) for q in range(9)), abs=1e-5)
    assert score * 6 == pytest.approx(plot[range(6), path].sum() - dtw.WARP_COST * (np.diff(path) != 1).sum(), abs=1e-5)


def every_pair(passage, a, other, b, step=3):
    i, j = (grid.ravel() for grid in np.meshgrid(patch_centres(a["time"], step), patch_centres(b["time"], step)))
    return match.verify(passage, a, i, pack(other, j, j), Addresses({other: b}))


def test_a_planted_word_is_matched_once_at_its_span_and_never_across_a_pause():
    rng = np.random.default_rng(1)
    word = babble(rng, 30)
    a = np.concatenate([babble(rng, 50), word, babble(rng, 50)])
    b = rows(np.concatenate([babble(rng, 80), said_again(rng, word, 0.83), babble(rng, 20)]))
    (found,) = every_pair(1, rows(a), 0, b)
    edges = [edge(found[side]) for side in "ab" for edge in (start_of, end_of)]
    assert edges == pytest.approx([51, 79, 81, 116], abs=2)
    (cut,) = every_pair(1, rows(a, np.arange(130) + 20 * (np.arange(130) >= 72)), 0, b)
    assert end_of(cut["a"]) <= 72


def test_a_repeat_within_one_passage_counts_but_not_the_main_diagonal():
    rng = np.random.default_rng(2)
    word = babble(rng, 25)
    both = rows(np.concatenate([babble(rng, 20), word, babble(rng, 60), said_again(rng, word), babble(rng, 20)]))
    (found,) = every_pair(0, both, 0, both)
    assert [start_of(found["a"]), start_of(found["b"])] == pytest.approx([106, 21], abs=2)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(13, 30), st.floats(0.6, 0.75)), max_size=80))
def test_thinning_equals_a_slow_greedy_choice(regions):
    matches = np.array([(pack(1, s, s + n), 0, 0, score) for s, n, score in regions], match.MATCH)
    kept = []
    for k in np.argsort(-matches["score"], kind="stable"):
        start, length, _ = regions[k]
        depths = [sum(regions[o][0] <= t < sum(regions[o][:2]) for o in kept) for t in range(start, start + length)]
        kept += [k] if np.mean(depths) < match.DEPTH else []
    assert match.thin(matches, matches["score"]).tolist() == kept


@pytest.mark.parametrize("speed", [1.0, 0.93])
def test_a_replay_keeps_its_timing_where_a_second_reading_does_not(speed):
    rng = np.random.default_rng(3)
    ident = babble(rng, 150)
    source = rows(np.concatenate([babble(rng, 100), ident, babble(rng, 200)]))
    later = rows(np.concatenate([babble(rng, 30), said_again(rng, ident, speed, 0.4), babble(rng, 60)]))
    matches = every_pair(1, later, 0, source)
    replays = find_replays(later, matches, {0: source}.get, lambda *_: 0.8)
    assert not len(find_replays(later, matches, {0: source}.get, lambda *_: 0.3))
    assert len(matches) > 1 and len(replays) == (speed == 1)
    if speed == 1:
        assert replays.tolist()[0] == pytest.approx((30, 180, 0, 100, 250), abs=12)
        assert is_replayed(matches, replays).all()
        spans = np.array([pack(0, 10, 30), pack(0, 150, 170), pack(1, 80, 100), pack(1, 210, 230)])
        sizes = {0: 450, 1: 240, 2: 240}
        assert muted(spans, {1: replays}, sizes).tolist() == [False, False, True, False]
        assert muted(spans, {1: replays, 2: replays}, sizes).tolist() == [False, True, True, False]
        assert not muted(spans[2:], {1: replays}, {1: 240}).any()
