"""Pseudo-terms: Infomap communities of the link graph, completed and merged by their templates."""

import infomap
import numpy as np
import scipy.sparse
from infomap import _infomap, _swig  # type: ignore[attr-defined]

from zrstream.arrays import Ints, Mask
from zrstream.graph.interval import terms_among
from zrstream.graph.link import MIN_STRENGTH, Links, regions_of, strength_of
from zrstream.graph.occurrence import OCCURRENCE, SURE, Occurrences, confidence
from zrstream.graph.shape import MAX_FIT, fits
from zrstream.graph.template import Speech, one_each, spot_terms
from zrstream.graph.vocabulary import vocabularies
from zrstream.groups import distinct, is_in, rank_in_group
from zrstream.span import Spans, end_of, pack, passage_of, start_of

# Where links are few, as in a bad room, doubtful ones are read too, down to SEED_STRENGTH: their templates are then
# tested by the search. Where there are ENOUGH_LINKS halves a frame without them, they only blur the terms.
SEED_STRENGTH, ENOUGH_LINKS = 0.54, 0.3
MARKOV_TIME = 1.2
PRIOR_LINKS = 20  # a passage outside the window may have so few links into it that they say nothing of its language
NOTHING = np.zeros(0, OCCURRENCE)
UNLINKED_DOUBT = 0.05  # a span that only a template found was chosen for its fit, and its edges are rough
FEW_DOUBT, USUAL_OTHERS = 0.06, 4  # it is shared among the other members that fit well, who vouch for each
VOTING_ROUNDS, MIN_VOTE = 2, 0.25  # the least share of the weight of its links that takes an interval into a term


def find_terms(
    links: Links, speech: Speech, window: Ints | None = None, fixed: Occurrences = NOTHING, next_term: int = 0
) -> Occurrences:
    """The occurrences of terms in a `window` of passages (by default all), given their links; in order of span.

    The `fixed` occurrences lie outside the window, and an interval that is linked mostly to one of their terms joins
    it. Infomap finds new terms among the rest, which are numbered from `next_term` up and may have members outside.
    Each vocabulary is clustered by itself, as a match with another language is chance.
    """
    window = speech.passages if window is None else window
    groups = _vocabularies(_seeds(links, speech, window)[0], speech)
    near, far = (groups[speech.rows_of(links[end])] for end in ("interval", "other"))
    parts, unused = [NOTHING], next_term
    for group in distinct(groups):
        searched = np.intersect1d(window, speech.passages[groups == group])
        spans, graph = interval_graph(*_seeds(links[(near == group) & (far == group)], speech, searched))
        terms = _voted(graph, terms_among(spans, fixed), is_in(passage_of(spans), window))
        free = (terms[graph.row] < 0) & (terms[graph.col] < 0)
        rest = scipy.sparse.coo_array((graph.data[free], (graph.row[free], graph.col[free])), graph.shape)
        terms = np.where((labels := communities(rest)) < 0, terms, unused + labels)
        parts.append(occurrences_of(spans, graph, terms, speech, searched, next_term))
        unused = max(unused, int(terms.max(initial=0)) + 1)
    found = np.concatenate(parts)
    found = found[(found["term"] >= next_term) | is_in(passage_of(found["span"]), window)]
    return found[np.argsort(found["span"], kind="stable")]


def _vocabularies(links: Links, speech: Speech) -> Ints:
    near, far = speech.rows_of(links["interval"]), speech.rows_of(links["other"])
    ties = scipy.sparse.csr_array((1.0 * (near != far), (near, far)), shape=(len(speech.passages),) * 2)
    return vocabularies(lambda members: (ties + ties.T)[members][:, members].dot, speech.sizes, PRIOR_LINKS)


def _seeds(links: Links, speech: Speech, passages: Ints) -> tuple[Links, float]:
    """Those of the links of some passages that are read, and the strength that they exceed."""
    strengths, enough = strength_of(links), int(ENOUGH_LINKS * speech.sizes[is_in(speech.passages, passages)].sum())
    floor = -np.partition(-strengths, enough)[enough] if enough < len(links) else SEED_STRENGTH
    floor = float(np.clip(floor, SEED_STRENGTH, MIN_STRENGTH))
    return links[strengths > floor], floor


