import pytest
from writing import sentences_of, taught

from zrstream.errors import UsageError
from zrstream.index.query.typed import _parts


@pytest.fixture(scope="module")
def learned(indexed, tmp_path_factory):
    (inbox := tmp_path_factory.mktemp("typed") / "inbox").mkdir()
    with taught(indexed, inbox) as archive:
        yield archive


@pytest.mark.parametrize(("text", "subject"), [("telescope", "stars"), ("steam locomotive", "railways")])
def test_words_are_guessed_in_other_recordings_whether_or_not_a_transcript_holds_them(learned, subjects, text, subject):
    guesses = [hit for hit in learned.search_text(text) if not hit.confirmed]
    assert [subjects[hit.file] for hit in guesses[:3]] == [subject] * 3
    assert not {"tape04.opus", "tape09.opus"} & {hit.file for hit in guesses}
    assert 1 > guesses[0].score > guesses[-1].score > 0


def test_a_transcribed_word_is_placed_within_its_sentence(learned):
    (hit,) = (hit for hit in learned.search_text("PASSENGERS!") if hit.file == "tape09.opus")
    assert hit.confirmed and (hit.start, hit.end) == pytest.approx((24.8, 25.6), abs=0.2)


@pytest.mark.parametrize("text", ["паровоз", "蒸気", "7"])
def test_letters_that_no_transcript_has_find_nothing(learned, text):
    assert learned.search_text(text) == []


@pytest.mark.parametrize("text", ["a", "a " * 70])
def test_the_shortest_and_the_longest_text_can_be_sought(learned, text):
    hits = learned.search_text(text, 5)
    assert [hit.confirmed for hit in hits] == [True] * 5 * (text == "a")


@pytest.mark.parametrize("text", ["?!", "[laughs]", "a" * 151])
def test_a_text_without_words_or_with_too_many_is_refused(learned, text):
    with pytest.raises(UsageError, match="type a word"):
        learned.search_text(text)


def test_without_a_speller_a_word_is_found_as_its_sentence(archive):
    archive.learn("/texts/one", [sentence := sentences_of(9)[2]])
    (hit,) = archive.search_text("locomotive")
    assert hit.confirmed and (hit.start, hit.end) == pytest.approx((sentence.start, sentence.end), abs=0.3)


def test_a_word_may_straddle_two_passages():
    own = [(1, 90, 100), (2, 0, 20)]
    assert [list(_parts(own, *span)) for span in [(0, 10), (8, 13), (10, 30)]] == [
        [(1, 90, 100)],
        [(1, 98, 100), (2, 0, 3)],
        [(2, 0, 20)],
    ]
