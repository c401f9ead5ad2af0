import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from zrstream.frames import unit_length
from zrstream.kmeans import clusters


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


def test_identical_points_share_a_cluster():
    labels = clusters(np.eye(2, dtype="f4")[[0, 0, 1, 1, 1]], 4, np.random.default_rng(0), 2)
    assert labels.tolist() in ([0, 0, 1, 1, 1], [1, 1, 0, 0, 0])
