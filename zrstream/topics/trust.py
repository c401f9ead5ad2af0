"""Weights that can be trusted, and "no clear topic".

EM gives nearly every stretch one heavy topic, as the stretch's own words helped to make that topic. Here a stretch is
compared with the other members of each topic alone.
"""

import numpy as np
from scipy.special import expit, softmax

from zrstream.arrays import Doubles, Floats, Ints, Mask
from zrstream.groups import distinct
from zrstream.topics.bag import Sparse
from zrstream.topics.ties import Kernel, blocks, centred, mean_by_topic

# The log odds that a stretch is on its topic's main subject, for each of its `signs`, and their bias.
# `tools/fit_weights.py` fits them on simulated archives.
ODDS, BIAS = (1.6, 1.0, -0.5), 0.1
MAX_RIVALS = 20  # the most topics in those archives
AMPLE_MEMBERS = 20  # of the mean topic; with fewer, chance gives wider leads, by the root of the ratio
MAX_LEAD = 1.5  # of the usual one; a greater lead is a story told twice, which says little more of its subject
RIVAL_SHARPNESS = 2.0  # in sharing out the rest of the weight
MIN_RATIO = 1.1  # the main topic stays this much heavier than the next
MIN_CLAIM = 0.3  # of the likeness that a topic's usual member has to it
MIN_MEMBERS = 5  # a smaller topic has no usual member


def trusted(
    bags: Sparse, topics: Ints, count: int, collections: Ints, voices: Floats | None, asked: Mask
) -> tuple[Doubles, Mask]:
    """The mixtures of the `asked` stretches, each with its own topic the heaviest; and whether that one is unclear."""
    mixtures, unclear = np.eye(count)[topics], np.zeros(len(topics), bool)
    for collection in distinct(collections[asked]):
        rows = np.flatnonzero(collections == collection)
        columns, homes = np.unique(topics[rows], return_inverse=True)
        if len(columns) > 1:
            kernel = Kernel(bags[rows], None if voices is None else voices[rows])
            judged, alike = likeness(kernel, homes, np.flatnonzero(asked[rows]))
            own, rivals = own_and_rivals(alike, homes[judged])
            mixtures[np.ix_(rows[judged], columns)] = _mixtures(own, rivals, homes[judged], len(kernel.anchors))
            unclear[rows[judged]] = _unclear(own, homes[judged], len(kernel.anchors))
    return mixtures[asked], unclear[asked]


def likeness(kernel: Kernel, topics: Ints, asked: Ints) -> tuple[Ints, Doubles]:
    """The anchors and then the other `asked` stretches; and their mean likeness to each topic's other anchors.

    It is in standard deviations of one tie, above what is usual for the stretch and for the topic.
    """
    alike, own, count = kernel.among_anchors, topics[kernel.anchors], int(topics.max()) + 1
    excess, rest = centred(alike), np.setdiff1d(asked, kernel.anchors)
    parts = [mean_by_topic(excess, own, count, among_anchors=True)]
    for block in blocks(rest):
        excess = kernel.rows(block) - alike.mean(axis=0)
        excess -= excess.mean(axis=1, keepdims=True)
        parts.append(mean_by_topic(excess / (excess.std() + 1e-6), own, count))
    return np.append(kernel.anchors, rest), np.concatenate(parts).astype(np.float64)


def own_and_rivals(alike: Doubles, topics: Ints) -> tuple[Doubles, Doubles]:
    """Each stretch's likeness to its own topic; and to all, with -inf for that one."""
    own = topics[:, None] == np.arange(alike.shape[1])
    return alike[own], np.where(own, -np.inf, alike)


def signs(own: Doubles, rivals: Doubles, anchors: int) -> Doubles:
    """For each stretch: its lead over the next topic, the usual such lead, and the log of the number of topics."""
    count = rivals.shape[1]
    lead = (own - rivals.max(axis=1)) * np.sqrt(min(anchors / count / AMPLE_MEMBERS, 1))
    usual = np.median(lead[:anchors])
    return np.column_stack(np.broadcast_arrays(lead.clip(max=MAX_LEAD * usual), usual, np.log(min(count, MAX_RIVALS))))


def _mixtures(own: Doubles, rivals: Doubles, topics: Ints, anchors: int) -> Doubles:
    shares = softmax(RIVAL_SHARPNESS * rivals, axis=1)
    weights = expit(np.maximum(signs(own, rivals, anchors) @ ODDS + BIAS, np.log(MIN_RATIO * shares.max(axis=1))))
    mixtures = shares * (1 - weights[:, None])
    mixtures[np.arange(len(topics)), topics] = weights
    return mixtures


def _unclear(own: Doubles, topics: Ints, anchors: int) -> Mask:
    floors = np.full(topics.max() + 1, -np.inf)
    for topic in np.flatnonzero(np.bincount(topics[:anchors]) >= MIN_MEMBERS):
        usual = np.median(own[:anchors][topics[:anchors] == topic])
        floors[topic] = min(usual, MIN_CLAIM * usual)
    return own < floors[topics]