def _voted(graph: scipy.sparse.coo_array, terms: Ints, movable: Mask) -> Ints:
    """The `terms` of the nodes, after each movable one that has none has joined the term that it is tied to most."""
    terms, ties = terms.copy(), (graph + graph.T).tocoo()
    for _ in range(VOTING_ROUNDS if (terms >= 0).any() else 0):
        cast = movable[ties.row] & (terms[ties.row] < 0) & (terms[ties.col] >= 0)
        ballots = (ties.data[cast], (ties.row[cast], terms[ties.col[cast]]))
        votes = scipy.sparse.csr_array(ballots, shape=(len(terms), terms.max() + 1)).tocoo()
        won = (rank_in_group(votes.row, votes.data) == 0) & (votes.data >= MIN_VOTE * ties.sum(axis=1)[votes.row])
        terms[votes.row[won]] = votes.col[won]
    return terms


def interval_graph(links: Links, floor: float = MIN_STRENGTH) -> tuple[Spans, scipy.sparse.coo_array]:
    """Each interval's mean span, and the weights above the diagonal. A link that both ends hold counts twice."""
    names, ends = np.unique(np.concatenate([links["interval"], links["other"]]), return_inverse=True)
    regions, counts = np.concatenate(regions_of(links)), np.bincount(ends)
    start, end = (np.rint(np.bincount(ends, edge(regions)) / counts).astype(int) for edge in (start_of, end_of))
    low, high = np.sort(ends.reshape(2, -1), axis=0)
    weights = strength_of(links) - np.float32(floor - 0.02)
    graph = scipy.sparse.coo_array((weights, (low, high)), shape=(len(names), len(names)))
    return pack(passage_of(names), start, end), graph.tocsr().tocoo()


def communities(graph: scipy.sparse.coo_array, seed: int = 1) -> Ints:
    """A node with no links gets -1."""
    labels = np.full(graph.shape[0], -1)
    if graph.nnz:
        _reclaim_types()
        options = infomap.Options(
            two_level=True, seed=seed, markov_time=MARKOV_TIME, core_loop_limit=4, tune_iteration_limit=1, silent=True
        )
        finder = infomap.Infomap(options=options)
        finder.add_links(np.column_stack([graph.row, graph.col, graph.data]).astype(np.float64))
        finder.run()
        modules = finder.get_modules()  # the result's own method would copy the whole tree into Python
        labels[list(modules)] = list(modules.values())
    return labels


def _reclaim_types() -> None:
    """FAISS registers SWIG iterators and vectors under the same names, and Infomap crashes with them.

    The later import wins, and importing networkx imports Infomap, so no order of imports is safe.
    """
    for name, register in vars(_infomap).items():
        if name.endswith("_swigregister"):
            register(getattr(_swig, name.removesuffix("_swigregister")))


def occurrences_of(
    spans: Spans, graph: scipy.sparse.coo_array, terms: Ints, speech: Speech, searched: Ints, senior: int = 0
) -> Occurrences:
    """One occurrence for each place where a term is said, with how well it fits the rest. -1 is no term.

    The terms are also searched for in the `searched` passages; `senior` is as for `spot_terms`.
    """
    inside = graph.data * (terms[graph.row] == terms[graph.col])
    pull = np.bincount(graph.row, inside, len(spans)) + np.bincount(graph.col, inside, len(spans))
    chosen = np.flatnonzero(terms >= 0)
    chosen = chosen[one_each(spans[chosen], terms[chosen], pull[chosen].astype(np.float32))]
    chosen = chosen[np.bincount(terms[chosen])[terms[chosen]] > 1]
    linked = spans[chosen]
    spans, terms = spot_terms(linked, terms[chosen], speech, searched, senior)

    found = np.zeros(len(spans), OCCURRENCE)
    shapes, found["alone"] = speech.describe(spans)
    found["span"], found["term"] = spans, terms
    found["fit"] = fits(shapes, terms) - UNLINKED_DOUBT * ~is_in(spans, linked)
    others = (np.bincount(terms, confidence(found) >= SURE)[terms] - 1).clip(2)
    found["fit"] = (found["fit"] - FEW_DOUBT * (1 / others - 1 / USUAL_OTHERS)).clip(max=MAX_FIT)
    return found[np.bincount(terms)[terms] > 1]
