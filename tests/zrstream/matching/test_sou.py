from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import RATE, speech
from scipy import signal

from zrstream.encoder.cepstra import CepstralModel
from zrstream.frames import DIMENSIONS, quantise, unit_length
from zrstream.matching.hmm import forward_backward
from zrstream.matching.posteriorgram import posteriorgram
from zrstream.matching.sou import SelfOrganised, segment
from zrstream.topics.metrics import agreement


@given(st.integers(0, 2**32 - 1), st.lists(st.booleans(), min_size=1, max_size=5))
def test_forward_backward_equals_a_sum_over_every_path(seed, starts):
    rng, count = np.random.default_rng(seed), len(starts)
    likelihoods, transitions = rng.uniform(0.01, 1, (count, 3)).astype("f4"), rng.dirichlet([1] * 3, 3).astype("f4")
    posteriors, moves = np.zeros((count, 3)), np.zeros((3, 3))
    for path in product(range(3), repeat=count):
        steps = [(path[t - 1], path[t]) for t in range(1, count) if not starts[t]]
        chance = likelihoods[range(count), path].prod() * np.prod([transitions[step] for step in steps])
        posteriors[range(count), path] += chance
        for step in steps:
            moves[step] += chance
    trellis, total = forward_backward(likelihoods, transitions, np.array(starts)), posteriors[0].sum()
    assert trellis.posteriors == pytest.approx(posteriors / total, abs=1e-5)
    assert trellis.moves(transitions) == pytest.approx(moves / total, abs=1e-5)


def spoken(seed, phones, noise):
    rng, sounds = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(12, DIMENSIONS))
    said = np.repeat(np.cumsum(rng.integers(1, 12, phones)) % 12, rng.integers(4, 9, phones))
    return said, (sounds[said] + rng.normal(0, noise, (len(said), DIMENSIONS))).astype("f4")


def test_segments_end_where_the_sound_changes_and_at_pauses():
    said, vectors = spoken(1, 30, 0)
    times = np.arange(len(said)) + 50 * (np.arange(len(said)) >= (pause := np.flatnonzero(np.diff(said))[4] + 1))
    edges = segment(unit_length(vectors), times)
    assert pause in edges and edges.tolist() == [0, *np.flatnonzero(np.diff(said)) + 1, len(said)]


def test_units_learn_planted_phones_that_single_frames_hardly_show():
    _, vectors = spoken(1, 3000, 2.5)
    units = SelfOrganised.unpack(SelfOrganised.learn(quantise(vectors), np.arange(len(vectors))).packed())
    said, vectors = spoken(2, 500, 2.5)
    rows = posteriorgram(quantise(vectors), np.arange(len(said)), units)
    assert agreement(said.tolist(), rows["unit"][:, 0].tolist())["purity"] > 0.9
    assert ((rows["root"] / 255) ** 2).sum(axis=1) == pytest.approx(1, abs=0.02)


def test_units_survive_a_sound_that_never_changes():
    frames = quantise(np.ones((2000, DIMENSIONS), "f4"))
    assert np.isfinite(SelfOrganised.learn(frames, np.arange(2000)).logits(-frames, np.arange(2000))).all()


def test_cepstra_ignore_the_level_and_most_of_the_channel():
    samples = speech(1)[RATE : 9 * RATE]
    coloured = 0.01 * signal.lfilter([1, -0.6], [1], samples).astype("f4")
    a, b = (unit_length(CepstralModel().encode(x).phonetic) for x in (samples, coloured))
    assert len(a) == 400 and (a * b).sum(axis=1).mean() > 0.95
    assert np.isfinite(CepstralModel().encode(np.zeros(320 * 13, "f4")).phonetic).all()
