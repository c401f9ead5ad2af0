import os
import shutil

import numpy as np
import pytest
from making import RATE, drop, example, media, mp3, speech, wav
from scipy import signal
from using import file_states as states
from using import put, retold, rows, scan

from zrstream.errors import UsageError
from zrstream.index import Archive
from zrstream.index.ingest import linker
from zrstream.index.store import link_graph
from zrstream.index.store.quantiser import quantiser_names
from zrstream.span import passage_of


def links(archive):
    return sorted(rows(archive, "links"))


def test_the_very_first_file_is_linked_to_itself(empty):
    assert put(empty, "first.opus", example(1).read_bytes()) == "indexed"
    assert len(found := links(empty)) > 0
    assert all(a == b == "first.opus" and end_a <= start_b for a, _, end_a, b, start_b, _, _ in found)


@pytest.mark.parametrize(
    "make",
    [
        lambda: example(3).read_bytes(),
        lambda: mp3(speech(3), 22_050),
        lambda: media(speech(3) * 0.3, "ipod", "aac", 8000),
        lambda: wav(speech(3)[4 * RATE + 150 : 20 * RATE]),
    ],
    ids=["bytes", "mp3", "aac", "excerpt"],
)
def test_a_copy_counts_once_and_moves_nothing(archive, make):
    before = links(archive), rows(archive, "documents")
    assert put(archive, "copy", make()) == "duplicate"
    assert "tape03.opus" in archive.file("copy")["reason"]
    assert (links(archive), rows(archive, "documents")) == before
    assert not archive.status()["topics_stale"]


def test_another_reading_of_the_same_words_is_no_copy(archive):
    assert put(archive, "again.wav", wav(signal.resample_poly(speech(3), 100, 104))) == "indexed"


def test_a_new_file_has_its_topic_before_the_next_refresh(archive):
    put(archive, "again.wav", wav(signal.resample_poly(speech(3), 100, 108)))
    assert archive.status()["topics_stale"]
    assert archive.file("again.wav")["topics"][0]["id"] == archive.file("tape03.opus")["topics"][0]["id"]


def test_a_renamed_file_is_not_read_again(archive, inbox, monkeypatch):
    before = len(links(archive))
    monkeypatch.setattr("zrstream.index.archive.analyse", None)
    (inbox / "tape03.opus").rename(inbox / "moved.opus")
    scan(archive)
    assert archive.add(inbox / "moved.opus") == "indexed"
    assert "tape03.opus" not in states(archive) and len(links(archive)) == before
    assert archive.file("moved.opus")["topics"]


def test_a_replaced_file_loses_its_old_links_and_its_copy_takes_over(archive, inbox):
    put(archive, "copy.mp3", mp3(speech(3)))
    assert put(archive, "tape03.opus", wav(np.zeros(RATE))) == "no_speech"
    assert not any("tape03.opus" in row for row in links(archive))
    archive.take_in()
    assert states(archive)["copy.mp3"] == "indexed"


def test_a_file_saved_again_is_not_a_copy_of_itself(archive):
    assert put(archive, "tape03.opus", wav(speech(3))) == "indexed"
    assert archive.status()["files"]["indexed"] == 24


def test_a_missing_recording_stays_and_its_copy_supplies_the_audio(archive, inbox):
    put(archive, "copy.mp3", mp3(speech(3)))
    before = rows(archive, "documents")
    (inbox / "tape03.opus").unlink()
    scan(archive)
    assert states(archive)["tape03.opus"] == "missing" and rows(archive, "documents") == before
    assert next(iter(archive.annotations("tape03.opus").values()))().media == inbox / "copy.mp3"


def test_a_jingle_makes_no_topic_and_enters_no_summary(empty, subjects):
    ident = speech(1)[: 8 * RATE]
    for number in range(2, 25):
        lead = [np.zeros(number * 53), ident] if number % 2 else []
        put(empty, f"tape{number:02}.opus", wav(np.concatenate([*lead, speech(number)])))
    empty.refresh(4)
    assert [len({subjects[name] for name in topic.files}) for topic in empty.topics()] == [1] * 4
    assert not [c for topic in empty.topics() for c in topic.clips if int(c.file[4:6]) % 2 and c.start < 7.8]


def test_names_are_found_as_they_are_shown(empty):
    long = "/".join(["d" * 200] * 4)
    (empty.folder / long).mkdir(parents=True)
    for name in os.fsdecode(b"caf\xe9.opus"), "line\nbreak", "e\u0301.opus", f"{long}/a":
        put(empty, name, example(1).read_bytes())
    assert list(states(empty)) == ["caf\\xe9.opus", f"{long}/a", "e\u0301.opus", "line\\x0abreak"]
    assert [empty.file(name)["state"] for name in [*states(empty), "\u00e9.opus"]] == ["indexed"] + ["duplicate"] * 4


