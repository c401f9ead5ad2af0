"""K-means by cosine, on points of length 1."""

import numpy as np

from zrstream.arrays import Floats, Ints
from zrstream.frames import unit_length
from zrstream.groups import distinct, sum_by_group
from zrstream.highest import nearest_centres
from zrstream.spread import ALONE, Spread

MAX_ITERATIONS = 30
REGION_POINTS = 500  # that place each region


def spherical_means(
    points: Floats, count: int, rng: np.random.Generator, iterations: int = 10, spread: Spread = ALONE
) -> Floats:
    """Starting from the first points."""
    means = rng.normal(size=(count, points.shape[1])).astype(np.float32)
    means[: len(points)] = points[:count]
    return refined(points, unit_length(means), iterations, spread)


def clusters(points: Floats, count: int, rng: np.random.Generator, tries: int) -> Ints:
    """Each point's cluster, from the best of some starts. Identical points may leave fewer than `count`."""
    tables = (points @ refined(points, _far_apart(points, count, rng), MAX_ITERATIONS).T for _ in range(tries))
    return np.unique(max(tables, key=lambda table: table.max(axis=1).sum()).argmax(axis=1), return_inverse=True)[1]


def refined(points: Floats, means: Floats, iterations: int, spread: Spread = ALONE) -> Floats:
    before = None
    for _ in range(iterations):
        nearest = nearest_centres(points, means, spread=spread).ravel()
        if before is not None and (nearest == before).all():
            break
        means, before = unit_length(means + sum_by_group(nearest, points, len(means))), nearest
    return means


def refined_apart(points: Floats, count: int, regions: int, iterations: int, spread: Spread = ALONE) -> Floats:
    """Starting from the first points. Each region is clustered alone, which divides the work by their number."""
    centres = refined(points[: regions * REGION_POINTS], points[:regions], iterations, spread)
    homes = nearest_centres(points, centres, spread=spread).ravel()
    members = (np.flatnonzero(homes == home) for home in distinct(homes[:count]))
    return np.concatenate([refined(points[own], points[own[own < count]], iterations, spread) for own in members])


def _far_apart(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007): each is the best of a few, drawn by squared distance."""
    chosen, gaps = [], np.full(len(points), 2, np.float32)
    for _ in range(count):
        drawn = np.searchsorted(totals := np.cumsum(gaps), rng.random(2 + int(np.log(count))) * totals[-1])
        left = np.minimum(gaps, (1 - points[drawn] @ points.T).clip(0))
        best = left.sum(axis=1).argmin()
        chosen.append(drawn[best])
        gaps = left[best]
    return points[chosen]
