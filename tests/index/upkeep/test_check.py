import random
import subprocess

import lmdb
import numpy as np
import pytest
from running import COMMAND, run

from zrstream.errors import StoreError
from zrstream.index import Archive


@pytest.fixture
def backup(archive, tmp_path):
    """With a record in every table."""
    archive.label("topic", 1, "one")
    archive.label("term", archive.topics()[0].clips[0].term, "word")
    archive.restrict("tape02.opus")
    archive.forget("tape03.opus", start=5, end=9)
    archive.merge(1, 2)
    archive.backup(tmp_path / "backup")
    return tmp_path / "backup"


def test_check_notices_damage(store):
    with Archive(store) as archive:
        with archive._store.write() as txn:
            key, links = next(txn.links.items())
            txn.links[key] = np.concatenate([links, links[:1]])
            txn.speech[3] = txn.speech[3][:-5]
        assert {"passage 0 holds a link twice", "the frames of passage 3 are damaged"} <= set(archive.check())


def test_a_flipped_bit_in_any_table_is_found_and_named(backup):
    (backup / "data.mdb.sha256").unlink()
    rng = random.Random(0)
    with lmdb.open(str(backup), map_size=1 << 32) as env, env.begin(write=True) as raw:
        records = {key.split(b"/")[0]: (key, value) for key, value in raw.cursor() if key != b"meta/header"}
        store_header = records.pop(b"meta")
        for key, value in records.values():
            (flipped := bytearray(value))[rng.randrange(len(value))] ^= 1 << rng.randrange(8)
            raw.put(key, bytes(flipped))
    assert len(records) > 18 and store_header
    named = run("check", "--store", backup, code=5).stdout
    assert [table for table in records if f"'{table.decode()}' fails its checksum" not in named] == []
    assert "damaged" in run("export", "files", "--store", backup, code=5).stderr


def test_any_flipped_bit_of_a_backup_is_found_and_none_in_a_store_goes_unseen(backup, tmp_path):
    data, rng, seal = (backup / "data.mdb").read_bytes(), random.Random(0), (backup / "data.mdb.sha256").read_bytes()

    def records():
        with lmdb.open(str(backup), readonly=True, lock=False) as env, env.begin() as raw:
            return list(raw.cursor())

    sound = records()
    for trial in range(24):
        # Half of them hit the start of a page, where LMDB keeps its own structure.
        at = rng.randrange(len(data)) if trial % 2 else rng.randrange(len(data) // 4096) * 4096 + rng.randrange(24)
        (flipped := bytearray(data))[at] ^= 1 << rng.randrange(8)
        (backup / "data.mdb").write_bytes(flipped)
        (backup / "data.mdb.sha256").write_bytes(seal)
        assert Archive.verify(backup)
        (backup / "data.mdb.sha256").unlink()
        assert Archive.verify(backup) or records() == sound


@pytest.mark.parametrize(
    "harm",
    [lambda d: b"", lambda d: d[:-4096], lambda d: d[:-1], lambda d: d[:40_000], lambda d: b"junk" * 9999],
    ids=["empty", "a page", "a byte", "most", "junk"],
)
def test_a_store_cut_short_or_overwritten_is_refused_untouched(store, inbox, harm):
    (store / "data.mdb").write_bytes(damaged := harm((store / "data.mdb").read_bytes()))
    for command in ("check",), ("index", inbox):
        assert "damaged" in run(*command, "--store", store, code=5).stderr
    with pytest.raises(StoreError, match="damaged"):
        Archive(store)
    assert (store / "data.mdb").read_bytes() == damaged


@pytest.mark.skipif(subprocess.run("unshare -m true", shell=True).returncode, reason="needs root, to mount a disk")
@pytest.mark.parametrize(
    "hinder", ["mount -o remount,ro disk", "! cat /dev/zero >disk/filler"], ids=["read-only", "full"]
)
def test_a_backup_on_a_read_only_or_full_disk_can_be_checked_copied_and_asked(backup, tmp_path, hinder):
    (tmp_path / "disk").mkdir()
    script = f"""set -e; mount -t tmpfs -o size=16m none disk; cp -r backup disk/; {hinder}; ask="--store disk/backup"
        $0 check $ask; $0 query $ask; $0 backup copy $ask; $0 label --topic 3 x $ask || echo refused $?"""
    result = subprocess.run(
        ["unshare", "-m", "sh", "-c", script, COMMAND], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "sound" in result.stdout and "Clips to hear" in result.stdout and "refused 5" in result.stdout
    assert Archive.verify(tmp_path / "copy") == []
