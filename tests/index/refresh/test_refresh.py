import csv
from collections import Counter, defaultdict

import numpy as np
import pytest
from making import EXAMPLES, RATE, drop, speech, wav
from scipy import signal
from using import main_topics, put, rows

from zrstream.errors import UsageError
from zrstream.index import Archive
from zrstream.index.query.audience import Audience
from zrstream.index.query.timeline import stretches_of
from zrstream.index.refresh import lexicon
from zrstream.topics import fit, hierarchy
from zrstream.topics.metrics import agreement


def nmi(archive, subjects):
    found = main_topics(archive)
    return agreement([subjects[name] for name in found], list(found.values()))["nmi"]


def add(archive, names):
    for name in names:
        drop(archive.folder, int(name[4:6]))
        archive.add(archive.folder / name)


@pytest.mark.parametrize("model", ["terms", "plsa", "lltm"])
def test_each_model_finds_the_subjects_across_voices(archive, subjects, model):
    before = main_topics(archive)
    archive.refresh(topic_model=model)
    assert nmi(archive, subjects) == pytest.approx(1) and main_topics(archive) == before
    for topic in archive.topics():
        assert len({clip.term for clip in topic.clips}) == 10 and len({clip.file for clip in topic.clips}) >= 5
        assert {subjects[clip.file] for clip in topic.clips} == {subjects[topic.files[0]]}
        assert not topic.rests_on


def test_a_large_topic_is_summarised_from_its_surest_stretches(archive, subjects, monkeypatch):
    monkeypatch.setattr(hierarchy, "DESCRIBING", 3)
    archive.refresh()
    for topic in archive.topics():
        assert len(topic.clips) == 10 and len(files := {clip.file for clip in topic.clips}) <= 3
        assert {subjects[file] for file in files} == {subjects[topic.files[0]]}
    archive.restrict(*(surest := {clip.file for clip in topic.clips}))
    archive.refresh()
    clips = archive.public.topic(topic.id).clips
    assert len(clips) == 10 and surest.isdisjoint(clip.file for clip in clips)


@pytest.mark.parametrize("public", [False, True])
def test_topics_are_counted_as_stretch_by_stretch(archive, public):
    archive.forget("tape01.opus", start=3, end=9)
    archive.restrict("tape02.opus", start=5, end=20)
    archive.restrict("tape03.opus")
    with archive._store.read() as txn:
        audience, frames, heard = Audience(txn, public), Counter(), defaultdict(Counter)
        for stretch in (each for passage in txn.passages.keys() for each in stretches_of(audience, passage)):  # noqa: SIM118
            topic, weight = stretch.topics[0]
            frames[topic] += stretch.frames
            heard[topic][stretch.recording.id] += stretch.frames * weight
        outlines = audience.outlines()
    assert {each.id: each.share * frames.total() for each in outlines} == pytest.approx(frames)
    assert sum(map(len, heard.values())) == 24 - public
    assert {each.id: each.main for each in outlines} == {n: list(dict(own.most_common())) for n, own in heard.items()}


@pytest.mark.parametrize("afresh", [True, False])
def test_ids_and_labels_last_and_a_new_subject_is_a_new_topic(empty, subjects, monkeypatch, afresh):
    add(empty, [name for name in subjects if subjects[name] != "bees"])
    empty.refresh()
    before, clips = main_topics(empty), [clip for topic in empty.topics() for clip in topic.clips]
    empty.label("term", clips[0].term, "a word")
    if not afresh:
        monkeypatch.setattr(lexicon, "WHOLE", 0)
    add(empty, [name for name in subjects if subjects[name] == "bees"])
    empty.refresh()
    assert nmi(empty, subjects) == pytest.approx(1)
    assert before.items() < main_topics(empty).items()
    assert rows(empty, "history")[-1][1:3] == ("new", 4)
    now = empty.terms([clip.term for clip in clips], doubtful=True)
    lasting = [
        any(o.file == clip.file and o.start < clip.end and clip.start < o.end for o in now[clip.term].clips)
        for clip in clips
        if clip.term in now
    ]
    assert sum(lasting) >= 0.9 * len(clips)  # a small term may be shared out among others when it is clustered again
    assert empty.term(clips[0].term).label == "a word"


