"""Keywords, drafts and marked words."""

from itertools import pairwise

import numpy as np
import pytest
from using import main_topics, rows
from writing import SECRET, sentences_of, taught, texts

from zrstream.errors import UsageError
from zrstream.index import Archive, Clip
from zrstream.index.query import sentences
from zrstream.index.store.records import Group
from zrstream.spelling import learning


@pytest.fixture
def learned(indexed, inbox):
    with taught(indexed, inbox) as archive:
        yield archive


def railways(reader):
    return reader.topic(main_topics(reader)["tape09.opus"])


def mark(archive, text, clip, wrong=False):
    return archive.word(text, clip.file, clip.start, clip.end, wrong)


def test_topics_get_keywords_and_are_otherwise_as_they_were(learned, indexed):
    keywords = railways(learned).keywords
    assert {"passengers", "locomotive", "railway", "carriages", "platform"} & {
        *" ".join(k.text for k in keywords).split()
    }
    assert [clip.term for clip in railways(learned).keyword_clips] == [each.term for each in keywords]
    assert all(str(each) == f"{each.text}?" for each in keywords)
    assert learned.term(keywords[0].term).spelling == keywords[0].text
    with Archive(indexed) as plain:
        assert not any(topic.keywords for topic in plain.topics())
        assert [row[:5] for row in rows(plain, "passages")] == [row[:5] for row in rows(learned, "passages")]


def test_a_name_wins_over_a_guess_and_a_rejected_guess_goes(learned):
    first, second = railways(learned).keywords[:2]
    learned.label("term", first.term, "Näme")
    mark(learned, second.text, learned.term(second.term).clips[0], wrong=True)
    keywords = {each.term: str(each) for each in railways(learned).keywords}
    assert (keywords[first.term], keywords.get(second.term)) == ("Näme", None)
    assert (learned.term(first.term).label, learned.term(first.term).spelling) == ("Näme", "")


def test_a_refresh_keeps_the_spelling_without_learning_again(learned, monkeypatch):
    monkeypatch.setattr(learning, "learn", None)
    learned.forget("tape17")
    learned.refresh(topics=3)
    assert not learned.spelling_is_due()
    assert all(clip.spelling for clip in railways(learned).clips[:3])


def test_a_collection_without_transcripts_gets_no_guesses(learned, monkeypatch):
    monkeypatch.setattr(learning, "learn", None)
    own = railways(learned).id
    with learned._store.write() as txn:
        snapshot = txn.snapshot
        others = [topic.id for topic in snapshot.topics if topic.id != own]
        snapshot.groups = [Group(1, "collection", others), Group(2, "collection", [own])]
        txn.snapshots["snapshot"] = snapshot
        txn.header.snapshots += 1
    learned.spell()
    assert [each["collection"] for each in learned.status()["spelling"]] == [2]
    assert texts(learned, "tape17", guessed=True)
    assert {each.text for each in learned.sentences("tape02")} == {""}
    assert railways(learned).keywords
    assert not any(topic.keywords for topic in learned.topics() if topic.id != own)


def test_drafts_fill_what_the_transcript_leaves(learned):
    said = sentences_of(9)
    learned.learn("/texts/nine", said[:3], spell=False)
    found = learned.sentences("tape09")
    assert [each.guessed for each in found[:4]] == [False, False, False, True]
    assert all(a.end <= b.start for a, b in pairwise(found))
    hit = learned.sentence_at(Clip("tape09.opus", 24.8, 25.7, 0))
    assert hit.guessed
    assert hit.start <= 24.9 < 25.6 <= hit.end
    assert "passenger" in hit.text


@pytest.mark.parametrize("seed", range(5))
def test_utterances_are_short_and_clear_of_pauses_and_holes(seed):
    rng = np.random.default_rng(seed)
    times, low, end = np.cumsum(rng.choice([1, 9, 40], 9000, p=[0.99, 0.009, 0.001])), rng.integers(9000), 0
    for first, last in sentences.utterances(times, [(low, low + 7)]):
        assert end <= first < last <= first + sentences.MAX_FRAMES
        assert np.diff(times[first:last]).max() <= sentences.PAUSE_FRAMES
        assert times[last - 1] < low or times[first] >= low + 7
        end = last
    assert end > 8000


