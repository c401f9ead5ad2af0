"""Where EM starts: a spectral clustering of passages, which also chooses the number of topics."""

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from scipy.special import entr, rel_entr
from sklearn.cluster import KMeans

from zrstream.arrays import Floats, Ints
from zrstream.frames import unit_length
from zrstream.topics.bag import Sparse

MAX_ANCHORS = 2000
MAX_AUTOMATIC = 60
TOPIC_COST = 0.1  # for each nat that it takes to name a passage's topic
POWER = 0.4  # many weak ties to a topic count for more than one strong tie
WARM_MARGIN = 0.03  # of surprise; short of it the cold start wins, so that the order of arrival hardly matters


def seed_topics(bags: Sparse, count: int | None, previous: Ints | None, cold: bool, seed: int = 0) -> Ints:
    """A topic, from 0 up, for each passage; none of the bags is empty.

    `previous` holds earlier topics, and -1 for new passages. With `cold`, a fresh clustering competes with those.
    """
    anchors = np.sort(np.random.default_rng(seed).permutation(bags.shape[0])[:MAX_ANCHORS])
    kernel = Kernel(bags, anchors)
    alike = kernel.rows(anchors)
    graph = neighbour_graph(alike)
    chosen, topics = None, np.full(bags.shape[0], -1)
    if previous is not None and (previous[anchors] >= 0).any():
        warm = reassign(alike, previous[anchors])
        if count is None or len(np.unique(warm)) == count:
            chosen, topics = warm, np.where(np.isin(previous, warm), previous, -1)
    if cold or chosen is None:
        fresh = spectral_clusters(alike, graph, count, seed)
        if chosen is None or surprise(graph, fresh) > surprise(graph, chosen) - WARM_MARGIN:
            chosen, topics = fresh, np.full_like(topics, -1)

    topics[anchors] = chosen
    rest = np.flatnonzero(topics < 0)
    for start in range(0, len(rest), MAX_ANCHORS):
        part = rest[start : start + MAX_ANCHORS]
        topics[part] = _mean_by_topic(kernel.rows(part), chosen, 0).argmax(axis=1)
    return np.unique(topics, return_inverse=True)[1]


class Kernel:
    """The similarity of any passage to each anchor, relative to what is usual for both."""

    def __init__(self, bags: Sparse, anchors: Ints) -> None:
        self._bags, self._anchors = bags, anchors
        self._columns = bags[anchors].T.tocsr()
        totals = bags @ self._columns.sum(axis=1)
        totals[anchors] -= 1
        self._usual = np.sqrt(totals.clip(1e-3) / len(anchors)).astype(np.float32)

    def rows(self, passages: Ints) -> Floats:
        cosines = (self._bags[passages] @ self._columns).toarray() * (passages[:, None] != self._anchors)
        return (cosines / self._usual[passages, None] / self._usual[self._anchors]) ** np.float32(POWER)


def neighbour_graph(alike: Floats) -> Floats:
    """Ties above each passage's median, fading with their rank."""
    ranks = np.argsort(np.argsort(-alike, axis=1, kind="stable"), axis=1)
    reach = min(0.7 * np.sqrt(len(alike)), 10)
    ties = (alike - np.median(alike, axis=1, keepdims=True)).clip(0) * np.exp(-ranks / reach)
    return (ties + ties.T + 1e-9).astype(np.float32)


def spectral_clusters(alike: Floats, graph: Floats, count: int | None, seed: int) -> Ints:
    """The clustering of highest surprise, into `count` topics or into any number."""
    size = len(graph)
    most = min(count or min(MAX_AUTOMATIC, max(2, size // 3)), size)
    regular = graph + 0.1 * graph.mean()
    scale = regular.sum(axis=1) ** -0.5
    wanted = [max(0, size - most - 2), size - 1]
    values, axes = scipy.linalg.eigh(regular * scale * scale[:, None], subset_by_index=wanted)
    # Short of their number, well-separated topics are grouped at random, so the widest gap is always tried.
    axes, widest = axes[:, ::-1], 2 + int(np.argmin(np.diff(values[::-1])[1:].tolist() or [0]))
    best, best_k, highest = np.zeros(size, np.int64), 0, -np.inf
    for k in [most] if count else range(min(2, most), most + 1):
        if best_k and k > 1.5 * best_k + 4 and k != widest:
            continue
        for extra in range(3 if count or k < 12 else 1):
            points = unit_length(axes[:, : k + extra])
            distinct = len(np.unique(points, axis=0))
            topics = reassign(alike, KMeans(min(k, distinct), n_init=3, random_state=seed).fit_predict(points))
            if (quality := surprise(graph, topics)) > highest:
                best, best_k, highest = topics, k, quality
    return best


def reassign(alike: Floats, topics: Ints) -> Ints:
    """Move each passage to the topic whose other members it is most like. No topic is emptied."""
    for _ in range(10):
        members = topics[:, None] == np.arange(topics.max() + 1)
        moved = (_mean_by_topic(alike, topics, members) + 1e-6 * members).argmax(axis=1)
        emptied = (topics >= 0) & ~np.isin(topics, moved)
        moved[emptied] = topics[emptied]
        if (moved == topics).all() or len(np.unique(moved)) < len(np.unique(topics[topics >= 0])):
            break
        topics = moved
    return np.where(topics < 0, moved, topics)


def _mean_by_topic(alike: Floats, topics: Ints, left_out: NDArray[np.bool_] | int) -> Floats:
    members = (topics[:, None] == np.arange(topics.max() + 1)).astype(np.float32)
    sizes = members.sum(axis=0)
    return np.where(sizes > 0, alike @ members / np.maximum(sizes - left_out, 1), -1)


def surprise(graph: Floats, topics: Ints) -> float:
    """How far the share of ties inside topics exceeds chance, in nats (Traag et al. 2015), less a cost for the topics.

    Modularity, the usual measure, merges small topics in a large archive.
    """
    members = (topics[:, None] == np.arange(topics.max() + 1)).astype(np.float32)
    flows = (members.T @ graph @ members).astype(np.float64)
    shares = flows.sum(axis=0) / flows.sum()
    chance = shares @ shares
    inside = np.clip(np.trace(flows) / flows.sum(), chance, 1)
    divergence = rel_entr([inside, 1 - inside], [chance, 1 - chance]).sum()
    return float(divergence - TOPIC_COST * entr(shares).sum())
