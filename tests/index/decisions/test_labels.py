import io

import av
import numpy as np
import pytest
from making import RATE, drop, example, speech, wav
from running import ask, run, table
from using import file_states, muted, put, retold, rows

from zrstream.index import Archive
from zrstream.index.refresh.draft import draft_snapshot


def retagged(data, title):
    """The same packets under another title, as `ffmpeg -c copy` leaves them."""
    with av.open(io.BytesIO(data)) as source, av.open(buffer := io.BytesIO(), "w", format="opus") as target:
        stream = target.add_stream_from_template(source.streams.audio[0])
        stream.metadata["title"] = title
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    return buffer.getvalue()


def label_all(archive, subjects):
    for topic in archive.topics():
        archive.label("topic", topic.id, subjects[topic.files[0]])
    clips = [clip for topic in archive.topics() for clip in topic.clips]
    with archive.labelling([clip.term for clip in clips]) as label:
        for clip in clips:
            label("term", clip.term, f"word {clip.term}", None)
    return clips


def overlaps(a, b):
    return a.file == b.file and min(a.end, b.end) - max(a.start, b.start) > min(a.end - a.start, b.end - b.start) / 2


@pytest.mark.parametrize("step", [1, -1])
def test_renaming_every_file_decodes_nothing_and_changes_nothing(archive, inbox, subjects, monkeypatch, step):
    label_all(archive, subjects)
    archive.refresh()
    before = {kind: rows(archive, kind) for kind in ("labels", "documents", "links")}
    for number in range(1, 25)[::-step]:
        (inbox / f"tape{number:02}.opus").rename(inbox / f"tape{number + step:02}.opus")
    monkeypatch.setattr("zrstream.index.archive.analyse", None)
    archive.take_in()
    assert not archive.is_stale("terms") and set(file_states(archive).values()) == {"indexed"}
    renamed = {f"tape{number:02}.opus": f"tape{number + step:02}.opus" for number in range(1, 25)}
    for kind, old in before.items():
        assert rows(archive, kind) == [tuple(renamed.get(cell, cell) for cell in row) for row in old]


@pytest.mark.parametrize("prefix", ["", "new-"])
def test_a_retagged_file_is_the_same_recording(archive, inbox, subjects, prefix):
    label_all(archive, subjects)
    before = rows(archive, "labels"), len(rows(archive, "links")), archive.status()["refreshed"]
    for path in sorted(inbox.iterdir())[:8]:
        data = retagged(path.read_bytes(), "a new title")
        path.unlink()
        path.with_name(prefix + path.name).write_bytes(data)
    archive.take_in()
    assert (rows(archive, "labels"), len(rows(archive, "links")), archive.status()["refreshed"]) == before
    assert list(file_states(archive).values()) == ["indexed"] * 24 and not archive.is_stale("terms")


def test_labels_follow_the_sound_into_files_that_were_edited(archive, inbox, subjects):
    clips = label_all(archive, subjects)
    for number in range(1, 25):
        (inbox / f"tape{number:02}.opus").write_bytes(wav(np.pad(speech(number), (3 * RATE, 0))))
    archive.take_in()
    archive.refresh()
    assert sorted(topic.label for topic in archive.topics()) == sorted(set(subjects.values()))
    assert all(topic.label == subjects[topic.files[0]] for topic in archive.topics()) and not archive.unplaced()
    named = {label: number for kind, number, label, _ in rows(archive, "labels") if kind == "term"}
    for clip in clips[::5]:
        places = archive.term(named[f"word {clip.term}"], doubtful=True).clips
        assert (
            sum(abs(each.start - 3 - old.start) < 0.3 and each.file == old.file for each in places for old in [clip])
            or len(places) > 2
        )


def test_a_muted_name_is_no_retagging(archive):
    put(archive, "tape03.opus", wav(muted(speech(3), 12, 13)))
    assert not [row for row in rows(archive, "links") if row[0] == "tape03.opus" and row[1] < 12.8 and row[2] > 12.2]


def test_labels_come_back_with_their_topics_and_are_listed_meanwhile(store, inbox, subjects):
    with Archive(store) as archive:
        label_all(archive, subjects)
    assert "no place" in run("index", inbox, "--topics", 2, "--store", store).stderr
    run("index", inbox, "--store", store)
    assert len(shown := [topic["label"] for topic in ask("query", store)["topics"]]) == 2
    waiting = [row["text"] for row in table("decisions", store) if row["place"] == "no place"]
    assert sorted(shown + waiting) == sorted(set(subjects.values()))
    assert [each["text"] for each in ask("status", store)["unplaced"]] == waiting
    run("index", inbox, "--topics", "auto", "--store", store)
    topics = ask("query", store)["topics"]
    assert [topic["label"] for topic in topics] == [subjects[topic["files"][0]] for topic in topics] and len(
        topics
    ) == 4


def test_a_terms_label_stays_with_what_was_heard_as_the_archive_grows(empty, inbox):
    drop(inbox, *range(1, 11))
    empty.take_in()
    empty.refresh()
    terms = empty.terms(sorted({row[0] for row in rows(empty, "terms")}))
    with empty.labelling(list(terms)) as label:
        for number in terms:
            label("term", number, f"was {number}", None)
    drop(inbox, *range(11, 25))
    empty.take_in()
    empty.refresh()
    named = {int(text[4:]): number for kind, number, text, _ in rows(empty, "labels") if kind == "term"}
    assert named.keys() == terms.keys() and len(terms) > 30
    now = empty.terms(list(named.values()), doubtful=True)
    for old, number in named.items():
        kept = sum(any(overlaps(clip, each) for each in now[number].clips) for clip in terms[old].clips)
        assert 2 * kept >= len(terms[old].clips)


def test_a_label_given_during_a_refresh_is_placed_by_it(archive):
    put(archive, "again.wav", retold(3))
    draft, clip = draft_snapshot(archive._store, "terms"), archive.topics()[0].clips[0]
    archive.label("term", clip.term, "late")
    archive.writer().publish(draft)
    assert archive.term(clip.term).label == "late" and any(
        overlaps(clip, each) for each in archive.term(clip.term, True).clips
    )


def test_a_hidden_sound_enters_no_summary_under_any_term(archive):
    hidden = []
    for _ in range(3):
        for topic in archive.topics():
            hidden += [topic.clips[0], *archive.term(topic.clips[0].term).clips]
            archive.label("term", topic.clips[0].term, hidden=True)
        for _ in range(2):
            assert not [
                c for topic in archive.topics() for c in topic.clips if any(overlaps(c, each) for each in hidden)
            ]
            archive.refresh()
    assert all(len(topic.clips) > 5 for topic in archive.topics())


@pytest.mark.parametrize("stopgap", [b"", b"half a header", wav(np.zeros(0))], ids=["empty", "junk", "header"])
def test_a_file_that_holds_no_audio_for_a_while_loses_nothing(archive, stopgap):
    before = rows(archive, "links")
    assert put(archive, "tape03.opus", stopgap) == "failed"
    archive.refresh()
    assert rows(archive, "links") == before
    assert put(archive, "tape03.opus", example(3).read_bytes()) == "indexed" and rows(archive, "links") == before