def test_a_large_archive_clusters_old_speech_again_in_turn_and_finds_the_subjects(empty, subjects, monkeypatch):
    def occurrences(passage):
        with empty._store.read() as txn:
            return set(txn.occurrences[passage]["span"].tolist())

    monkeypatch.setattr(lexicon, "WHOLE", 0)
    monkeypatch.setattr(lexicon, "MAX_WINDOW", 12_000)
    monkeypatch.setattr(fit, "MAX_CELLS", 400)
    add(empty, list(subjects)[:16])
    empty.refresh()
    first, last = occurrences(0), occurrences(15)
    add(empty, list(subjects)[16:18])
    empty.refresh()
    assert first - occurrences(0) and occurrences(0) - first
    assert last <= occurrences(15)
    add(empty, list(subjects)[18:])
    empty.refresh()
    assert last - occurrences(15)
    assert nmi(empty, subjects) == pytest.approx(1)
    with empty._store.read() as txn:
        assert len(txn.arrays["words"].view("<f2")) == 400
    empty.forget("tape03.opus")
    empty.refresh()
    assert not [row for row in [*rows(empty, "links"), *rows(empty, "terms")] if "tape03.opus" in row]


def test_merges_and_splits_are_recorded_and_an_old_id_leads_on(archive):
    for topic in archive.topics():
        archive.label("topic", topic.id, f"was {topic.id}")
    archive.refresh(3)
    _, event, ended, heir = rows(archive, "history")[-1]
    assert event == "merged" and archive.topic(ended).id == heir
    archive.refresh(4)
    assert rows(archive, "history")[-1][1:] == ("split", 5, heir)
    assert ended not in [topic.id for topic in archive.topics()]


def test_a_single_long_tape_gets_a_timeline(empty, subjects):
    parts = [
        np.concatenate([speech(int(name[4:6])) for name in subjects if subjects[name] == s]) for s in ("bees", "stars")
    ]
    (empty.folder / "tape.wav").write_bytes(wav(np.concatenate(parts)))
    empty.add(empty.folder / "tape.wav")
    empty.refresh(2)
    timeline, turn = empty.file("tape.wav")["timeline"], len(parts[0]) / RATE
    sides = [(stretch["start"] + stretch["end"]) / 2 > turn for stretch in timeline]
    assert agreement(sides, [stretch["topic"] for stretch in timeline])["nmi"] == pytest.approx(1)
    assert [topic.rests_on for topic in empty.topics()] == ["one recording"] * 2


def test_five_second_clips_are_grouped_by_the_words_that_they_share(empty, subjects):
    clips = {}
    for name, subject in subjects.items():
        samples = speech(int(name[4:6]))
        for at in range(0, len(samples) - 5 * RATE, 5 * RATE):
            (path := empty.folder / f"{name}-{at}.wav").write_bytes(wav(samples[at : at + 5 * RATE]))
            assert empty.add(path) == "indexed"
            clips[path.name] = subject
    empty.refresh(4)
    assert len(main_topics(empty)) > 0.9 * len(clips)
    assert nmi(empty, clips) > 0.4


def test_subjects_with_a_speaker_each_survive_and_are_marked(empty):
    with open(EXAMPLES / "labels.csv", encoding="utf-8") as labels:
        talks = {(row["label"], row["voice"]): row["file"] for row in csv.DictReader(labels)}
    subjects = {}
    for talk in ("bees", "piper:john"), ("stars", "flite:slt"), ("baking", "piper:cori"):
        for speed in 90, 97, 104, 111:
            path = empty.folder / f"{talk[0]}{speed}.wav"
            path.write_bytes(wav(signal.resample_poly(speech(int(talks[talk][4:6])), 100, speed)))
            empty.add(path)
            subjects[path.name] = talk[0]
    empty.refresh()
    assert nmi(empty, subjects) == pytest.approx(1)
    assert [topic.rests_on for topic in empty.topics()] == ["one voice"] * 3


def test_a_hidden_term_leaves_the_summary_at_once_and_stays_out(archive):
    term = archive.topics()[0].clips[0].term
    archive.label("term", term, hidden=True)
    for _ in range(2):
        assert term not in [clip.term for topic in archive.topics() for clip in topic.clips]
        archive.refresh()
    assert archive.term(term).hidden


@pytest.mark.parametrize(
    "arguments",
    [("topic", 99, "x"), ("term", 0, "x"), ("topic", 1, "x" * 501), ("topic", 1, "\x1b[2J"), ("topic", 1, None, True)],
)
def test_a_bad_label_is_refused(indexed, arguments):

    with Archive(indexed) as archive, pytest.raises(UsageError):
        archive.label(*arguments)


def test_neighbouring_stretches_of_one_topic_are_joined(empty, subjects):
    add(empty, [name for name in subjects if subjects[name] == "stars"])
    bees = [speech(int(name[4:6])) for name in subjects if subjects[name] == "bees"]
    put(empty, "tape.wav", wav(np.concatenate(bees)))
    empty.refresh(1)
    with empty._store.read() as txn:
        assert sum(len(txn.mixtures[passage]) for passage in txn.passages.keys()[6:]) > 1  # one for each voice
    (stretch,) = empty.file("tape.wav")["timeline"]
    assert stretch["end"] - stretch["start"] == pytest.approx(sum(map(len, bees)) / RATE, abs=2)
