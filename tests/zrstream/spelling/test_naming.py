import pytest

from zrstream.spelling.naming import DOUBT, NEW_WORD, Name, agreed

KNOWN = {"la": 0.05, "mwana": 0.001, "ca": 0.001, "phe": 0.001}


def place(*words):
    """Words of ten frames each, all at the term, between two that are not."""
    draft = [(word, 10 * n, 10 * n + 10) for n, word in enumerate(["before", *words, "after"])]
    return draft, 10, 10 + 10 * len(words)


def test_the_places_vote_without_tone_marks_and_then_on_them():
    drafts = [place("mwána"), place("mwona"), place("mwana"), place("mwána")]
    assert agreed(drafts, KNOWN) == Name("mwána", 3 / (4 + DOUBT), [0, 2, 3])


def test_a_phrase_that_fills_the_term_beats_its_commoner_part():
    assert agreed([place("cà", "phê")] * 3 + [place("cà", "pha")], KNOWN).text == "cà phê"


def test_a_particle_is_left_off_and_alone_is_no_keyword():
    assert agreed([place("la", "mwana")] * 3, KNOWN).text == "mwana"
    assert agreed([place("la")] * 3, KNOWN) == Name("la", 0, [0, 1, 2])


def test_a_new_word_is_less_sure():
    assert agreed([place("ndee")] * 2, KNOWN).confidence == pytest.approx(NEW_WORD * 2 / (2 + DOUBT))


def test_nothing_heard_has_no_name():
    assert agreed([([("far", 0, 10)], 20, 40), ([], 0, 20)], KNOWN) == agreed([], KNOWN) == Name("", 0, [])
