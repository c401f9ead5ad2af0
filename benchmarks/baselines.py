"""The papers' baselines for clustering documents and for forming terms."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import AgglomerativeClustering, BisectingKMeans
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from zrstream.arrays import Ints
from zrstream.graph.interval import collapse
from zrstream.graph.link import MIN_STRENGTH, Links, halves, once_each, regions_of, strength_of, strongest
from zrstream.graph.occurrence import Occurrences
from zrstream.graph.template import Speech
from zrstream.graph.term import interval_graph, occurrences_of
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import length_of, passage_of
from zrstream.topics.bag import Sparse, count


def tf_idf(counts: Sparse) -> Sparse:
    shared = np.bincount(counts.indices, minlength=counts.shape[1]) > 1
    return Sparse(TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, shared]), dtype=np.float32)


def agglomerative(rows: Sparse, topics: int) -> Ints:
    distances = (1 - (rows @ rows.T).toarray()).clip(0)
    return AgglomerativeClustering(topics, metric="precomputed", linkage="average").fit_predict(distances)


def repeated_bisection(rows: Sparse, topics: int) -> Ints:
    return BisectingKMeans(topics, n_init=10, bisecting_strategy="largest_cluster", random_state=0).fit_predict(rows)


def bags_of_links(links: Links, passages: Ints) -> Sparse:
    """Harwath's equation 1, without the intervals that more than a fifth of the documents link to."""
    links = once_each(links[strength_of(links) > MIN_STRENGTH])
    ends = np.concatenate([links["interval"], links["other"]])
    names, columns = np.unique(np.roll(ends, len(links)), return_inverse=True)
    counts = count(np.searchsorted(passages, passage_of(ends)), columns, (len(passages), len(names)))
    return counts[:, np.bincount(counts.indices) <= len(passages) / 5]


def unit_trigrams(speech: list[Posteriorgram]) -> Sparse:
    """Of each frame's likeliest unit, with repeats merged."""
    trigrams = []
    for rows in speech:
        units = rows["unit"][:, 0].astype(int)
        units = units[np.diff(units, prepend=-1) != 0]
        trigrams.append(units[:-2] << 16 | units[1:-1] << 8 | units[2:])
    names, columns = np.unique(np.concatenate(trigrams), return_inverse=True)
    return count(np.repeat(np.arange(len(speech)), list(map(len, trigrams))), columns, (len(speech), len(names)))


def bags_of_words(texts: list[str]) -> Sparse:
    return Sparse(CountVectorizer(token_pattern=r"[^\s.,?!]+").fit_transform(texts))


def component_terms(links: Links, speech: Speech) -> Occurrences:
    """Dredze's pseudo-terms: the connected components of the link graph."""
    spans, graph = interval_graph(links[strength_of(links) > MIN_STRENGTH])
    components = connected_components(graph, directed=False)[1].astype(np.int64)
    return occurrences_of(spans, graph, components, speech, speech.passages)


def relinked(links: Links, min_frames: int, min_overlap: float) -> Links:
    """The graph built again from those stored matches that are long enough."""
    links = once_each(links)
    links = links[np.lexsort((-strength_of(links), passage_of(np.maximum(links["interval"], links["other"]))))]
    regions = np.column_stack(regions_of(links))
    long = length_of(regions).mean(axis=1) >= min_frames
    intervals = collapse(regions[long].ravel(), regions[:0, 0], min_overlap).reshape(-1, 2)
    links = halves(regions[long], intervals, links["score"][long], links["voice_gap"][long])
    return strongest(links[links["interval"] != links["other"]])
