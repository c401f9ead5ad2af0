import numpy as np
import pytest
from making import RATE, example, mp3, speech, wav
from running import run, states

from zrstream.errors import UsageError
from zrstream.index import Archive
from zrstream.index.ingest import file_states
from zrstream.index.query import listings
from zrstream.index.refresh.draft import draft_snapshot
from zrstream.index.refresh.publish import publish


def everything(archive):
    kinds = listings.links, listings.terms, listings.documents, listings.passages, listings.summaries
    terms = [archive.term(clip.term) for topic in archive.topics() for clip in topic.clips[:2]]
    return repr(
        [[list(kind(archive.store)) for kind in kinds], archive.topics(), terms, archive.search("tape01.opus", 4, 4.6)]
    )


def put(archive, name, data):
    (archive.folder / name).write_bytes(data)
    return archive.add(archive.folder / name)


def test_a_forgotten_recording_and_its_copies_leave_everything_at_once(archive):
    put(archive, "early.mp3", mp3(speech(3)))
    assert (
        put(
            archive,
            "compilation.wav",
            wav(np.concatenate([speech(5)[::-1][: 9 * RATE], speech(3), speech(6)[: 9 * RATE]])),
        )
        == "indexed"
    )
    assert "tape03" in everything(archive)
    assert archive.affected("early.mp3") == ["compilation.wav", "early.mp3", "tape03.opus"]
    archive.forget("early.mp3")
    assert "tape03" not in (left := everything(archive)) and "compilation" not in left
    later = {
        "same": example(3).read_bytes(),
        "other.wav": wav(speech(3)),
        "part.mp3": mp3(speech(3)[9 * RATE : 15 * RATE]),
    }
    assert [put(archive, *item) for item in later.items()] == ["forgotten"] * 3
    archive.refresh()
    assert "tape03" not in everything(archive)
    assert archive.status()["files"]["forgotten"] == 6
    with pytest.raises(UsageError, match="forgotten"):
        archive.search("tape03.opus", 1, 2)


def test_a_refresh_in_flight_does_not_bring_it_back(archive):
    draft = draft_snapshot(archive.store, None, "terms")
    archive.forget("tape03.opus")
    with archive.store.write() as txn:
        publish(txn, draft)
    assert "tape03" not in everything(archive)
    assert archive.status()["topics_stale"]


def test_a_file_forgotten_before_it_is_read_takes_its_original_with_it(archive, inbox):
    (inbox / "new.mp3").write_bytes(mp3(speech(3)))
    with archive.store.write() as txn:
        file_states.note_scan(txn, {"new.mp3": [1, 1, 1]}, [])
    archive.forget("new.mp3")
    assert archive.add(inbox / "new.mp3") == archive.file("tape03.opus")["state"] == "forgotten"


def test_a_backup_purges_the_frames(archive, tmp_path):
    with archive.store.read() as txn:
        frames = txn.speech[2][100:104].tobytes()
    archive.backup(tmp_path / "before")
    archive.forget("tape03.opus")
    archive.backup(tmp_path / "after")
    assert frames in (tmp_path / "before" / "data.mdb").read_bytes()
    assert frames not in (tmp_path / "after" / "data.mdb").read_bytes()


def test_the_command_asks_first_and_can_be_undone(store, inbox):
    assert "--yes" in run("forget", "tape03.opus", "--store", store, code=2).stderr
    assert "nothing.wav" in run("forget", "tape03.opus", "nothing.wav", "--yes", "--store", store, code=2).stderr
    assert states(store)["tape03.opus"] == "indexed"
    run("forget", inbox / "tape03.opus", "--yes", "--store", store)
    run("index", inbox, "--store", store)
    assert states(store)["tape03.opus"] == "forgotten"
    run("forget", "--undo", "tape03.opus", "--store", store)
    run("index", inbox, "--store", store)
    with Archive(store) as archive:
        assert archive.file("tape03.opus")["topics"] and archive.check() == []
