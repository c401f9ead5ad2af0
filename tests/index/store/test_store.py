import re
import resource
import signal
import stat
import subprocess
from pathlib import Path

import lmdb
import numpy as np
import pytest
from making import EXAMPLES, FEW, RATE, drop, speech, wav
from running import COMMAND, run, table, until
from using import put

from zrstream.errors import StoreBusyError, StoreError
from zrstream.index import Archive
from zrstream.index.store.disk import CACHE, refuse_network_disk
from zrstream.index.store.patch_index import PatchIndex
from zrstream.span import pack


def test_a_store_of_a_newer_release_is_refused_untouched(store, inbox):
    with lmdb.open(str(store), map_size=1 << 40) as env, env.begin(write=True) as raw:
        raw.put(b"meta/header", b'{"format": 3, "new": 1}')
    before = (store / "data.mdb").read_bytes()
    assert "newer release" in run("index", inbox, "--store", store, code=5).stderr
    assert (store / "data.mdb").read_bytes() == before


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
    with archive._store.write():
        assert "already writing" in run("index", inbox, "--store", archive.path, code=StoreBusyError.exit_code).stderr
        assert run("export", "files", "--store", archive.path).stdout.count(".opus") == 24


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
    with Archive(indexed) as archive, archive._store.read() as txn:
        (index := PatchIndex(indexed)).sync(txn)
        parts = [(passage, asking) for passage, rows in txn.speech.items() for asking in index.ask(rows)]
        found = [index.search([asking[::20]], 19) for _, asking in parts]
    ids = np.concatenate([pack(passage, asking.centres, asking.centres) for passage, asking in parts])
    cosines = np.concatenate([a.vectors[::20] for _, a in parts]) @ np.concatenate([a.vectors for _, a in parts]).T
    queries = np.concatenate([pack(passage, asking.centres, asking.centres)[::20] for passage, asking in parts])
    pairs = {
        (pack(p, c, c), other)
        for (p, _), both in zip(parts, found, strict=True)
        for c, other in zip(*both, strict=True)
    }
    close = [
        (n, ids[k])
        for n, row in zip(queries, cosines, strict=True)
        for k in np.argsort(-row)[:8]
        if 0.55 < row[k] < 0.99
    ]
    assert len(close) > 1000
    assert len(set(close) & pairs) > 0.9 * len(close)


def test_the_same_folder_gives_the_same_exports_with_any_workers_and_after_a_stop(few_indexed, inbox, tmp_path):
    for numbers in FEW[:-2], FEW[-2:]:
        drop(inbox, *numbers)
        run("index", inbox, "--store", tmp_path / "twice", "--workers", 1)
        (tmp_path / "twice" / CACHE).unlink()
    assert table("links", tmp_path / "twice") == table("links", few_indexed)
    run("index", inbox, "--store", tmp_path / "three", "--workers", 3)
    for kind in "files", "links", "terms", "documents", "passages", "summaries":
        assert table(kind, tmp_path / "three") == table(kind, few_indexed) != []


@pytest.mark.parametrize(
    "kind", ["9p", "virtiofs", "vboxsf", "ceph", "lustre", "fuse.glusterfs", "fuse.rclone", "cifs"]
)
def test_every_kind_of_shared_disk_is_refused(tmp_path, kind):
    (mounts := tmp_path / "mounts").write_text(f"a / ext4 rw\nb /mnt {kind} rw\n")
    with pytest.raises(StoreError, match=kind):
        refuse_network_disk(Path("/mnt/store"), mounts)


def test_a_store_works_in_a_small_address_space(store):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))

    run("label", "--topic", 1, "small", "--store", store, preexec_fn=limit)
    assert "small" in run("query", "--store", store, preexec_fn=limit).stdout


def test_a_label_and_a_withdrawal_do_not_wait_for_a_file_to_be_matched(archive, inbox):
    """They are made from inside the matching, so they could never end if they waited for it."""

    def progress():
        if not waiting:
            run("label", "--topic", 1, "meanwhile", "--store", archive.path)
            waiting.append(subprocess.Popen([COMMAND, "forget", "tape05.opus", "--yes", "--store", archive.path]))
            until(lambda: archive.file("tape05.opus")["state"] == "forgotten")

    waiting, archive.writer().progress = [], progress
    assert put(archive, "long.wav", wav(np.concatenate([speech(n)[::-1] for n in (1, 2, 3)] + [speech(5)[: 9 * RATE]])))
    assert waiting[0].wait(60) == 0 and archive.topic(1).label == "meanwhile"
    assert "part of it is withdrawn" in archive.file("long.wav")["reason"]


def test_a_command_that_must_wait_says_so_and_obeys_ctrl_c(archive):
    with archive._store.write():
        command = [COMMAND, "forget", "tape01.opus", "--yes", "--store", archive.path]
        # A suite that runs as a background job inherits an ignored SIGINT.
        process = subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        assert "waiting for another command" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert archive.file("tape01.opus")["state"] == "indexed"


def test_the_service_layer_uses_only_the_api():
    sources = {path: path.read_text() for path in (EXAMPLES.parent / "service").rglob("*.py")}
    assert len(sources) > 20
    assert not [path for path, text in sources.items() if re.search(r"zrstream\.index\.|\._store\b|\btxn\b", text)]
