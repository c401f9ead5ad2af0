import json
import stat
import tarfile
from pathlib import Path

import lmdb
import numpy as np
import pytest
from making import EXAMPLES, drop
from running import run, states, table

from zrstream.errors import StoreBusyError, StoreError
from zrstream.index import Archive
from zrstream.index.store.disk import refuse_network_disk
from zrstream.index.store.patch_index import CACHE, PatchIndex
from zrstream.span import pack


def change_header(store, **changes):
    with lmdb.open(str(store), map_size=1 << 40) as env, env.begin(write=True) as txn:
        txn.put(b"meta/header", json.dumps(json.loads(txn.get(b"meta/header")) | changes).encode())


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 2, "new": 1}, "newer release"), ({"model": "other"}, "acoustic model")]
)
def test_a_store_of_another_release_or_model_is_refused_untouched(store, inbox, change, message):
    change_header(store, **change)
    before = (store / "data.mdb").read_bytes()
    assert message in run("index", inbox, "--store", store, code=5).stderr
    assert (store / "data.mdb").read_bytes() == before


def test_a_store_written_by_release_0_1_opens_whole_and_grows(inbox, tmp_path):
    """The archive holds a backup of the first ten examples, and what that release exported from it."""
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as fixture:
        for member in fixture:
            (tmp_path / member.name).write_bytes(fixture.extractfile(member).read())
    (store := tmp_path / "store").mkdir()
    (tmp_path / "data.mdb").rename(store / "data.mdb")
    exports = list(tmp_path.glob("*.csv"))
    assert len(exports) == 8
    for path in exports:
        assert run("export", path.stem, "--store", store).stdout == path.read_text("utf-8")
    drop(inbox, *range(1, 14))
    run("index", inbox, "--store", store)
    run("check", "--store", store)
    assert states(store)["tape10.opus"] == "forgotten"
    assert [link for link in table("links", store) if link["file_a"] < "tape10" and link["file_b"] == "tape13.opus"]


def test_a_store_cut_short_or_overwritten_is_refused(store):
    data = (store / "data.mdb").read_bytes()
    for damaged in data[: len(data) // 10], b"junk" * 9999:
        (store / "data.mdb").write_bytes(damaged)
        assert str(store) in run("check", "--store", store, code=5).stderr


def test_other_users_can_read_nothing(indexed):
    assert not [path for path in (indexed, *indexed.iterdir()) if path.stat().st_mode & stat.S_IRWXO]


def test_a_backup_is_as_private_and_a_network_disk_is_refused(archive, tmp_path):
    (tmp_path / "open").mkdir(0o755)
    archive.backup(tmp_path / "open")
    assert not (tmp_path / "open" / "data.mdb").stat().st_mode & stat.S_IRWXO
    (mounts := tmp_path / "mounts").write_text(
        "a / ext4 rw\nb:/x /mnt/my\\040nas nfs4 rw\nc /mnt/my\\040nas/local xfs rw\n"
    )
    refuse_network_disk(Path("/mnt/my nas/local/store"), mounts)
    with pytest.raises(StoreError, match="nfs4"):
        refuse_network_disk(Path("/mnt/my nas/store"), mounts)


def test_there_is_one_writer_and_readers_never_wait(archive, inbox):
    archive.add(inbox / "tape01.opus")
    with archive.store.write():
        assert (
            "already writing"
            in run("index", inbox, "--store", archive.store.path, code=StoreBusyError.exit_code).stderr
        )
        assert len(table("files", archive.store.path)) == 24


def test_no_store_is_made_by_asking(tmp_path):
    with pytest.raises(StoreError, match="no store"):
        Archive(tmp_path / "none")
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize(
    "harm",
    [lambda data: b"", lambda data: data[:5000], lambda data: data[:9000] + bytes(500) + data[9500:]],
    ids=["empty", "short", "holed"],
)
def test_a_damaged_faiss_file_is_rebuilt_exactly(store, inbox, harm):
    with Archive(store) as archive:
        before = archive.search("tape01.opus", 4, 4.6)
    (store / CACHE).write_bytes(harm(whole := (store / CACHE).read_bytes()))
    with Archive(store) as archive:
        assert archive.search("tape01.opus", 4, 4.6) == before
    run("index", inbox, "--store", store)
    assert len((store / CACHE).read_bytes()) == len(whole)


def test_the_index_finds_most_exact_neighbours(indexed):
    with Archive(indexed) as archive, archive.store.read() as txn:
        (index := PatchIndex(indexed)).sync(txn)
        parts = [(passage, *index.patches(rows)) for passage, rows in txn.speech.items()]
    ids, vectors = np.concatenate([pack(p, c, c) for p, c, _ in parts]), np.concatenate([v for *_, v in parts])
    cosines = vectors[::20] @ vectors.T
    queries, found = index.search(np.arange(len(cosines)), vectors[::20], 19)
    close = [(n, ids[k]) for n, row in enumerate(cosines) for k in np.argsort(-row)[:8] if 0.55 < row[k] < 0.99]
    assert len(close) > 1000
    assert len(set(close) & set(zip(queries, found, strict=True))) > 0.9 * len(close)


def test_check_notices_damage(store):
    with Archive(store) as archive:
        with archive.store.write() as txn:
            key, links = next(txn.links.items())
            txn.links[key] = np.concatenate([links, links[:1]])
            txn.speech[3] = txn.speech[3][:-5]
        assert {"passage 0 holds a link twice", "the frames of passage 3 are damaged"} <= set(archive.check())


def test_the_same_folder_gives_the_same_exports_with_any_workers_and_after_a_stop(indexed, inbox, tmp_path):
    run("index", EXAMPLES, "--store", tmp_path / "three", "--workers", 3)
    for kind in "files", "links", "terms", "documents", "passages", "summaries":
        assert table(kind, tmp_path / "three") == table(kind, indexed)
    for numbers in range(1, 14), range(14, 25):
        drop(inbox, *numbers)
        run("index", inbox, "--store", tmp_path / "twice", "--workers", 1)
        (tmp_path / "twice" / CACHE).unlink()
    assert table("links", tmp_path / "twice") == table("links", indexed)
