import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import normalized_mutual_info_score

from zrstream.graph.occurrence import OCCURRENCE
from zrstream.span import pack
from zrstream.spread import Spread
from zrstream.topics import plsa, ties
from zrstream.topics.bag import Sparse, bags_of_terms, count
from zrstream.topics.fit import fit_topics, plsa_on_terms
from zrstream.topics.lltm import LinkSets, lltm
from zrstream.topics.metrics import agreement
from zrstream.topics.summary import whole_words, wpmi

seeds = st.integers(0, 2**32 - 1)


def planted(passages, topics=5):
    """Each passage has 30 words of its topic among 120 that any passage may say. A longer archive starts the same."""
    rng, found = np.random.default_rng(0), []
    for passage in range(passages):
        words = [*(1000 + 100 * (passage % topics) + rng.integers(60, size=30)), *rng.integers(1000, size=120)]
        found += [(pack(passage, 40 * n, 40 * n + 25), word, 0.8, False) for n, word in enumerate(words)]
    return bags_of_terms(np.array(found, OCCURRENCE), pack(np.arange(passages), 0, 0), np.full(passages, 6000))


def nmi(topics, count=5):
    return agreement([n % count for n in range(len(topics.mixtures))], topics.mixtures.argmax(1).tolist())["nmi"]


@given(seeds)
def test_a_step_of_plsa_equals_the_dense_equations(seed):
    rng = np.random.default_rng(seed)
    counts, theta, phi = (
        rng.poisson(1, (5, 12)).astype(float) + np.eye(5, 12),
        rng.dirichlet([1] * 3, 5),
        rng.dirichlet([1] * 12, 3).T,
    )
    posterior = (theta[:, None] * phi) ** plsa.TEMPER
    expected = counts[..., None] * posterior / posterior.sum(2, keepdims=True)
    mixtures, words = plsa.Expectation(bags := Sparse(counts), theta, phi).maximise(bags.data, np.zeros(1))
    assert mixtures == pytest.approx(expected.sum(1) / counts.sum(1, keepdims=True))
    assert words == pytest.approx(expected.sum(0) / expected.sum((0, 1)))


def test_em_gives_the_same_on_threads_and_in_blocks(monkeypatch):
    rng = np.random.default_rng(0)
    bags, start = Sparse(rng.poisson(1, (50, 40)).astype("f4")), rng.dirichlet([1] * 3, 50)
    alone = plsa.plsa(bags, start)
    monkeypatch.setattr(plsa, "BLOCK_ROWS", 7)
    assert np.array_equal(plsa.plsa(bags, start, spread=Spread(3)).mixtures, alone.mixtures)


@given(st.lists(st.sampled_from([0.0, -0.0, 1.0, -1.0]) | st.floats(width=32, allow_nan=False), min_size=1))
def test_ties_are_ranked_as_by_a_stable_sort(row):
    rows = np.array([row, row[::-1]], np.float32)
    assert np.array_equal(ties._descending(rows), np.argsort(-rows, axis=1, kind="stable"))


def link_sets(rng, words, passages, errors):
    """Each interval links to five of its own word, and starts in a wrong word now and then."""
    targets = np.array([rng.choice(np.flatnonzero(words == word), 5) for word in words]).ravel()
    links = count(np.repeat(np.arange(len(words)), 5), targets, (len(words), len(words)))
    starts = np.where(rng.random(len(words)) < errors, rng.permutation(words), words)
    return LinkSets((links + links.T).sign(), passages, starts, rng.uniform(0.5, 1, len(words)))


