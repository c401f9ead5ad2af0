"""Pseudo-terms: Infomap communities of the link graph, with each member checked against the term's centre."""

from collections.abc import Callable

# FAISS and Infomap register SWIG iterators under one name. The later wins, and Infomap crashes with FAISS's.
import faiss  # noqa: F401
import infomap
import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from zrstream.arrays import Floats, Ints
from zrstream.frames import DIMENSIONS
from zrstream.graph.interval import terms_among
from zrstream.graph.link import MIN_STRENGTH, Links, regions_of, strength_of
from zrstream.graph.occurrence import OCCURRENCE, Occurrences
from zrstream.groups import rank_in_group, slices
from zrstream.kernel import kernel
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import Spans, end_of, length_of, pack, passage_of, position_of, start_of

Fetch = Callable[[int], Posteriorgram]

MARKOV_TIME = 1.4
VOTING_ROUNDS, MIN_VOTE = 2, 0.25  # the least share of the weight of its links that takes an interval into a term
SLICES = 6
ALONE_FRAMES = 12  # a member with less speech than this around it is a whole utterance


def find_terms(links: Links, fetch: Fetch) -> Occurrences:
    """The occurrences of terms in a link graph, in order of span. Terms are numbered arbitrarily."""
    links = links[strength_of(links) > MIN_STRENGTH]
    spans, graph = interval_graph(links)
    return occurrences_of(spans, graph, communities(graph), fetch)


def extend_terms(links: Links, known: Occurrences, first: int, next_term: int, fetch: Fetch) -> Occurrences:
    """The occurrences that the links of passages from `first` on add to the `known` ones, in order of span.

    A new interval joins the known term that it is linked to most. Infomap finds new terms, from `next_term` up, among
    the intervals that are left.
    """
    spans, graph = interval_graph(links[strength_of(links) > MIN_STRENGTH])
    terms, new = terms_among(spans, known), passage_of(spans) >= first
    ties = (graph + graph.T).tocoo()
    for _ in range(VOTING_ROUNDS):
        cast = new[ties.row] & (terms[ties.row] < 0) & (terms[ties.col] >= 0)
        ballots = (ties.data[cast], (ties.row[cast], terms[ties.col[cast]]))
        votes = scipy.sparse.csr_array(ballots, shape=(len(spans), next_term)).tocoo()
        won = (rank_in_group(votes.row, votes.data) == 0) & (votes.data >= MIN_VOTE * ties.sum(axis=1)[votes.row])
        terms[votes.row[won]] = votes.col[won]
    free = (terms[graph.row] < 0) & (terms[graph.col] < 0)
    labels = communities(scipy.sparse.coo_array((graph.data[free], (graph.row[free], graph.col[free])), graph.shape))
    terms[labels >= 0] = next_term + labels[labels >= 0]
    found = occurrences_of(spans, graph, terms, fetch)
    founded = found["term"] >= next_term
    found["term"][founded] = next_term + np.unique(found["term"][founded], return_inverse=True)[1]
    return found[founded | (passage_of(found["span"]) >= first)]


def interval_graph(links: Links) -> tuple[Spans, scipy.sparse.coo_array]:
    """Each interval's mean span, and the weights above the diagonal. A link that both ends hold counts twice."""
    names, ends = np.unique(np.concatenate([links["interval"], links["other"]]), return_inverse=True)
    regions, counts = np.concatenate(regions_of(links)), np.bincount(ends)
    start, end = (np.rint(np.bincount(ends, edge(regions)) / counts).astype(int) for edge in (start_of, end_of))
    low, high = np.sort(ends.reshape(2, -1), axis=0)
    weights = strength_of(links) - np.float32(MIN_STRENGTH - 0.02)
    graph = scipy.sparse.coo_array((weights, (low, high)), shape=(len(names), len(names)))
    return pack(passage_of(names), start, end), graph.tocsr().tocoo()


