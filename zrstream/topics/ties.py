"""How alike stretches are: the cosine of their bags, against what is usual for both and for their two voices."""

import numpy as np

from zrstream.arrays import Floats, Ints, Mask
from zrstream.topics.bag import Sparse
from zrstream.topics.familiarity import Familiarity

MAX_ANCHORS = 2000  # other stretches are compared with these alone
POWER = 0.4  # many weak ties to a topic count for more than one strong tie
MAX_REACH = 10  # ranks


class Kernel:
    """The likeness of any stretch to each anchor, which is about 1 for unrelated ones and 0 to itself."""

    def __init__(self, bags: Sparse, voices: Floats | None = None, seed: int = 0) -> None:
        anchors = np.sort(np.random.default_rng(seed).permutation(bags.shape[0])[:MAX_ANCHORS])
        self._bags, self.anchors, self._voices = bags, anchors, voices
        self._columns = bags[anchors].T.tocsr()
        totals = bags @ self._columns.sum(axis=1)
        totals[anchors] -= 1
        self._usual = _usual(totals, len(anchors))
        self.among_anchors = alike = self._by_terms(anchors)
        if voices is not None:
            self._familiarity = Familiarity(alike, voices[anchors])
            self.among_anchors = self._without_voices(anchors, alike)

    def rows(self, stretches: Ints) -> Floats:
        return self._without_voices(stretches, self._by_terms(stretches))

    def _by_terms(self, stretches: Ints) -> Floats:
        cosines = (self._bags[stretches] @ self._columns).toarray() * (stretches[:, None] != self.anchors)
        return _against_usual(cosines, self._usual[stretches], self._usual[self.anchors])

    def _without_voices(self, stretches: Ints, alike: Floats) -> Floats:
        if self._voices is None:
            return alike
        return self._familiarity.removed(alike, self._voices[stretches], stretches[:, None] != self.anchors)


def among(cosines: Floats, voices: Floats) -> Floats:
    """What a `Kernel` gives among a few stretches whose cosines are known."""
    others = ~np.eye(len(cosines), dtype=bool)
    usual = _usual((cosines := cosines * others).sum(axis=1), len(cosines))
    return Familiarity(alike := _against_usual(cosines, usual, usual), voices).removed(alike, voices, others)


def _usual(totals: Floats, count: int) -> Floats:
    return np.sqrt(totals.clip(1e-3) / count).astype(np.float32)


def _against_usual(cosines: Floats, rows: Floats, columns: Floats) -> Floats:
    return (cosines / rows[:, None] / columns) ** np.float32(POWER)


def centred(alike: Floats, counted: Mask | None = None) -> Floats:
    """How far each pair is above what is usual for both, in standard deviations.

    It is 0 on the diagonal, or wherever a pair is not `counted`.
    """
    counted = ~np.eye(len(alike), dtype=bool) if counted is None else counted
    usual = (alike * counted).sum(axis=1) / counted.sum(axis=1, dtype=np.float32).clip(1)
    excess = (alike - usual - usual[:, None] + usual.mean()) * counted
    return excess / (excess.std() + 1e-6)


def mean_by_topic(alike: Floats, topics: Ints, count: int, among_anchors: bool = False) -> Floats:
    """Each row's mean over each topic's columns, or -1 if it has none. An anchor is left out of its own topic."""
    members = (topics[:, None] == np.arange(count)).astype(np.float32)
    sizes = members.sum(axis=0)
    return np.where(sizes > 0, alike @ members / np.maximum(sizes - members if among_anchors else sizes, 1), -1)


def blocks(stretches: Ints) -> list[Ints]:
    """In parts that are small enough to compare with the anchors at once."""
    return [stretches[start : start + MAX_ANCHORS] for start in range(0, len(stretches), MAX_ANCHORS)]


def nearest(alike: Floats) -> Floats:
    """Each row's ties above its median, fading with their rank."""
    reach = min(0.7 * np.sqrt(alike.shape[1]), MAX_REACH)
    fading = np.empty_like(alike)
    np.put_along_axis(fading, _descending(alike), np.exp(-np.arange(alike.shape[1]) / reach), 1)
    return (alike - np.median(alike, axis=1, keepdims=True)).clip(0) * fading


def _descending(rows: Floats) -> Ints:
    """A stable `argsort` of each row, the highest first. Sorting whole numbers that hold the column is much faster."""
    bits = np.ascontiguousarray(0 - rows, np.float32).view(np.int32).astype(np.int64)
    return np.sort(np.where(bits < 0, bits ^ 0x7FFFFFFF, bits) << 32 | np.arange(rows.shape[1]), axis=1) & 0xFFFFFFFF


def neighbour_graph(alike: Floats) -> Floats:
    ties = nearest(alike)
    return (ties + ties.T + 1e-9).astype(np.float32)
