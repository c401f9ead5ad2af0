"""Vocabularies: groups of speech, such as languages, that share far more words inside than with the rest."""

from collections.abc import Callable

import numpy as np
import scipy.sparse.linalg

from zrstream.arrays import Doubles, Ints, Mask
from zrstream.timebase import FRAME_RATE

Product = Callable[[Doubles], Doubles]

# The second eigenvalue of a random walk on the ties. Subjects, voices and rooms in one language reach 0.3, and a few
# short texts on distinct subjects 0.45. Two languages that sound somewhat alike have 0.6, or 0.54 in half an hour.
APART = 0.5
MIN_FRAMES, MIN_MEMBERS = 300 * FRAME_RATE, 4  # less speech than this is a topic, not a vocabulary
# A short clip has so few ties that chance would set it apart, so each member is also tied to all the others, as
# strongly as this much speech usually is.
PRIOR_FRAMES = 10 * FRAME_RATE


def vocabularies(ties: Callable[[Ints], Product], sizes: Ints, least_prior: float = 0.0) -> Ints:
    """A group, from 0 up, for each member of a graph. `sizes` are their frames.

    `ties` gives the product with the symmetric matrix of the ties among some members, each one's own tie left out.
    """
    groups, waiting = np.zeros(len(sizes), np.int64), [np.arange(len(sizes))]
    while waiting:
        members = waiting.pop()
        if (side := _split(ties(members), sizes[members], least_prior)) is not None:
            groups[members[side]] = groups.max() + 1
            waiting += [members[side], members[~side]]
    return _by_own_ties(ties(np.arange(len(sizes))), groups) if groups.any() else groups


def _by_own_ties(ties: Product, groups: Ints) -> Ints:
    """The prior draws a member with few ties, such as a noisy one, to the middle. Its own say where it belongs."""
    into = np.array([ties(1.0 * (groups == group)).clip(0) for group in range(groups.max() + 1)])
    shares = into / into.sum(axis=1, keepdims=True).clip(1e-9)
    return np.unique(np.where(into.sum(axis=0) > 1e-6, shares.argmax(axis=0), groups), return_inverse=True)[1]


def _split(ties: Product, sizes: Ints, least_prior: float) -> Mask | None:
    """One of two groups along the walk's slowest direction, if they are apart and large enough."""
    degrees = ties(np.ones(len(sizes))).clip(0)
    if len(sizes) < 2 * MIN_MEMBERS or sizes.sum() < 2 * MIN_FRAMES or degrees.sum() < 1e-3:
        return None
    prior = max(PRIOR_FRAMES * degrees.sum() / sizes.sum(), least_prior)
    scale = (degrees + prior) ** -0.5

    def walk(vector: Doubles) -> Doubles:
        return scale * (ties(scale * vector) + prior * (scale * vector).mean())

    operator = scipy.sparse.linalg.LinearOperator((len(sizes), len(sizes)), walk, dtype=np.float64)
    start = np.random.default_rng(0).random(len(sizes))
    values, axes = scipy.sparse.linalg.eigsh(operator, 2, which="LA", v0=start, ncv=8, tol=0.01)
    if values[0] < APART:
        return None
    places = axes[:, 0] * scale
    order, counts = np.argsort(places, kind="stable"), np.arange(1, len(sizes))
    below = np.cumsum(places[order] - places.mean())[:-1]
    side = np.zeros(len(sizes), bool)
    side[order[: 1 + np.argmax(below**2 / (counts * counts[::-1]))]] = True  # two means, solved exactly
    large = all(part.sum() >= MIN_MEMBERS and sizes[part].sum() >= MIN_FRAMES for part in (side, ~side))
    return side if large else None
