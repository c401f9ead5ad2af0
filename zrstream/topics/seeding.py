"""Where EM starts: a spectral clustering of passages, which also chooses the number of topics."""

from collections.abc import Iterator

import numpy as np
import scipy.linalg
from scipy.special import entr, rel_entr, softmax

from zrstream.arrays import Floats, Ints
from zrstream.frames import unit_length
from zrstream.groups import distinct
from zrstream.kmeans import clusters
from zrstream.topics.bag import Sparse
from zrstream.topics.ties import Kernel, blocks, centred, mean_by_topic, neighbour_graph

MAX_AUTOMATIC = 500
COUNT_STEP = 16  # each number of topics that is tried is greater than the last by one part in so many
STARTS = 3  # of k-means
TOPIC_COST = 0.1  # for each nat that it takes to name a passage's topic
SHARPNESS, SETTLING_ROUNDS = 3.0, 20  # of the soft memberships, for each standard deviation of likeness
WARM_MARGIN = 0.03  # of surprise; short of it the cold start wins, so that the order of arrival hardly matters


def seed_collections(
    bags: Sparse, collections: Ints, count: int | None, previous: Ints | None, cold: bool, voices: Floats | None
) -> Ints:
    """As `seed_topics`, but inside each collection. A `count` is shared out by the numbers that each would choose."""
    groups = [np.flatnonzero(collections == number) for number in distinct(collections)]
    if len(groups) == 1 or (count or len(groups)) < len(groups):
        return seed_topics(bags, count, previous, cold, voices)

    def seeds(rows: Ints, count: int | None) -> Ints:
        before, own = None if previous is None else previous[rows], None if voices is None else voices[rows]
        return seed_topics(bags[rows], count, before, cold, own)

    parts = [seeds(rows, None) for rows in groups]
    chosen = np.array([part.max() + 1 for part in parts])
    if count and chosen.sum() != count:
        shares = share_out(count, chosen, np.array([len(rows) for rows in groups]))
        parts = [seeds(rows, share) for rows, share in zip(groups, shares.tolist(), strict=True)]
    topics = np.full(len(collections), -1)
    for rows, part in zip(groups, parts, strict=True):
        topics[rows] = part + topics.max() + 1
    return topics


def share_out(total: int, claims: Ints, limits: Ints) -> Ints:
    """One each, and the rest in proportion to the claims (Sainte-Laguë), as far as the limits allow."""
    shares = np.ones(len(claims), np.int64)
    for _ in range(min(total, int(limits.sum())) - len(claims)):
        shares[np.argmax(claims / (shares + 0.5) * (shares < limits))] += 1
    return shares


def seed_topics(
    bags: Sparse, count: int | None, previous: Ints | None, cold: bool, voices: Floats | None = None, seed: int = 0
) -> Ints:
    """A topic, from 0 up, for each passage; none of the bags is empty.

    `previous` holds earlier topics, and -1 for new passages. With `cold`, a fresh clustering competes with those.
    """
    kernel = Kernel(bags, voices, seed)
    anchors, alike = kernel.anchors, kernel.among_anchors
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

    topics[anchors] = chosen = settle(alike, chosen)
    for block in blocks(np.flatnonzero(topics < 0)):
        topics[block] = mean_by_topic(kernel.rows(block), chosen, int(chosen.max()) + 1).argmax(axis=1)
    return np.unique(topics, return_inverse=True)[1]


def spectral_clusters(alike: Floats, graph: Floats, count: int | None, seed: int, step: int = COUNT_STEP) -> Ints:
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
    for k in [most] if count else sorted({*_counts(most, step), min(widest, most)}):
        if best_k and k > 1.5 * best_k + 4 and k != widest:
            continue
        for extra in range(3 if count or k < 12 else 1):
            points = unit_length(axes[:, : k + extra])
            topics = reassign(alike, clusters(points, k, np.random.default_rng(seed), STARTS))
            if (quality := surprise(graph, topics)) > highest:
                best, best_k, highest = topics, k, quality
    return best


def _counts(most: int, step: int) -> Iterator[int]:
    count = min(2, most)
    while count <= most:
        yield count
        count += max(1, count // step)


def reassign(alike: Floats, topics: Ints) -> Ints:
    """Move each passage to the topic whose other members it is most like. No topic is emptied."""
    for _ in range(10):
        members = topics[:, None] == np.arange(topics.max() + 1)
        moved = (mean_by_topic(alike, topics, members.shape[1], True) + 1e-6 * members).argmax(axis=1)
        emptied = (topics >= 0) & ~np.isin(topics, moved)
        moved[emptied] = topics[emptied]
        if (moved == topics).all() or len(np.unique(moved)) < len(np.unique(topics[topics >= 0])):
            break
        topics = moved
    return np.where(topics < 0, moved, topics)


def settle(alike: Floats, topics: Ints) -> Ints:
    """Like `reassign`, but a doubtful passage hardly counts for its topic, so that one error does not draw in more."""
    labels, columns = np.unique(topics, return_inverse=True)
    excess, members = centred(alike), np.eye(len(labels), dtype=np.float32)[columns]
    for _ in range(SETTLING_ROUNDS):
        others = (members**2).sum(axis=0) - members**2
        members = (members + softmax(SHARPNESS * excess @ members / np.sqrt(others + 0.3), axis=1)) / 2
    settled = labels[members.argmax(axis=1)]
    settled = np.where(np.isin(topics, settled), settled, topics)
    return settled if len(distinct(settled)) == len(labels) else topics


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
