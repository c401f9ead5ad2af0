"""The recordings most like one: by the terms that they share with it, and that their neighbours share with its own."""

import numpy as np

from zrstream.arrays import Floats, Ints
from zrstream.topics.bag import Sparse
from zrstream.topics.ties import among, blocks, centred, neighbour_graph

POOL = 300  # only so many, those with the highest cosine, are ranked
MAX_TABLED = 12_000  # rows, whose table takes 600 MB
VOTERS = 10  # so many of those say which collection is searched


class Related:
    """For weighted bags of which none is empty."""

    def __init__(self, bags: Sparse, voices: Floats, collections: Ints, many: bool = False) -> None:
        """If `many` rows will be asked for, it holds the cosine of every pair."""
        self._bags, self._voices, self._collections = bags, voices, collections
        self._pool, self._scores = np.zeros(0, np.int64), np.zeros((0, 0), np.float32)
        self._table, self._by_term = None, bags.T.tocsr() if many else None
        if many and (count := bags.shape[0]) <= MAX_TABLED:
            self._table = np.concatenate([(bags[part] @ self._by_term).toarray() for part in blocks(np.arange(count))])
            self._by_term = None

    def _to_all(self, row: int) -> Floats:
        if self._table is not None:
            return np.array(self._table[row])
        if self._by_term is not None:
            return np.asarray((self._bags[[row]] @ self._by_term).toarray()[0])
        return np.asarray(self._bags @ self._bags[[row]].toarray()[0])

    def _among(self, rows: Ints) -> Floats:
        if self._table is not None:
            return self._table[np.ix_(rows, rows)]
        return np.asarray(((bags := self._bags[rows]) @ bags.T).toarray())

    def ranked(self, row: int) -> tuple[Ints, Floats]:
        """The other rows, the likest first, and their scores: standard deviations above an ordinary pair."""
        cosines = self._to_all(row)
        cosines[row] = -1
        order = np.argsort(-cosines, kind="stable")
        # Another language would upset what counts as usual. But a bilingual recording is in only one collection.
        home = self._collections == np.bincount(self._collections[order[:VOTERS]], cosines[order[:VOTERS]]).argmax()
        rivals = order[(home | (cosines > np.median(cosines[home])))[order] & (order != row)]
        pool = np.sort(np.append(rivals[: POOL - 1], row))
        if not np.array_equal(pool, self._pool):  # in a small archive it is all the rows, each time
            self._pool, self._scores = pool, diffused(among(self._among(pool), self._voices[pool]))
        scores = self._scores[np.searchsorted(pool, row)]
        order = np.argsort(-scores, kind="stable")
        order = order[pool[order] != row]
        return pool[order], scores[order]


def diffused(alike: Floats) -> Floats:
    """Each pair's likeness, with half of the say on each side given to that one's neighbours.

    Two stories of one kind may share no word, and yet each share words with a third.
    """
    excess, graph = centred(alike), neighbour_graph(alike)
    np.fill_diagonal(excess, excess.max(axis=1))
    step = np.eye(len(alike), dtype=np.float32) + graph / graph.sum(axis=1, keepdims=True)
    scores = step @ excess @ step.T
    return scores / (scores.std() + 1e-6)