def communities(graph: scipy.sparse.coo_array, seed: int = 1) -> Ints:
    """A node with no links gets -1."""
    labels = np.full(graph.shape[0], -1)
    if graph.nnz:
        edges = np.column_stack([graph.row, graph.col, graph.data]).astype(np.float64)
        if len(edges) == 3:  # Infomap would take a square array for an adjacency matrix; it adds up a repeated link
            edges = np.tile(edges, (2, 1))
        modules = infomap.run(
            edges, two_level=True, seed=seed, markov_time=MARKOV_TIME, core_loop_limit=4, tune_iteration_limit=1
        ).modules()
        labels[list(modules)] = list(modules.values())
    return labels


def occurrences_of(spans: Spans, graph: scipy.sparse.coo_array, terms: Ints, fetch: Fetch) -> Occurrences:
    """One occurrence for each place where a term is said, with how well it fits the rest. -1 is no term."""
    inside = graph.data * (terms[graph.row] == terms[graph.col])
    pull = np.bincount(graph.row, inside, len(spans)) + np.bincount(graph.col, inside, len(spans))
    order = np.lexsort((spans, terms))[np.count_nonzero(terms < 0) :]
    starts = position_of(spans[order])
    apart = (np.diff(terms[order]) != 0) | (starts[1:] >= (starts + length_of(spans[order]))[:-1] - 4)
    places = np.append(0, np.cumsum(apart))[: len(order)]
    chosen = order[rank_in_group(places, pull[order]) == 0]
    chosen = chosen[np.argsort(spans[chosen], kind="stable")]

    found = np.zeros(len(chosen), OCCURRENCE)
    found["span"], found["term"] = spans[chosen], terms[chosen]
    shapes = np.empty((len(found), SLICES * DIMENSIONS), np.int8)
    for passage, part in slices(passage_of(found["span"])):
        here = found["span"][part]
        found["alone"][part] = _describe(fetch(passage), start_of(here), end_of(here), shapes[part])
    by_term = np.argsort(found["term"], kind="stable")
    found["fit"] = _fits(shapes, terms[chosen], by_term)
    return found[np.bincount(found["term"])[found["term"]] > 1]


@kernel()
def _describe(rows: Posteriorgram, starts: Ints, ends: Ints, shapes: NDArray[np.int8]) -> NDArray[np.bool_]:
    """Fill `shapes` with the mean frames of each span's slices. Returns which spans are whole utterances."""
    alone = np.empty(len(starts), np.bool_)
    total = np.empty(DIMENSIONS, np.float32)
    for n in range(len(starts)):
        start, end = starts[n], ends[n]
        for k in range(SLICES):
            first, last = start + round((end - start) * k / SLICES), start + round((end - start) * (k + 1) / SLICES)
            total[:] = 0
            for t in range(first, last):
                for d in range(DIMENSIONS):
                    total[d] += rows[t]["frame"][d]
            for d in range(DIMENSIONS):
                shapes[n, k * DIMENSIONS + d] = round(total[d] / (last - first))
        around = 0
        for t in range(max(0, start - ALONE_FRAMES), min(len(rows), end + ALONE_FRAMES)):
            around += rows[t]["time"] - rows[start]["time"] == t - start
        alone[n] = around - (end - start) < ALONE_FRAMES
    return alone


@kernel(fastmath=True)
def _fits(shapes: NDArray[np.int8], terms: Ints, by_term: Ints) -> Floats:
    """The cosine of each shape to the sum of the other shapes of its term."""
    fits = np.zeros(len(terms), np.float32)
    first = 0
    while first < len(terms):
        last = first
        centre = np.zeros(shapes.shape[1], np.float32)
        while last < len(terms) and terms[by_term[last]] == terms[by_term[first]]:
            centre += shapes[by_term[last]]
            last += 1
        for n in by_term[first:last]:
            both = own = rest = np.float32(0)
            for d in range(len(centre)):
                x = np.float32(shapes[n, d])
                both, own, rest = both + x * (centre[d] - x), own + x * x, rest + (centre[d] - x) ** 2
            fits[n] = both / (np.sqrt(own * rest) + 1e-9)
        first = last
    return fits
