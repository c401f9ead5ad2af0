from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zrstream.graph.link import LINK, halves
from zrstream.graph.occurrence import OCCURRENCE
from zrstream.span import pack, passage_of, start_of
from zrstream.topics.bag import bags_of_terms
from zrstream.topics.boundary import LENGTH_POWER, MIN_STEPS, USUAL_STEPS, boundaries
from zrstream.topics.fit import fit_topics, plsa_on_terms
from zrstream.topics.metrics import agreement
from zrstream.topics.seeding import share_out
from zrstream.topics.subject import subject_starts

NO_LINKS = np.zeros(0, LINK)


def spoken(passages):
    """The occurrences of each passage's words, one every ten frames."""
    found = [
        (pack(passage, 10 * n, 10 * n + 20), word, 0.8, False)
        for passage, words in enumerate(passages)
        for n, word in enumerate(words)
    ]
    return np.array(found, OCCURRENCE), np.array([10 * len(words) for words in passages])


def talk(rng, length, *leanings, language=0):
    """Words that anyone may say; and for each leaning, that share of the words of one small group."""
    words = rng.integers(1000, size=length)
    for group, share in leanings:
        words = np.where(rng.random(length) < share, 1000 + 40 * group + rng.integers(40, size=length), words)
    return words + 10_000 * language


def fitted(passages, count=None, voices=None):
    occurrences, sizes = spoken(passages)
    bags = bags_of_terms(occurrences, pack(np.arange(len(sizes)), 0, 0), sizes)
    return fit_topics(bags, plsa_on_terms, count, None, "cold", 1, voices=voices)[0].mixtures


def nmi(truth, mixtures):
    return agreement(list(truth), mixtures.argmax(1).tolist())["nmi"]


@given(st.integers(0, 2**32 - 1), st.integers(1, 4 * MIN_STEPS - 1))
def test_boundaries_are_the_best_of_all(seed, steps):
    rng = np.random.default_rng(seed)
    cohering, leanings, costs = rng.normal(size=(steps, steps)), rng.normal(size=(steps, 3)), rng.random(steps)
    cohering += cohering.T

    def score(starts):
        parts = pairwise([*starts, steps])
        return sum(
            cohering[a:b, a:b].sum() / USUAL_STEPS ** (1 - LENGTH_POWER) / (b - a) ** LENGTH_POWER
            + leanings[a:b].sum(0).max()
            - costs[a]
            for a, b in parts
        )

    options = [(0, *cuts) for number in range(3) for cuts in combinations(range(1, steps), number)]
    allowed = [starts for starts in options if len(starts) == 1 or np.diff([*starts, steps]).min() >= MIN_STEPS]
    assert tuple(boundaries(cohering, leanings, costs)) == max(allowed, key=score)


