"""Templates: the mean shape of each term, searched for in all the speech.

Links join one saying of a word to a few others, so a word falls into many small terms and most of its sayings are in
none. A mean is a cleaner query than any member. It finds those sayings, and the templates of one word grow alike.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse
from scipy.spatial.distance import cdist

from zrstream.arrays import Floats, Ints, Mask
from zrstream.encoder.passage import gap_at
from zrstream.frames import unit_length
from zrstream.graph.shape import WIDTH, Fetch, Shapes, describe, shapes_in
from zrstream.groups import slices, sum_by_group
from zrstream.kernel import kernel
from zrstream.matching.cells import Cells
from zrstream.matching.posteriorgram import Posteriorgram
from zrstream.span import Spans, end_of, length_of, pack, passage_of, position_of, start_of
from zrstream.spread import ALONE, Spread, blocks

AXES, WHITENING, RIDGE = 96, 0.35, 0.05  # shapes are compared along their main axes, most of the way to whitened
BASIS_SHAPES = 20_000
WINDOWS = ((14, 2), (18, 2), (23, 3), (30, 3))  # the length and the step, in frames, of the spans that are tried
FIRST_STRIDE = 3  # the first search only has to steady the templates, so it tries fewer of them
CHUNK_FRAMES, CHUNK_SHAPES, LENT_SHAPES = 60_000, 100_000, 10_000  # that are worked on at once
FLOOR = 0.53  # no lower cosine is looked at
VOICE_DISCOUNT = 0.12  # of the cosine, where all of a template's members have the passage's own voice
USUAL_FRAMES, LENGTH_WEIGHT = 20, 0.05  # a long span is less often alike by chance
# A hit must reach THRESHOLD where the best hit at a place is usually at LEVEL. In a bad room all scores are lower,
# and the threshold follows them most of the way.
THRESHOLD, LEVEL, FOLLOWING = 0.61, 0.65, 0.9
PLACE_FRAMES = 10
SAME_WORD = 0.76  # templates with this cosine are merged
SLACK_FRAMES = 4  # two sayings of one term may overlap by this much


@dataclass(frozen=True)
class Speech:
    passages: Ints  # in order
    sizes: Ints  # their frames
    voices: Floats
    fetch: Fetch
    lend: Callable[[Spans], AbstractContextManager[Fetch]]  # cheaper, for what `describe` reads of some spans
    spread: Spread = ALONE  # the threads that may search it

    def first(self, count: int) -> Speech:
        return replace(self, passages=self.passages[:count], sizes=self.sizes[:count], voices=self.voices[:count])

    def describe(self, spans: Spans) -> tuple[Shapes, Mask]:
        shapes, alone = np.empty((len(spans), WIDTH), np.int8), np.empty(len(spans), bool)

        def fill(first: int) -> None:
            with self.lend(spans[part := slice(first, first + LENT_SHAPES)]) as fetch:
                shapes[part], alone[part] = describe(spans[part], fetch)

        self.spread(fill, range(0, len(spans), LENT_SHAPES))
        return shapes, alone

    def around(self, span: int, margin: int = 0) -> Posteriorgram:
        """The rows of a span, and as many as there are of up to `ALONE_FRAMES` on each side."""
        with self.lend(np.array([span])) as fetch:
            return fetch(passage_of(span))[max(0, start_of(span) - margin) : end_of(span) + margin].copy()

    def rows_of(self, spans: Spans) -> Ints:
        return np.searchsorted(self.passages, passage_of(spans))


def spot_terms(spans: Spans, terms: Ints, speech: Speech, searched: Ints, senior: int = 0) -> tuple[Spans, Ints]:
    """The sorted members of terms, and the further sayings of them in the `searched` passages.

    Terms that prove to be one word take the id of the commonest; but ids under `senior` come before the rest.
    """
    if not len(spans):
        return spans, terms
    ids, groups = np.unique(terms, return_inverse=True)
    shapes = speech.describe(spans)[0]
    basis = _basis(shapes[:: len(shapes) // BASIS_SHAPES + 1].astype(np.float32))
    sums = np.zeros((len(ids), AXES), np.float32)
    for part in blocks(np.arange(len(spans)), CHUNK_SHAPES):
        sums += sum_by_group(groups[part], unit_length(shapes[part].astype(np.float32) @ basis), len(ids))

    heard = [(groups, speech.rows_of(spans))]
    for found, which, vectors in _search(unit_length(sums), heard, basis, speech, searched, FIRST_STRIDE):
        sums += sum_by_group(which, vectors, len(ids))
        heard.append((which, speech.rows_of(found)))
    which, rows = map(np.concatenate, zip(*heard, strict=True))
    leaders, merged = np.unique(
        merge(unit_length(sums), np.bincount(which) + len(which) * (ids < senior)), return_inverse=True
    )
    templates = unit_length(sum_by_group(merged, sums, len(leaders)))

    hits = [hit[:2] for hit in _search(templates, [(merged[which], rows)], basis, speech, searched, 1)]
    found, which = map(np.concatenate, zip((spans, merged[groups]), *hits, strict=True))
    kept = one_each(found, which, (np.arange(len(found)) < len(spans)).astype(np.float32))  # DTW's edges are truer
    return found[kept], ids[leaders][which[kept]]


def one_each(spans: Spans, terms: Ints, merit: Floats) -> Ints:
    """The best of each term's spans at each place, as indices in order of span."""
    order = np.argsort(spans, kind="stable")
    best = _best_at_each_place(position_of(spans[order]), length_of(spans[order]), terms[order], merit[order])
    return order[best]


