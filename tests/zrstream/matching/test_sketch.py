import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import babble, rows, units

from zrstream.addresses import Addresses
from zrstream.matching import dtw, sketch
from zrstream.span import end_of, pack, passage_of, start_of
from zrstream.spread import Spread


def slow_extension(table, i, units_there, j, direction, frames):
    gains, best, length = dict.fromkeys((-1, 0, 1), 0.0), 0.0, 0
    for p in range(frames):
        reached = {}
        for diagonal in range(min(gains) - 1, max(gains) + 2):
            column = i + direction * (p + diagonal)
            here = table[units_there[j + direction * p], column] if 0 <= column < table.shape[1] else -1e9
            here -= sketch.BREAK_EVEN
            same, slower, faster = (gains.get(diagonal + k, -1e9) for k in (0, 1, -1))
            reached[diagonal] = max(same + here, max(slower + min(here, 0), faster + 2 * here) - sketch.WARP_COST)
        gains = {diagonal: gain for diagonal, gain in reached.items() if abs(diagonal) < sketch.MIDDLE}
        if (top := max(gains.values())) < best - dtw.GIVE_UP:
            break
        best, length = max(best, top), p + 1 if top > best else length
    return best, length


@given(st.integers(0, 2**32 - 1))
def test_an_alignment_equals_a_slow_one_and_stops_at_a_pause(seed):
    rng = np.random.default_rng(seed)
    vectors, pause = babble(rng, 60), int(rng.integers(1, 60))
    a, b = rows(vectors, np.arange(60) + 9 * (np.arange(60) >= pause)), rows(vectors[3:50] + 0.4 * babble(rng, 47))
    table, there, i = sketch.likenesses(a, units()), sketch.sketch_of(b), np.arange(4, 49, 4)
    gains, spans = sketch.alignments(a, table, i, pack(0, i - 3, i - 3), Addresses({0: there}))
    for centre, gain, span in zip(i.tolist(), gains, spans, strict=True):
        after, before = (pause if centre < pause else 60) - centre, centre - (pause if centre > pause else 0)
        ahead, more = slow_extension(table, centre, there, centre - 3, 1, min(after, 50 - centre, dtw.REACH))
        behind, less = slow_extension(table, centre - 1, there, centre - 4, -1, min(before, centre - 3, dtw.REACH))
        assert (gain, start_of(span), end_of(span)) == pytest.approx(
            (ahead + behind, centre - less, centre + more), abs=1e-3
        )


def test_the_shortlist_prefers_the_whole_word_and_then_another_voice(monkeypatch):
    monkeypatch.setattr(sketch, "BLOCK_FRAMES", 100)
    rng, known = np.random.default_rng(0), units().directions
    word = np.repeat(known[:8], 4, axis=0)
    query = rows(np.concatenate([babble(rng, 130), word, babble(rng, 30)]))
    said = [word, word, np.concatenate([word[:22], babble(rng, 10)]), babble(rng, 32)]
    sketches = Addresses(
        {n: sketch.sketch_of(rows(np.concatenate([babble(rng, 20), each]))) for n, each in enumerate(said)}
    )
    centres = np.repeat([20, 140, 146], 4)
    candidates = pack(np.tile(np.arange(4), 3), at := np.repeat([30, 30, 36], 4), at)

    def chosen(depth, handicaps):
        kept = sketch.shortlist(query, units(), centres, candidates, sketches, np.float32(handicaps), depth, Spread(2))
        return set(passage_of(candidates[kept]).tolist())

    assert chosen(1, [0.1, 0, 0, 0]) == {1} and chosen(1, [0, 0.1, 0, 0]) == {0}
    assert chosen(2, [0] * 4) == {0, 1} and chosen(9, [0] * 4) == {0, 1, 2}
