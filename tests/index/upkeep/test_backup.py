import shutil

import pytest
from making import mp3, speech
from outputs import heard, mentions
from running import run, states
from using import file_states, put

from zrstream.errors import StoreBusyError
from zrstream.index import Archive


@pytest.fixture
def backup(store, inbox, tmp_path):
    """Made before a withdrawal, a restriction and a label, and while another withdrawal was in force."""
    with Archive(store, inbox) as archive:
        archive.label("topic", 1, "early")
        archive.forget("tape09.opus")
        archive.backup(tmp_path / "backup")
        archive.unforget("tape09.opus")
        archive.label("topic", 1, "late")
        archive.forget("tape03.opus")
        archive.forget("tape04.opus", start=5, end=15)
        archive.restrict("tape05.opus")
    return tmp_path / "backup"


def by_command(backup, store):
    assert "--yes" in run("restore", backup, "--store", store, code=2).stderr
    run("restore", backup, "--yes", "--store", store)


def over_a_ruin(backup, store):
    (store / "data.mdb").write_bytes(b"")
    run("restore", backup, "--yes", "--store", store)


def by_hand(backup, store):
    for path in store.glob("[!.]*"):
        path.unlink()
    shutil.copy(backup / "data.mdb", store)


@pytest.mark.parametrize("restore", [by_command, over_a_ruin, by_hand])
def test_withdrawals_and_restrictions_outlive_a_restore(backup, store, inbox, restore):
    with Archive(backup) as archive, archive._store.read() as txn:
        frame = txn.speech[2]["frame"][100].tobytes()
    restore(backup, store)
    with Archive(store, inbox) as archive:
        assert archive.topic(1).label == "early" and archive.check() == []
        assert "tape03" not in mentions(archive) and "tape05" not in mentions(archive.public)
        assert not [span for span in heard(archive, "tape04.opus") if span[0] < 15 and span[1] > 5]
        assert frame not in (store / "data.mdb").read_bytes()
        archive.take_in()
        assert file_states(archive)["tape09.opus"] == "indexed" and put(archive, "c.mp3", mp3(speech(3))) == "forgotten"
    assert Archive.verify(backup) == []


@pytest.mark.parametrize(
    "harm",
    [lambda data: b"", lambda data: data[:-9000] + bytes([data[-9000] ^ 4]) + data[-8999:]],
    ids=["empty", "flipped"],
)
def test_a_damaged_backup_is_refused_and_the_live_store_kept(backup, store, harm):
    (backup / "data.mdb").write_bytes(harm((backup / "data.mdb").read_bytes()))
    before = (store / "data.mdb").read_bytes()
    run("check", "--store", backup, code=5)
    assert "nothing was restored" in run("restore", backup, "--yes", "--store", store, code=5).stderr
    assert (store / "data.mdb").read_bytes() == before


def test_a_restore_waits_for_no_daemon_and_fills_a_new_machine(backup, store, inbox, tmp_path):
    with Archive(store, inbox) as archive:
        archive.writer()
        run("restore", backup, "--yes", "--store", store, code=StoreBusyError.exit_code)
    run("restore", backup, "--store", tmp_path / "new")
    assert states(tmp_path / "new")["tape09.opus"] == "forgotten"


def test_a_damaged_ledger_is_named_and_the_next_writer_mends_it(backup, store, inbox):
    (path := next((store / ".consent").glob("*.sound"))).write_bytes(b"junk")
    assert path.name in Archive.verify(store)[0]
    with Archive(store, inbox) as archive:
        archive.writer()
        assert archive.check() == []