def merge(templates: Floats, merit: Ints) -> Ints:
    """Each template's leader. In order of merit, one that has no leader yet leads the free ones that are like it."""
    a, b, _ = Cells(templates).pairs(templates, SAME_WORD)
    alike = scipy.sparse.csr_array((np.ones(len(a), bool), (a, b)), shape=(len(templates), len(templates)))
    return _lead(alike.indptr.astype(np.int64), alike.indices.astype(np.int64), np.argsort(-merit, kind="stable"))


def _basis(shapes: Floats) -> Floats:
    scatter = (shapes.T @ shapes).astype(np.float64)
    variances, axes = np.linalg.eigh(scatter * WIDTH / max(np.trace(scatter), 1))
    return (axes * (variances + RIDGE) ** -WHITENING)[:, -AXES:].astype(np.float32)


def _search(
    templates: Floats, heard: list[tuple[Ints, Ints]], basis: Floats, speech: Speech, searched: Ints, stride: int
) -> list[tuple[Spans, Ints, Floats]]:
    """The hits in each chunk of speech: spans, templates and vectors. `heard` pairs templates with passages' rows."""
    which, rows = map(np.concatenate, zip(*heard, strict=True))
    shares = 1 / np.bincount(which).astype(np.float32)[which]
    speakers = scipy.sparse.csr_array((shares, (which, rows)), shape=(len(templates), len(speech.passages)))
    cells = Cells(templates)

    def hits(chunk: Ints) -> tuple[Spans, Ints, Floats]:
        spans, vectors = _windows(speech.fetch, chunk, basis, stride)
        window, which, cosines = cells.pairs(vectors, FLOOR)
        best = one_each(spans[window], which, cosines)
        window, which, found = window[best], which[best], spans[window[best]]
        here, passage = np.unique(speech.rows_of(found), return_inverse=True)
        own_voice = speakers @ (1 - gap_at(cdist(speech.voices, speech.voices[here]).astype(np.float32)))
        scores = cosines[best] - VOICE_DISCOUNT * own_voice[which, passage]
        scores += LENGTH_WEIGHT * np.log(length_of(found) / USUAL_FRAMES)
        good = scores > THRESHOLD + FOLLOWING * (_levels(found, scores, passage) - LEVEL)[passage]
        return found[good], which[good], vectors[window[good]]

    chunks = np.cumsum(speech.sizes[np.searchsorted(speech.passages, searched)]) // (CHUNK_FRAMES * stride)
    return speech.spread(hits, [searched[part] for _, part in slices(chunks)])


def _levels(spans: Spans, scores: Floats, passages: Ints) -> Floats:
    """For each passage, the median of the best score at each place."""
    places = (start_of(spans) + length_of(spans) // 2) // PLACE_FRAMES
    best = np.zeros((passages.max(initial=-1) + 1, places.max(initial=0) + 1), np.float32)
    np.maximum.at(best.ravel(), passages * best.shape[1] + places, scores)
    return np.array([np.median(row[row > 0]) for row in best])


def _windows(fetch: Fetch, passages: Ints, basis: Floats, stride: int) -> tuple[Spans, Floats]:
    """Spans of unbroken speech, and their vectors."""
    spans, vectors = [np.zeros(0, np.int64)], [np.zeros((0, AXES), np.float32)]
    for passage in passages.tolist():
        rows = fetch(passage)
        for length, step in WINDOWS:
            starts = np.arange(0, len(rows) - length + 1, step * stride)
            if len(starts := starts[rows["time"][starts + length - 1] - rows["time"][starts] == length - 1]):
                spans.append(pack(passage, starts, starts + length))
                vectors.append(unit_length(shapes_in(rows, spans[-1]) @ basis))
    return np.concatenate(spans), np.concatenate(vectors)


@kernel()
def _best_at_each_place(starts: Ints, lengths: Ints, terms: Ints, merit: Floats) -> Mask:
    keep = np.zeros(len(starts), np.bool_)
    latest = np.full(terms.max() + 1 if len(terms) else 0, -1)
    for n in range(len(starts)):
        rival = latest[terms[n]]
        if rival >= 0 and starts[n] < starts[rival] + lengths[rival] - SLACK_FRAMES:
            if merit[n] <= merit[rival]:
                continue
            keep[rival] = False
        keep[n], latest[terms[n]] = True, n
    return keep


@kernel()
def _lead(starts: Ints, alike: Ints, order: Ints) -> Ints:
    leaders = np.full(len(order), -1)
    for n in order:
        if leaders[n] < 0:
            leaders[n] = n
            for other in alike[starts[n] : starts[n + 1]]:
                if leaders[other] < 0:
                    leaders[other] = n
    return leaders
