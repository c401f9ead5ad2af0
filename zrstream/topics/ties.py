"""How alike stretches are: the cosine of their bags, against what is usual for both and for their two voices."""

import numpy as np
from scipy.spatial.distance import cdist

from zrstream.arrays import Floats, Ints, Mask
from zrstream.topics.bag import Sparse

MAX_ANCHORS = 2000  # other stretches are compared with these alone
POWER = 0.4  # many weak ties to a topic count for more than one strong tie
MAX_REACH = 10  # ranks
# A voice vector is noisy in a bad room. It is steadied by those of the stretch's ties that are within about this far.
STEADYING_REACH, OWN_SHARE = 1.36, 0.3
SURELY_SAME, SURELY_OTHER = 0.24, 0.78  # distances between steadied voices
# One voice's stretches share terms whatever their subject. The excess is measured, in nats, and overstated, because
# errors in the voices make it look smaller. It is bounded, so a subject that only one person talks about survives.
OVERSTATEMENT, MAX_EXCESS = 1.4, 0.6
FLOOR = 0.05  # of the usual cosine, before taking logarithms


class Kernel:
    """The likeness of any stretch to each anchor, which is about 1 for unrelated ones and 0 to itself."""

    def __init__(self, bags: Sparse, voices: Floats | None = None, seed: int = 0) -> None:
        anchors = np.sort(np.random.default_rng(seed).permutation(bags.shape[0])[:MAX_ANCHORS])
        self._bags, self.anchors, self._voices = bags, anchors, voices
        self._columns = bags[anchors].T.tocsr()
        totals = bags @ self._columns.sum(axis=1)
        totals[anchors] -= 1
        self._usual = np.sqrt(totals.clip(1e-3) / len(anchors)).astype(np.float32)
        cosines = self._cosines(anchors)
        self.among_anchors = cosines ** np.float32(POWER)
        if voices is not None:
            graph = neighbour_graph(self.among_anchors)
            self._anchor_voices = voices[anchors]
            for _ in range(2):
                self._anchor_voices = self._steadied(voices[anchors], graph)
            same = self._sameness(self._anchor_voices)
            self._excess = min(OVERSTATEMENT * _slope(same, np.log(cosines + FLOOR)), MAX_EXCESS)
            self.among_anchors *= np.exp(-POWER * self._excess * same)

    def rows(self, stretches: Ints) -> Floats:
        alike = self._cosines(stretches) ** np.float32(POWER)
        if self._voices is not None:
            same = self._sameness(self._steadied(self._voices[stretches], nearest(alike)))
            alike *= np.exp(-POWER * self._excess * same)
        return alike

    def _cosines(self, stretches: Ints) -> Floats:
        cosines = (self._bags[stretches] @ self._columns).toarray() * (stretches[:, None] != self.anchors)
        return cosines / self._usual[stretches, None] / self._usual[self.anchors]

    def _steadied(self, voices: Floats, ties: Floats) -> Floats:
        assert self._voices is not None
        shares = ties / (ties.sum(axis=1, keepdims=True) + 1e-9)
        shares *= np.exp(-((cdist(voices, self._voices[self.anchors]) / STEADYING_REACH) ** 4))
        return (OWN_SHARE * voices + shares @ self._anchor_voices) / (OWN_SHARE + shares.sum(axis=1, keepdims=True))

    def _sameness(self, voices: Floats) -> Floats:
        distances = cdist(voices, self._anchor_voices).astype(np.float32)
        return ((SURELY_OTHER - distances) / (SURELY_OTHER - SURELY_SAME)).clip(0, 1)


def _slope(x: Floats, y: Floats) -> float:
    """Of y on x, off the diagonal; and not under 0."""
    off = ~np.eye(len(x), dtype=bool)
    centred = x[off] - x[off].sum() / max(off.sum(), 1)
    return max(0.0, float(centred @ y[off]) / (float(centred @ centred) + 1e-6))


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
    np.put_along_axis(fading, np.argsort(-alike, axis=1, kind="stable"), np.exp(-np.arange(alike.shape[1]) / reach), 1)
    return (alike - np.median(alike, axis=1, keepdims=True)).clip(0) * fading


def neighbour_graph(alike: Floats) -> Floats:
    ties = nearest(alike)
    return (ties + ties.T + 1e-9).astype(np.float32)