@given(seeds)
def test_em_never_lowers_its_objective(seed):
    rng = np.random.default_rng(seed)
    start = rng.dirichlet([1] * 3, 10)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plsa, "TOLERANCE", -1)
        patch.setattr(plsa, "MAX_ITERATIONS", 25)
        fits = [
            plsa.plsa(Sparse(rng.poisson(0.7, (10, 30)).astype("f4")), start),
            lltm(link_sets(rng, rng.integers(12, size=150), np.arange(150) // 15, 0.3), 12, start),
        ]
    for fit in fits:
        assert len(fit.objectives) == 25
        assert np.diff(fit.objectives).min() > -1e-6


def test_both_models_recover_planted_topics_from_a_poor_start():
    rng, truth = np.random.default_rng(0), np.arange(30) % 3
    start = 0.1 * np.eye(3)[np.where(rng.random(30) < 0.3, rng.integers(3, size=30), truth)] + 0.3
    passages = np.repeat(np.arange(30), 20)
    words = 8 * truth[passages] + rng.integers(8, size=600)
    for fit in (
        plsa.plsa(count(passages, words, (30, 24)), start),
        lltm(link_sets(rng, words, passages, 0.2), 24, start),
    ):
        assert fit.mixtures.argmax(1).tolist() == truth.tolist()
        assert fit.words.argmax(1).tolist() == (np.arange(24) // 8).tolist()


@pytest.mark.parametrize(("passages", "count"), [(40, 3), (100, 5), (240, 16), (450, 75)])
def test_the_number_of_topics_is_found(passages, count):
    topics, _, _ = fit_topics(planted(passages, count), plsa_on_terms, None, None, "cold", 1)
    assert len(topics.ids) == count
    assert nmi(topics, count) > 0.97


def test_passages_beyond_the_anchors_get_their_topics(monkeypatch):
    monkeypatch.setattr(ties, "MAX_ANCHORS", 50)
    assert nmi(fit_topics(planted(200), plsa_on_terms, 5, None, "cold", 1)[0]) > 0.97


@pytest.mark.parametrize("cold", [False, True])
def test_a_warm_start_keeps_the_ids_and_needs_a_third_of_the_iterations(cold):
    before, _, _ = fit_topics(planted(100), plsa_on_terms, 5, None, "cold", 1)
    previous = plsa.Topics(before.ids, np.pad(before.mixtures, ((0, 10), (0, 0))), before.terms, before.words)
    after, _, warm_steps = fit_topics(planted(110), plsa_on_terms, 5, previous, "either" if cold else "warm", 6)
    _, _, cold_steps = fit_topics(planted(110), plsa_on_terms, 5, None, "cold", 1)
    assert 3 * len(warm_steps) <= len(cold_steps)
    assert (after.ids[after.mixtures.argmax(1)][:100] == before.ids[before.mixtures.argmax(1)]).all()
    assert nmi(after) > 0.97


def test_wpmi_by_hand():
    assert wpmi(np.array([3 / 8, 1 / 8]), np.array([0.5, 0.5]), 0.5) == pytest.approx(
        [3 / 8 * np.log(1.5), 1 / 8 * np.log(0.5)]
    )


def test_clips_widen_to_a_pause_that_is_near():
    times = np.r_[100:160, 200:230]
    assert whole_words(times, 5, 30) == (99, 133)
    assert whole_words(times, 20, 55) == (117, 160)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_metrics_equal_their_definitions(pairs):
    labels, topics = zip(*pairs, strict=True)
    found = agreement(labels, topics)
    precision = np.mean([pairs.count(pair) / topics.count(pair[1]) for pair in pairs])
    recall = np.mean([pairs.count(pair) / labels.count(pair[0]) for pair in pairs])
    assert found["nmi"] == pytest.approx(normalized_mutual_info_score(labels, topics), abs=1e-6)
    assert found["b_cubed"] == pytest.approx(2 * precision * recall / (precision + recall))
    assert found["entropy"] == pytest.approx(
        -np.mean([np.log2(pairs.count(p) / topics.count(p[1])) for p in pairs]), abs=1e-9
    )
    assert found["purity"] == pytest.approx(
        sum(max(pairs.count((n, t)) for n in range(4)) for t in range(4)) / len(pairs)
    )
