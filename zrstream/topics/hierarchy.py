"""What lies above the finest topics: collections, and in a large one, broad topics."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import squareform

from zrstream.arrays import Doubles, Ints, Mask
from zrstream.groups import distinct, rank_in_group
from zrstream.topics.bag import Bags, count

READABLE = 20  # topics; a collection with more has them under broad topics
DESCRIBING = 200  # stretches, or a few hours


def typical(mixtures: Doubles, preferred: Mask) -> tuple[Ints, Mask]:
    """Each stretch's main topic or -1; and the `DESCRIBING` of each that are read: the `preferred`, then the surest."""
    topics = np.where(mixtures.any(axis=1), mixtures.argmax(axis=1), -1)
    return topics, rank_in_group(topics, mixtures.max(axis=1) + preferred) < DESCRIBING


def hierarchy(bags: Bags, mixtures: Doubles) -> tuple[Ints, Ints]:
    """For each topic its collection, and its broad topic or -1. Both count from 0."""
    topics, read = typical(mixtures, np.ones(len(mixtures), bool))
    main, size = topics[rows := np.flatnonzero(read & (topics >= 0))], mixtures.shape[1]
    votes = count(main, bags.collections[rows], (size, int(bags.collections.max()) + 1)).toarray()
    collections, broad = np.unique(votes.argmax(axis=1), return_inverse=True)[1], np.full(size, -1)
    for members in (np.flatnonzero(collections == each) for each in distinct(collections)):
        if len(members) > READABLE:
            centres = count(main, rows, (size, len(mixtures)))[members] @ bags.weighted()
            broad[members] = broad.max() + 1 + _akin((centres @ centres.T).toarray())
    return collections, broad


def _akin(products: Doubles) -> Ints:
    """Ward's clustering of topics by the cosines of their bags, into about the square root of their number."""
    lengths = np.sqrt(np.diag(products)) + 1e-9
    distances = np.sqrt((2 - 2 * products / lengths / lengths[:, None]).clip(0))
    groups = fcluster(ward(squareform(distances, checks=False)), np.ceil(np.sqrt(len(products))), "maxclust")
    return np.unique(groups, return_inverse=True)[1]
