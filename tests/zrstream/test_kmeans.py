import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from zrstream.frames import unit_length
from zrstream.kmeans import clusters, refined, refined_apart


def tightness(points, labels):
    return sum(np.linalg.norm(points[labels == label].sum(axis=0)) for label in set(labels))


@given(st.integers(0, 2**32 - 1), st.integers(1, 12))
def test_clusters_are_as_tight_as_those_of_scikit_learn(seed, count):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(count, 12))
    points = unit_length((centres[rng.integers(count, size=200)] + 0.4 * rng.normal(size=(200, 12))).astype("f4"))
    labels = clusters(points, count, rng, 3)
    assert set(labels) == set(range(count))
    assert tightness(points, labels) > 0.97 * tightness(points, KMeans(count, random_state=0).fit_predict(points))


def test_means_found_region_by_region_are_nearly_as_good():
    rng = np.random.default_rng(0)
    points = unit_length(rng.normal(size=(300, 12))[rng.integers(300, size=6000)] + rng.normal(size=(6000, 12)) / 2)
    points, held = np.split(points.astype("f4"), [5000])
    whole, apart = refined(points, points[:200], 4), refined_apart(points, 200, 10, 4)
    assert refined_apart(points, 200, 1, 4) == pytest.approx(whole) and apart.shape == whole.shape
    drawn, best, found = ((held @ means.T).max(axis=1).mean() for means in (points[:200], whole, apart))
    assert found - drawn > 0.7 * (best - drawn) > 0


def test_identical_points_share_a_cluster():
    labels = clusters(np.eye(2, dtype="f4")[[0, 0, 1, 1, 1]], 4, np.random.default_rng(0), 2)
    assert labels.tolist() in ([0, 0, 1, 1, 1], [1, 1, 0, 0, 0])
