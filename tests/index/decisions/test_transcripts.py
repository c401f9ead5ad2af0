"""A transcript is a decision: it stays with its speech, and goes with it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from making import drop, example, mp3, speech, wav
from using import put, rows
from writing import SECRET, on_disk, sentences_of, taught, texts

from zrstream.errors import UsageError
from zrstream.index import Sentence
from zrstream.index.refresh import orthography
from zrstream.spelling import learning

NINE = sentences_of(9)
SAID = [each.text for each in NINE]
SECOND = {"start": NINE[1].start, "end": NINE[1].end}


@pytest.fixture
def learned(indexed, inbox):
    with taught(indexed, inbox) as archive:
        yield archive


@pytest.fixture
def nine(empty, inbox):
    """A store of one tape, whose transcript is in but not yet learned."""
    drop(inbox, 9)
    empty.take_in()
    empty.learn("/texts/nine", NINE, spell=False)
    return empty


def decisions(archive):
    return [row[2:6] for row in rows(archive, "decisions")]


def guesses(reader):
    topics = reader.topics()
    spelt = [clip.spelling for topic in topics for clip in topic.clips if clip.spelling]
    return spelt + [each.text for topic in topics for each in topic.keywords] + texts(reader, "tape17", guessed=True)


def test_a_source_replaces_what_it_gave_and_a_renamed_one_takes_over(nine):
    first = nine.learn("/texts/nine", [replace(NINE[0], text="Changed"), *NINE[1:3]], spell=False)
    assert (first.id, texts(nine, "tape09")) == (1, ["Changed", *SAID[1:3]])
    second = nine.learn("/texts/renamed", [replace(NINE[0], text="Changed"), *NINE[1:3]], spell=False)
    assert decisions(nine) == [("transcript", "/texts/renamed", "in force", "tape09.opus")]
    nine.undo(second.id)
    assert (texts(nine, "tape09"), decisions(nine)) == ([], [])


def test_a_typed_sentence_lies_over_the_transcript_until_it_is_undone(nine):
    number = nine.transcribe("tape09", **SECOND, text=" Better\n words ")
    nine.learn("/texts/nine", NINE, spell=False)
    assert texts(nine, "tape09") == [SAID[0], "Better words", *SAID[2:]]
    assert [each.id for each in nine.sentences("tape09")][:3] == [0, number, 0]
    nine.undo(number)
    assert texts(nine, "tape09") == SAID


BAD = [
    ([], "no sentences"),
    ([Sentence("tape09", 500, 510, "Late")], "past the end"),
    ([NINE[0], Sentence("tape99", 1, 2, "Lost")], "no file named tape99"),
    ([NINE[0], Sentence("tape09", 3, 2, "Backwards")], "before the end"),
    ([NINE[0], Sentence("tape09", 1, float("nan"), "No end")], "before the end"),
    ([Sentence("tape09", 1, 2, "a\x1b[2J")], "control characters"),
    ([Sentence("tape09", 1, 2, "a" * 20_001)], "over the limit"),
]


def test_a_bad_transcript_loses_nothing(nine):
    for bad, reason in BAD:
        with pytest.raises(UsageError, match=reason):
            nine.learn("/texts/nine", bad)
        assert texts(nine, "tape09") == SAID


def test_it_follows_a_renamed_and_then_edited_file_and_shows_in_an_excerpt(nine, inbox):
    (inbox / "tape09.opus").rename(inbox / "moved.opus")
    nine.take_in()
    assert texts(nine, "moved.opus") == SAID
    cut = NINE[2].start - 0.2
    assert put(nine, "part.wav", wav(speech(9)[round(cut * 16_000) :])) == "duplicate"
    assert texts(nine, "part.wav") == SAID[2:]
    (inbox / "part.wav").rename(inbox / "moved.opus")
    nine.take_in()
    nine.take_in()
    moved = [each for each in nine.sentences("moved.opus") if not each.guessed]
    assert [each.text for each in moved] == SAID[2:]
    assert moved[0].start == pytest.approx(0.2, abs=0.05)
    nine.forget("moved.opus", start=moved[1].start + 1, end=moved[1].start + 2)
    assert not on_disk(nine.path, SAID[3])
    assert on_disk(nine.path, SAID[2])


def test_a_sentence_that_was_cut_from_a_recording_is_withdrawn_with_the_rest(nine, inbox):
    nine.transcribe("tape09", **SECOND, text=SECRET)
    cut = slice(round(NINE[1].start * 16_000), round(NINE[1].end * 16_000))
    (inbox / "tape09.opus").write_bytes(wav(np.delete(speech(9), cut)))
    nine.take_in()
    assert texts(nine, "tape09") == [SAID[0], *SAID[2:]]
    nine.forget("tape09")
    assert not any(on_disk(nine.path, text) for text in (SECRET, *SAID))


def test_half_of_a_divided_tape_takes_only_its_own_sentences(nine, inbox):
    (inbox / "tape09.opus").write_bytes(wav(speech(9)[: (cut := round((NINE[4].start - 0.2) * 16_000))]))
    (inbox / "rest.wav").write_bytes(wav(speech(9)[cut:]))
    nine.take_in()
    nine.forget("tape09.opus")
    assert texts(nine, "rest") == SAID[4:]
    assert not any(on_disk(nine.path, text) for text in SAID[:4])


def test_a_transcript_with_no_place_is_withdrawn_with_a_copy_that_was_never_indexed(nine, inbox):
    shutil.copy(example(4), inbox / "tape09.opus")
    nine.take_in()
    (inbox / "back.mp3").write_bytes(mp3(speech(9)))
    nine.forget("back.mp3")
    assert not any(on_disk(nine.path, text) for text in SAID)


def test_a_transcript_whose_speech_is_gone_is_listed_and_comes_back_with_it(nine, inbox):
    shutil.copy(example(4), inbox / "tape09.opus")
    nine.take_in()
    assert texts(nine, "tape09") == []
    assert nine.status()["unplaced"] == [{"id": 1, "kind": "transcript", "text": "/texts/nine"}]
    assert put(nine, "back.mp3", mp3(speech(9))) == "indexed"
    assert (texts(nine, "back"), nine.unplaced()) == (SAID, [])


def test_sentences_and_marks_survive_reindexing_of_another_copy(nine, inbox):
    nine.undo(1)
    nine.learn("/texts/nine", NINE[:2], spell=False)
    number = nine.word("passengers", "tape09", 24.8, 25.7)
    before = decisions(nine)
    (inbox / "tape09.opus").write_bytes(mp3(speech(9)))
    nine.reindex()
    assert texts(nine, "tape09") == SAID[:2]
    assert decisions(nine) == before
    assert [(mark.id, round(mark.start, 1)) for mark in nine.marks("Passengers")] == [(number, 24.8)]
    assert "too little" in nine.status()["spelling"][0]["problem"]


def test_withdrawn_text_and_all_that_was_learned_from_it_leave_the_disk(learned, tmp_path):
    learned.word("Numbatish", "tape09", NINE[1].start + 1, NINE[1].start + 2)
    learned.backup(tmp_path / "backup")
    assert guesses(learned)
    assert on_disk(learned.path, SECRET)
    learned.forget("tape09", **SECOND)
    for _ in ("now", "after a restore"):
        assert texts(learned, "tape09") == [SAID[0], *SAID[2:]]
        assert not any(on_disk(learned.path, text) for text in (SECRET, "Numbatish", SAID[1], SAID[1][:-1]))
        assert (guesses(learned), learned.spelling_is_due()) == ([], True)
        learned.restore(tmp_path / "backup")
    assert learned.learn("/texts/nine", NINE, spell=False).left_out == 1


def test_a_speller_goes_with_speech_whose_transcript_was_already_taken_back(learned):
    for number in (2, 3):
        learned.undo(number)
    learned.restrict("tape09")
    assert guesses(learned.public) == []
    learned.forget("tape09")
    assert not on_disk(learned.path, SECRET)


def test_other_withdrawals_leave_the_speller_and_take_their_own_spellings(learned):
    def heard_in():
        with learned._store.read() as txn:
            spellings = (each for one in txn.orthographies.values() for each in one.spellings.values())
            infos = [txn.passages[span >> 24] for each in spellings for span in each.spans]
            return {txn.recordings[info.recording].name for info in infos}

    assert "tape05.opus" in heard_in()
    learned.forget("tape05", start=0, end=20)
    assert "tape05.opus" not in heard_in()
    assert texts(learned, "tape17", guessed=True)


def test_nothing_of_a_restricted_transcript_reaches_others(learned, monkeypatch):
    monkeypatch.setattr(learning, "EPOCHS", 10)  # a poor speller will do
    learned.word("Numbatish", "tape09", NINE[1].start + 1, NINE[1].start + 2)
    own = guesses(learned)
    learned.restrict("tape09", **SECOND)
    public = learned.public
    assert (guesses(public), guesses(learned)) == ([], own)
    assert texts(public, "tape09") == [SAID[0], *SAID[2:]]
    assert not public.sentences("tape09", SECOND["start"] + 0.1, SECOND["end"] - 0.1)
    assert (len(learned.marks("numbatish")), public.marks("numbatish")) == (1, [])
    with learned._store.read() as txn:  # or letting in a muted copy would bring it back
        assert txn.orthographies.keys() == ["curator"]
    learned.spell()
    assert guesses(public)
    with learned._store.read() as txn:
        known = {key: txn.spellers[each.lessons[1].speller].tobytes() for key, each in txn.orthographies.items()}
    assert {key: SECRET.lower().encode() in raw for key, raw in known.items()} == {"curator": True, "public": False}


@pytest.mark.parametrize("order", [("edited.wav", "master.wav"), ("master.wav", "edited.wav")])
def test_the_transcript_of_a_restricted_master_does_not_show_through_its_open_copy(empty, order):
    sounds = {"master.wav": speech(9), "edited.wav": speech(9).copy()}
    sounds["edited.wav"][round(NINE[1].start * 16_000) :][:16_000] = 0
    for name in order:
        put(empty, name, wav(sounds[name]))
    empty.learn("/texts/nine", [replace(each, file="master.wav") for each in NINE], spell=False)
    empty.restrict("master.wav")
    empty.unrestrict("edited.wav", alone=True)
    empty.take_in()
    assert texts(empty, "master.wav") == SAID
    assert rows(empty.public, "drafts") == []
    (empty.folder / "edited.wav").rename(away := empty.path.with_name("away"))
    assert "master.wav" not in [make().media.name for make in empty.public.annotations().values()]
    away.rename(empty.folder / "edited.wav")
    assert put(empty, "master.wav", wav(speech(4))) == "indexed"
    assert rows(empty.public, "drafts") == []


@pytest.mark.parametrize("close", ["forget", "restrict"])
def test_what_is_closed_during_learning_is_not_stored(learned, monkeypatch, close):
    with learned._store.read() as txn:
        raw = txn.spellers[txn.spellers.keys()[0]].tobytes()

    def learn(*_, **__):
        getattr(learned, close)("tape09", **SECOND)
        return learning.Speller.from_bytes(raw)

    monkeypatch.setattr(learning, "learn", learn)
    learned.transcribe("tape17", 1, 2, "Something new")
    assert not orthography._learn(learned._store, public=close == "restrict")
    assert guesses(learned.public) == []
    assert on_disk(learned.path, SECRET) == (close == "restrict")