def test_tapes_are_cut_where_the_subject_changes_and_not_where_a_passage_ends():
    rng, passages = np.random.default_rng(0), []
    for tape in range(8):
        words = np.concatenate([talk(rng, 300, ((tape + n) % 4, 0.2)) for n in range(3)])
        passages += [words[:450], words[450:]]
    occurrences, sizes = spoken(passages)
    starts = subject_starts(occurrences, NO_LINKS, np.arange(16), sizes, np.arange(16) // 2, np.zeros((16, 2), "f4"))
    assert 4500 * passage_of(starts) + start_of(starts) == pytest.approx(3000 * np.arange(24), abs=200)


def test_the_parts_of_one_story_stay_together_and_a_lone_tape_among_them_is_still_cut():
    rng = np.random.default_rng(0)
    stories = [
        np.concatenate([talk(rng, 200, (n % 6, 0.12), (6 + 2 * n + part, 0.1)) for part in range(2)]) for n in range(36)
    ]
    tape = np.concatenate([talk(rng, 200, (n, 0.12), (100 + n, 0.1)) for n in range(4)])
    occurrences, sizes = spoken([*stories, tape])
    starts = subject_starts(occurrences, NO_LINKS, np.arange(37), sizes, np.arange(37), np.zeros((37, 2), "f4"))
    assert (passage_of(starts) < 36).sum() <= 38
    assert start_of(starts[passage_of(starts) == 36]) == pytest.approx([0, 2000, 4000, 6000], abs=400)


def test_a_tape_is_cut_where_its_own_repeats_do_not_cross():
    rng = np.random.default_rng(0)
    occurrences, sizes = spoken([talk(rng, 600)])
    places = rng.integers(2980, size=(300, 2)) + 3000 * rng.integers(2, size=(300, 1))
    regions = pack(0, places, places + 20)
    links = halves(regions, regions, np.full(300, 0.7, "f4"), np.zeros(300, "f4"))
    tape = np.arange(1), sizes, np.arange(1), np.zeros((1, 2), "f4")
    assert start_of(subject_starts(occurrences, NO_LINKS, *tape)).tolist() == [0]
    assert start_of(subject_starts(occurrences, links, *tape)) == pytest.approx([0, 3000], abs=100)


def test_a_new_voice_starts_a_new_stretch():
    rng = np.random.default_rng(0)
    occurrences, sizes = spoken([talk(rng, 300) for _ in range(4)])
    starts = subject_starts(
        occurrences, NO_LINKS, np.arange(4), sizes, np.zeros(4, int), np.eye(2, dtype="f4")[[0, 0, 1, 1]]
    )
    assert starts.tolist() == [pack(0, 0, 0), pack(2, 0, 0)]


@pytest.mark.parametrize("count", [None, 7])
def test_each_language_has_its_own_topics(count):
    rng, truth = np.random.default_rng(0), [(0, n % 4) for n in range(48)] + [(1, n % 3) for n in range(18)]
    mixtures = fitted([talk(rng, 400, (topic, 0.06), language=language) for language, topic in truth], count)
    assert nmi(truth, mixtures) == pytest.approx(1)
    assert not (mixtures[:48].any(0) & mixtures[48:].any(0)).any()


def test_a_count_is_shared_out_in_proportion_and_within_limits():
    assert share_out(12, np.array([6, 2, 16]), np.array([99, 99, 99])).tolist() == [3, 1, 8]
    assert share_out(12, np.array([6, 2, 16]), np.array([99, 99, 4])).tolist() == [6, 2, 4]


def test_topics_follow_the_subject_when_voices_have_words_of_their_own():
    rng, (voices, subjects) = np.random.default_rng(0), np.divmod(np.arange(90) % 9, 3)
    passages = [
        talk(rng, 400, (subject, 0.04), (3 + voice, 0.06)) for voice, subject in zip(voices, subjects, strict=True)
    ]
    assert nmi(subjects, fitted(passages, 3)) < 0.3
    assert nmi(subjects, fitted(passages, 3, np.eye(3, dtype="f4")[voices])) > 0.9


def test_subjects_survive_when_each_has_one_speaker():
    rng, subjects = np.random.default_rng(0), np.arange(24) % 6
    passages = [talk(rng, 400, (subject, 0.04), (6 + subject, 0.03)) for subject in subjects]
    voices = np.eye(6, dtype="f4")[subjects] + rng.normal(0, 0.03, (24, 6)).astype("f4")
    assert nmi(subjects, fitted(passages, 6, voices)) > 0.9


def test_talk_on_other_subjects_has_no_topic_and_vague_topics_have_low_weights():
    rng = np.random.default_rng(0)
    clear = fitted([talk(rng, 400, (n % 4 if n < 60 else n, 0.1)) for n in range(66)], 4)
    assert clear[:60].max(1).min() > 0.9 and not clear[60:].any()
    assert clear[:60].sum(1) == pytest.approx(1)
    assert np.median(fitted([talk(rng, 400) for _ in range(60)], 4).max(1)) < 0.7