def test_a_failure_in_the_middle_of_a_file_stores_none_of_it(archive, inbox, monkeypatch):
    before, data = links(archive), wav(signal.resample_poly(speech(3), 100, 108))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("zrstream.index.ingest.ingester.fold_in_passages", lambda *_: 1 / 0)
        put(archive, "new.wav", data)
    assert links(archive) == before and "new.wav" not in states(archive)
    assert put(archive, "other.wav", wav(speech(5)[::-1][: 3 * RATE])) in ("indexed", "no_speech")
    assert archive.add(inbox / "new.wav") == "indexed"


def test_a_store_follows_a_moved_folder_and_refuses_another(store, inbox, tmp_path):
    (other := tmp_path / "other").mkdir()
    shutil.copy(example(2), other / "tape01.opus")
    with Archive(store, other) as archive, pytest.raises(UsageError, match="its own store"):
        archive.add(other / "tape01.opus")
    with Archive(store, moved := inbox.rename(tmp_path / "moved")) as archive:
        drop(moved, 1)
        assert archive.add(moved / "tape01.opus") == "indexed"
        with pytest.raises(UsageError, match="not inside"):
            archive.add(other / "tape01.opus")


def test_an_excerpt_has_its_own_timeline(archive):
    assert put(archive, "part.wav", wav(speech(3)[15 * RATE : 25 * RATE])) == "duplicate"
    (stretch,) = archive.file("part.wav")["timeline"]
    assert (stretch["start"], stretch["end"], stretch["topic"]) == (0, 10, archive.file("tape03")["topics"][0]["id"])
    assert archive.search("part.wav", 2, 3) == archive.search("tape03.opus", 17, 18)


def test_every_command_takes_a_name_by_one_rule(empty, inbox):
    for name, number in ("a/Récit.opus", 1), ("b/other.opus", 2), ("c/other.opus", 3):
        (inbox / name).parent.mkdir()
        put(empty, name, example(number).read_bytes())
    for typed in "Récit.opus", "récit", "A\\re\u0301cit", str(inbox / "a" / "Récit.opus"):
        assert [empty.file(typed)["file"]] == empty.affected(typed) == [name for name, _ in empty.annotations(typed)]
    for ask in empty.file, empty.affected, empty.retry, empty.search:
        with pytest.raises(UsageError, match=r"b/other\.opus or c/other\.opus"):
            ask("other.opus")


def test_deposits_on_other_disks_join_a_store_that_began_with_one(store, inbox, tmp_path, monkeypatch):
    for folder in (top := tmp_path / "all"), (disk := tmp_path / "disk2"):
        folder.mkdir()
    (disk / "new.wav").write_bytes(retold(3))
    (top / "first").symlink_to(inbox)
    (top / "second").symlink_to(disk)
    with Archive(store, top) as archive, pytest.raises(UsageError, match="follow_links"):
        archive.take_in()
    with Archive(store, top, follow_links=True) as archive:
        archive.label("topic", 1, "kept")
        archive.forget("tape04.opus")
        assert archive.add(top / "second" / "new.wav") == "indexed"
        monkeypatch.setattr("zrstream.index.archive.analyse", None)
        archive.take_in()
        found = states(archive)
        assert found.pop("first/tape04.opus") == "forgotten" and list(found.values()) == ["indexed"] * 24
        assert archive.topic(1).label == "kept" and archive.file(disk / "new.wav")["file"] == "second/new.wav"
        with pytest.raises(UsageError, match="watched folder"):
            archive.backup(disk / "backup")
        disk.rename(tmp_path / "unplugged")
        archive.take_in()
        assert archive.file("new.wav")["state"] == "missing" and archive.file("new.wav")["topics"]


@pytest.mark.parametrize("hours", linker.EFFORTS)
def test_at_every_size_both_ends_of_a_link_join_stored_intervals(archive, monkeypatch, hours):
    monkeypatch.setattr(linker, "EFFORTS", {0: linker.EFFORTS[hours]})
    put(archive, "again.wav", retold(3))
    with archive._store.read() as txn:
        old, new = link_graph.links_of(txn, 0, 24), link_graph.links_of(txn, 24, 25)
    far = new["other"][passage_of(new["other"]) < 24]
    assert len(far) > 50 and np.isin(far, old["interval"]).all() and (passage_of(old["other"]) == 24).any()


def test_a_large_archive_gains_a_segment_and_still_links_to_its_past(archive, monkeypatch):
    monkeypatch.setattr("zrstream.index.ingest.matcher.REINDEXED_FRAMES", 0)
    with archive._store.write() as txn:
        txn.header.quantiser_frames, generation = txn.header.speech_frames // 3, txn.header.generation
    put(archive, "again.wav", retold(3))
    with archive._store.read() as txn:
        assert len(quantiser_names(txn)) == 2 and txn.header.generation == generation
        assert (passage_of(link_graph.links_of(txn, 24, 25)["other"]) < 24).sum() > 50
    assert "again.wav" in {hit.file for hit in archive.search("tape03.opus", 4, 4.6)}
