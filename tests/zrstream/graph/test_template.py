from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import archive_of, babble, rows

from zrstream.frames import unit_length
from zrstream.graph import template
from zrstream.graph.shape import SLICES, describe, shapes_in
from zrstream.graph.vocabulary import vocabularies
from zrstream.matching.cells import Cells
from zrstream.span import end_of, pack, passage_of, start_of
from zrstream.spread import Spread

seeds = st.integers(0, 2**32 - 1)


def test_shapes_are_the_means_of_slices_and_a_lone_word_is_marked():
    speech = rows(babble(np.random.default_rng(0), 100), np.r_[0:75, 90:115])
    spans = pack(0, np.array([3, 40, 77]), np.array([17, 71, 97]))
    shapes, alone = describe(spans, lambda _: speech)
    for span, shape in zip(spans, shapes, strict=True):
        edges = start_of(span) + np.rint(np.linspace(0, end_of(span) - start_of(span), SLICES + 1)).astype(int)
        means = [part.mean(0) for part in np.split(speech["frame"], edges)[1:-1]]
        assert shape == pytest.approx(np.ravel(means), abs=0.501)
    assert (shapes_in(speech, spans) == shapes).all() and alone.tolist() == [False, False, True]


@pytest.mark.parametrize(("count", "recall"), [(7, 1), (2000, 0.65)])
def test_cells_find_the_pairs_of_an_exhaustive_search(count, recall):
    """Points with no clusters are the worst case."""
    rng = np.random.default_rng(0)
    points = unit_length(rng.normal(size=(count, 16)).astype("f4"))
    queries = unit_length(rng.normal(size=(3000, 16)).astype("f4"))
    asked, answered, cosines = Cells(points).pairs(queries, 0.7)
    exact = queries @ points.T
    assert cosines == pytest.approx(exact[asked, answered], abs=1e-5) and cosines.min() > 0.7
    assert len(set(zip(asked, answered, strict=True))) == len(asked) >= recall * (exact > 0.7).sum()


@given(seeds)
def test_one_of_each_term_is_kept_at_a_place(seed):
    rng = np.random.default_rng(seed)
    starts, terms, merit = (
        60 * rng.integers(5, size=40) + rng.integers(9, size=40),
        rng.integers(3, size=40),
        rng.random(40, "f4"),
    )
    kept = template.one_each(pack(0, starts, starts + 20), terms, merit)
    places = list(zip(starts // 60, terms, strict=True))
    assert set(kept) == {max((n for n in range(40) if places[n] == place), key=merit.item) for place in places}
    assert (np.diff(starts[kept]) >= 0).all()


@given(seeds)
def test_merging_equals_a_slow_one(seed):
    rng = np.random.default_rng(seed)
    templates, merit = unit_length(rng.normal(size=(8, 3)).astype("f4")), rng.permutation(8)
    leaders = {}
    for n in np.argsort(-merit):
        if n not in leaders:
            leaders = dict.fromkeys(np.flatnonzero(templates @ templates[n] > template.SAME_WORD), n) | leaders
    assert template.merge(templates, merit).tolist() == [leaders[n] for n in range(8)]


def test_templates_join_the_halves_of_a_word_and_find_its_unlinked_sayings(monkeypatch):
    rng = np.random.default_rng(0)
    words = [babble(rng, 23) for _ in range(60)]
    speech = [
        rows(np.concatenate([part for w in words for part in (babble(rng, 13), w + 0.3 * babble(rng, 23))]))
        for _ in range(5)
    ]
    speech.append(np.zeros_like(speech[0]))  # withdrawn
    speech[-1]["time"], speech[-1].flags.writeable = speech[0]["time"], False
    passages, word = np.divmod(np.arange(4 * 60), 60)
    members = pack(passages, 13 + 36 * word, 36 + 36 * word)
    spans, terms = template.spot_terms(members, 2 * word + passages // 2, archive_of(speech), np.arange(6))
    assert set(members) <= set(spans) and 60 <= len(set(terms)) <= 63  # of 120; the search is approximate
    assert ((start_of(spans) + end_of(spans)) // 2 // 36 == terms // 2).all()
    assert passage_of(spans).max() == 4 and len(set(terms[passage_of(spans) == 4] // 2)) >= 57

    monkeypatch.setattr(template, "CHUNK_FRAMES", 1000)
    threaded = replace(archive_of(speech), spread=Spread(3))
    assert np.array_equal(
        template.spot_terms(members, 2 * word + passages // 2, threaded, np.arange(6)), (spans, terms)
    )


@pytest.mark.parametrize(("across", "expected"), [(0.03, 3), (0.5, 1)])
def test_languages_are_told_apart_whatever_their_sizes_and_subjects_are_not(across, expected):
    truth = np.repeat([0, 1, 2], [60, 20, 8])
    ties = np.triu(np.random.default_rng(0).poisson(40 * np.where(truth[:, None] == truth, 1, across)), 1)
    groups = vocabularies(lambda members: (ties + ties.T)[np.ix_(members, members)].dot, np.full(88, 6000))
    assert len(set(groups)) == expected and len(set(zip(groups, truth, strict=True))) == 3


def test_a_recording_with_hardly_a_tie_joins_the_language_that_it_has_them_to():
    truth = np.repeat([0, 1], [6, 14])
    ties = np.triu(np.where(truth[:, None] == truth, np.where(truth, 7, 60), 3), 1)
    ties[0] = np.isin(np.arange(20), [1, 2, 3, 4, 19])
    groups = vocabularies(
        lambda members: (ties + ties.T)[np.ix_(members, members)].dot, np.where(truth, 1500, 5000), 20
    )
    assert len(set(groups)) == len(set(zip(groups, truth, strict=True))) == 2