def test_terms_with_one_confirmed_word_show_as_one(archive):
    topic = railways(archive)
    first, second = (archive.term(clip.term) for clip in topic.clips[:2])
    numbers = [mark(archive, text, term.clips[0]) for text, term in (("Wórd", first), ("wo\u0301rd", second))]
    for _ in ("now", "after a refresh"):
        whole = archive.term(first.id)
        assert second.id in whole.namesakes
        assert {(c.file, c.start) for c in (first.clips[0], second.clips[0])} <= {
            (c.file, c.start) for c in whole.clips
        }
        assert [(each.term, each.guessed) for each in archive.topic(topic.id).keywords] == [(first.id, False)]
        archive.refresh()
    mark(archive, "wórd", second.clips[0], wrong=True)
    assert second.id not in archive.term(first.id).namesakes
    archive.restrict(first.clips[0].file)
    assert archive.public.term(first.id).label == ""
    archive.undo(numbers[0])
    assert archive.term(first.id).label == ""
    assert [row[2] for row in rows(archive, "decisions") if row[2] != "restriction"] == ["word", "wrong word"]


def overlap(hit, place):
    return hit.file == place.file and hit.start < (place.start + place.end) / 2 < hit.end


def test_with_no_transcripts_a_typed_search_finds_named_terms(archive):
    assert archive.search_text("passengers") == []
    term = archive.term(railways(archive).clips[0].term)
    archive.label("term", term.id, "Mwána wé")
    for typed in ("mwana we", "MWA\u0301NA"):
        hits = archive.search_text(typed, 50)
        assert all(any(overlap(hit, clip) for hit in hits) for clip in term.clips)
        assert not any(hit.confirmed for hit in hits)
    assert archive.search_text("mwàna") == []


def test_every_later_search_goes_by_a_words_marks(archive):
    first, second, third = archive.search("tape09", 24.8, 25.7)[:3]
    archive.word("passengers", "tape09", 24.8, 25.7)
    mark(archive, "passengers", first, wrong=True)
    mark(archive, "Passengers", second)
    typed, spoken = archive.search_text("passengers"), archive.search("tape09", 24.8, 25.7)
    assert [hit.confirmed for hit in typed[:3]] == [True, True, False]
    assert spoken[0].confirmed and overlap(spoken[0], second)
    for hits in (typed, spoken):
        assert not any(overlap(hit, first) for hit in hits)
        assert sum(overlap(hit, third) for hit in hits) == 1
    assert not any(overlap(hit, third) for hit in archive.search_text("passengers", rejections=[third]))
    archive.restrict(second.file)
    assert second.file not in {hit.file for hit in archive.public.search_text("passengers")}
    with pytest.raises(UsageError, match="no file named"):
        archive.public.search_text("passengers", examples=[second])


def test_a_typed_search_gives_transcribed_places_and_then_guesses(learned):
    hits = learned.search_text("locomotive", 10)
    assert {hit.file for hit in hits if hit.confirmed} == {"tape04.opus", "tape09.opus"}
    assert "locomotive" in learned.sentence_at(hits[0]).text
    assert next(hit.file for hit in hits if not hit.confirmed) in railways(learned).files
    assert learned.search_text(SECRET)[0].confirmed
    learned.restrict("tape09", start=sentences_of(9)[1].start, end=sentences_of(9)[1].start + 0.1)
    assert learned.public.search_text(SECRET) == []


def test_a_mark_needs_letters_and_speech(archive):
    for text, start, end, reason in [("?!", 5, 6, "no letters"), ("a", 0, 0.3, "no speech"), ("a", 0, 31, "at most")]:
        with pytest.raises(UsageError, match=reason):
            archive.word(text, "tape09", start, end)
