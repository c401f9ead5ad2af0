import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from making import archive_of, babble, rows

from zrstream.graph import link
from zrstream.graph.interval import MIN_OVERLAP, collapse, locate
from zrstream.graph.lineage import fill_ids, trace
from zrstream.graph.occurrence import sure
from zrstream.graph.shape import AMPLE_COHERENCE, SLICES
from zrstream.graph.term import communities, find_terms
from zrstream.span import end_of, pack, passage_of, start_of

spans = st.lists(
    st.builds(lambda p, s, n: pack(p, s, s + n), st.integers(0, 1), st.integers(0, 40), st.integers(13, 40)),
    max_size=40,
).map(lambda found: np.array(found, np.int64))


def overlap(a, b):
    x, y = ({(passage_of(span), t) for t in range(start_of(span), end_of(span))} for span in (a, b))
    return len(x & y) / len(x | y)


def closest(span, options, floor):
    return max((o for o in sorted(options) if overlap(span, o) >= floor), key=lambda o: overlap(span, o), default=None)


@given(spans, spans)
def test_collapse_equals_a_slow_one(regions, known):
    founded, expected = set(known), []
    for region in regions:
        expected.append(closest(region, founded, MIN_OVERLAP) or region)
        founded.add(expected[-1])
    assert collapse(regions, known).tolist() == expected


@given(spans, spans)
def test_locate_equals_a_slow_one(wanted, known):
    found = [None if n < 0 else np.sort(known)[n] for n in locate(wanted, np.sort(known), 0.6)]
    assert found == [closest(span, known, 0.6) for span in wanted]


def linked(pairs, scores):
    regions = np.array(pairs, np.int64)
    intervals = collapse(regions.ravel(), regions[:0, 0]).reshape(-1, 2)
    return link.halves(regions, intervals, np.array(scores, "f4"), np.ones(len(pairs), "f4"))


def test_links_keep_their_raw_matches():
    pairs = [(pack(1, 100, 130), pack(0, 5, 30)), (pack(1, 102, 129), pack(0, 4, 32))]
    halves = linked(pairs, [0.9, 0.8])
    assert len(set(halves["interval"])) == 2
    assert list(zip(*link.regions_of(halves), strict=True))[::2] == pairs
    assert link.strongest(halves)["score"].tolist() == pytest.approx([0.9, 0.9], abs=1e-3)


def test_a_full_interval_drops_its_weakest_links():
    hub, scores = pack(0, 0, 20), np.random.default_rng(0).permutation(np.linspace(0.6, 0.9, 50))
    kept = link.strongest(linked([(pack(n + 1, 0, 20), hub) for n in range(50)], scores))
    assert sorted(kept["score"][kept["interval"] == hub]) == pytest.approx(sorted(scores)[-link.MAX_LINKS :], abs=1e-3)
    assert (kept["other"] == hub).sum() == 50


def test_a_vocabulary_with_many_sure_links_does_not_cost_another_its_doubtful_ones(monkeypatch):
    monkeypatch.setattr("zrstream.graph.term.vocabularies", lambda *_: np.array([0, 0, 1, 1]))
    monkeypatch.setattr("zrstream.graph.term.ENOUGH_LINKS", 0.01)
    rng = np.random.default_rng(0)
    speech = [rows(said + 0.3 * babble(rng, 300)) for said in (babble(rng, 300), babble(rng, 300)) for _ in range(2)]
    many = [(pack(1, at, at + 24), pack(0, at, at + 24)) for at in range(0, 270, 12)]
    links = linked([*many, (pack(3, 40, 64), pack(2, 40, 64))], [0.8] * len(many) + [0.57])
    assert set(passage_of(find_terms(links, archive_of(speech))["span"])) == {0, 1, 2, 3}


def test_terms_are_the_planted_words_and_an_impostor_fits_badly():
    rng = np.random.default_rng(0)
    words = [babble(rng, 24) for _ in range(3)]
    speech = [
        rows(np.concatenate([part for w in words for part in (babble(rng, 16), w + 0.4 * babble(rng, 24))]))
        for _ in range(5)
    ]
    speech.append(rows(babble(rng, 120)))
    pairs = [
        (pack(a, 16 + 40 * w, 40 + 40 * w), pack(b, 16 + 40 * w, 40 + 40 * w))
        for w in range(3)
        for a in range(5)
        for b in range(a)
    ]
    found = find_terms(linked([*pairs, (pack(5, 16, 40), pack(0, 16, 40))], [0.8] * 31), archive_of(speech))
    assert len(found) == 16 and len(good := sure(found)) == 15
    assert len(set(zip(good["term"], start_of(good["span"]), strict=True))) == len(set(good["term"])) == 3
    shapes = [part["frame"][16:40].reshape(SLICES, -1, 64).mean(1).ravel() for part in speech]
    rest = np.sum(shapes[1:], axis=0)
    coherence = np.linalg.norm(rest) / np.linalg.norm(shapes[1:], axis=1).sum()
    assert found["fit"][0] == pytest.approx(
        shapes[0]
        @ rest
        / np.linalg.norm(shapes[0])
        / np.linalg.norm(rest)
        * min(coherence / AMPLE_COHERENCE, 1) ** 0.5,
        abs=5e-3,
    )


def test_a_new_interval_joins_the_term_that_it_is_tied_to_most_or_founds_one():
    speech = [rows(babble(np.random.default_rng(n), 120)) for n in range(4)]
    first, second, third = ([pack(passage, start, start + 24) for passage in range(4)] for start in (0, 40, 80))
    known = find_terms(linked([(first[1], first[0]), (second[1], second[0])], [0.8] * 2), archive_of(speech))
    pairs = [(first[2], first[0]), (first[2], second[1]), (first[3], first[2]), (third[3], third[0])]
    found = find_terms(linked(pairs, [0.8, 0.65, 0.8, 0.8]), archive_of(speech), np.array([2, 3]), known, 7)
    assert dict(found[["span", "term"]].tolist()) == {
        **dict.fromkeys(first[2:], known["term"][0]),
        **dict.fromkeys([third[0], third[3]], found["term"].max()),
    }
    assert found["term"].max() >= 7
    assert not len(find_terms(linked(np.zeros((0, 2)), []), archive_of(speech), np.array([2, 3]), known, 7))


def test_ids_follow_their_members_through_a_split_a_merge_and_a_newcomer():
    old = [7] * 10 + [8] * 6 + [9] * 4 + [8] + [-1] * 9
    new = [2] * 6 + [0] * 4 + [1] * 10 + [3] * 10
    lineage = trace(np.array(old), np.array(new), 4)
    assert fill_ids(lineage.ids, 10).tolist() == [10, 8, 7, 11]
    assert lineage.parents.tolist() == [7, 8, 7, -1]
    assert lineage.successors == {9: 1}


@pytest.mark.parametrize("pairs", [1, 2, 3, 4])
def test_a_graph_of_a_few_links_gives_terms(pairs):
    ends = np.arange(2 * pairs).reshape(pairs, 2).T
    labels = communities(scipy.sparse.coo_array((np.ones(pairs), tuple(ends)), shape=(2 * pairs, 2 * pairs)))
    assert (labels[::2] == labels[1::2]).all() and len(set(labels)) == pairs


def test_infomap_survives_faiss_being_imported_after_it():
    script = (
        "import networkx, infomap, faiss, scipy.sparse; from zrstream.graph.term import communities;"
        "assert len(set(communities(scipy.sparse.coo_array(([1.0, 1.0], ([0, 2], [1, 3])), shape=(4, 4))))) == 2"
    )
    subprocess.run([sys.executable, "-P", "-c", script], check=True)
