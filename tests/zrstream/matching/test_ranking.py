import numpy as np

from zrstream.frames import DIMENSIONS, as_floats, quantise
from zrstream.matching.ranking import likeness, sureness, template_of, warped

PHONES = np.random.default_rng(0).normal(size=(8, DIMENSIONS))
WORD, NEAR, FAR = [0, 1, 2, 3], [0, 1, 2, 4], [5, 6, 7, 4]


def said(phones, count, seed, lengths=4, noise=1.5):
    vectors = np.repeat(PHONES[phones], lengths, axis=0)
    return quantise((vectors + np.random.default_rng(seed).normal(0, noise, (count, *vectors.shape))).astype("f4"))


PLACES = np.concatenate([said(WORD, 8, 1), said(NEAR, 8, 2), said(FAR, 20, 3)])


def test_examples_of_any_timing_make_one_clearer_template():
    examples = [said(WORD, 1, n, lengths)[0] for n, lengths in enumerate([4, [3, 4, 3, 2], [6, 4, 7, 5], 3, 5])]
    clean, template = as_floats(said(WORD, 1, 0, noise=0)[0]), template_of(examples)
    assert warped(examples, template).shape == (5, *clean.shape)
    assert (as_floats(template) * clean).sum() > 1.25 * (as_floats(examples[0]) * clean).sum()


def test_the_word_comes_before_one_like_it_and_that_before_others():
    scores = likeness(PLACES, said(WORD, 1, 4), PLACES[:0])
    assert scores[:8].min() > scores[8:16].max() and scores[8:16].min() > scores[16:].max()
    assert 1 > sureness(scores[0]) > 0.5 > sureness(scores[-1]) > 0


def test_a_rejection_lowers_what_is_like_it_and_not_the_word():
    before, after = (likeness(PLACES, said(WORD, 1, 4), said(NEAR, count, 5)) for count in (0, 1))
    assert (before - after)[8:16].min() > 0.04 > np.abs(before - after)[:8].max()


def test_one_place_can_be_ranked():
    assert np.isfinite(likeness(PLACES[:1], PLACES[1:2], PLACES[:0])).all()
