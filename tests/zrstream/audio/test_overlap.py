import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zrstream.audio.diagonal import BREAK_EVEN
from zrstream.audio.overlap import MARGIN, MIN_GAIN, Finder, copy_offset, is_same


def noisy(sound, rng, share):
    flips = np.packbits(rng.random((len(sound), 8)) < share, axis=1).ravel()
    return np.where(sound > 0, sound ^ flips, 0).astype(np.uint8)


def slow_offsets(a, b):
    """Those at which some run of frames gains enough, by trying every one."""
    found = set()
    for offset in range(1 - len(a), len(b)):
        times = np.arange(max(0, -offset), min(len(a), len(b) - offset))
        totals = np.cumsum([0, *(1 - np.bitwise_count(a[times] ^ b[times + offset]) / 4 - BREAK_EVEN)])
        if (totals - np.minimum.accumulate(totals)).max() >= MIN_GAIN:
            found.add(offset)
    return found


@given(st.integers(0, 2**32 - 1))
def test_the_finder_gives_the_offsets_of_an_exhaustive_search_and_covers_each_piece(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(1, 256, (2, 700), np.uint8)
    pieces = [(int(rng.integers(0, 550)), at) for at in (20, 380)]
    for start, at in pieces:
        b[at : at + 150] = noisy(a[start : start + 150], rng, 0.1)
    found = Finder(b[::-1], a).overlaps(b)[1]
    assert {offset for *_, offset in found} == slow_offsets(a, b)
    for start, at in pieces:
        assert any(o == at - start and start - 2 * MARGIN < s <= start and start + 150 <= e for s, e, o in found)


def test_a_copy_may_lack_speech_and_the_same_sound_may_not():
    rng = np.random.default_rng(0)
    whole = rng.integers(1, 256, 3000, np.uint8)
    (gapped := whole.copy())[1000:1030] = 0
    assert copy_offset(noisy(whole[700:1500], rng, 0.15), whole) == 700 and copy_offset(gapped, whole) == 0
    assert copy_offset(whole, whole[:2000]) is None and copy_offset(whole[::-1], whole) is None
    assert is_same(whole, noisy(whole, rng, 0.05)) and not is_same(whole, gapped) and not is_same(gapped, whole)
