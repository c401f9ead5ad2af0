import os
import random
import resource
import shutil
import signal
import socket
import time
from contextlib import suppress

import psutil
from making import FEW, drop, example
from running import ask, run, states, status, table, until, watching

from zrstream.index.ingest.reading import digest_of
from zrstream.index.store.locks import WriterLock
from zrstream.index.writer import MAX_ATTEMPTS


def counts(store):
    return status(store)["files"]


def settled(store, indexed):
    now = status(store)
    return now["files"]["indexed"] == indexed and not now["backlog"] and not now["topics_stale"]


def test_files_dropped_in_change_the_topics(inbox, tmp_path):
    store, metrics = tmp_path / "store", tmp_path / "metrics.prom"
    drop(inbox, 1)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := f"\0zrstream-test-{os.getpid()}")
        systemd.settimeout(60)
        environment = os.environ | {"NOTIFY_SOCKET": f"@{address[1:]}", "WATCHDOG_USEC": "8000000"}
        with watching(inbox, store, settings=f'metrics_file = "{metrics}"', env=environment):
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            assert ask("query", store) == {"topics": []}
            run("watch", inbox, "--store", store, code=4)
            (tmp_path / "batch").mkdir()
            drop(tmp_path / "batch", *range(2, 25))
            (tmp_path / "batch").rename(inbox / "batch")
            until(lambda: settled(store, 24))
            assert len(ask("query", store)["topics"]) == 4
            until(lambda: 'zrstream_files{state="indexed"} 24' in metrics.read_text())

            run("backup", tmp_path / "backup", "--store", store)
            run("label", "--topic", ask("query", store)["topics"][0]["id"], "пчёлы", "--store", store)
            run("forget", "tape01.opus", "--yes", "--store", store)
            until(lambda: settled(store, 23))
            assert "пчёлы" in run("query", "--store", store).stdout
            run("forget", "--undo", "tape01.opus", "--store", store)
            until(lambda: settled(store, 24))

            log = store.with_suffix(".log").read_text()
            time.sleep(2.5)
            assert store.with_suffix(".log").read_text() == log and log.count("tape07") == 1
            systemd.setblocking(False)
            with suppress(BlockingIOError):
                while systemd.recv(99):
                    pass
        assert b"STOPPING=1" in iter(lambda: systemd.recv(99), None)
    assert run("index", inbox, "--store", tmp_path / "backup").stderr == ""
    assert run("check", "--store", tmp_path / "backup").stdout == "The store is sound.\n"


def test_slow_copies_moves_and_replacements_end_up_right(inbox, tmp_path):
    store, data = tmp_path / "store", example(1).read_bytes()
    with watching(inbox, store):
        with open(inbox / "slow.opus", "wb", buffering=0) as file:
            file.write(data[:40_000])
            until(lambda: states(store) == {"slow.opus": "indexed"})  # it stalled for longer than `settle_s`
            file.write(data[40_000:])
        (inbox / "a").mkdir()
        shutil.copy(example(2), inbox / "a" / ".two.opus.Xq3")
        (inbox / "a" / ".two.opus.Xq3").rename(inbox / "a" / "two.opus")
        until(lambda: settled(store, 2) and float(table("files", store)[1]["seconds"]) > 29)
        (inbox / "a").rename(inbox / "b")
        until(lambda: states(store) == {"b/two.opus": "indexed", "slow.opus": "indexed"})
    assert status(store)["hours"] * 3600 < 72
    run("check", "--store", store)


def test_sigkill_at_any_moment_loses_and_doubles_nothing(few_indexed, inbox, tmp_path):
    store, rng = tmp_path / "store", random.Random(0)
    drop(inbox, *FEW)
    for target in 1, 6, 9, len(FEW):
        with watching(inbox, store, "--workers", 1) as daemon:
            until(lambda: counts(store)["indexed"] >= target)  # noqa: B023
            time.sleep(rng.random() / 5)
            daemon.kill()
    run("index", inbox, "--store", store)
    run("check", "--store", store)
    assert table("files", store) == table("files", few_indexed)
    assert abs(len(table("links", store)) / len(table("links", few_indexed)) - 1) < 0.05


def test_a_full_disk_pauses_ingest_and_leaves_queries_working(inbox, tmp_path):
    store = tmp_path / "store"
    drop(inbox, 1, 2)
    with watching(inbox, store) as daemon:
        until(lambda: settled(store, 2))
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, ((store / "data.mdb").stat().st_size, -1))
        drop(inbox, *range(3, 9))
        until(lambda: status(store)["paused"])
        assert table("links", store) and counts(store)["indexed"] < 8
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (-1, -1))
        until(lambda: settled(store, 8))
        assert not status(store)["paused"]
    assert store.with_suffix(".log").read_text().count("disk is full") == 1
    run("check", "--store", store)


def test_a_file_that_crashes_or_hangs_the_decoder_fails_alone(inbox, tmp_path):
    store = tmp_path / "store"
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys, time\n"
        "def hook(event, arguments):\n"
        "    if event == 'open' and 'zrstream.service.daemon.worker' in sys.orig_argv:\n"
        "        if str(arguments[0]).endswith('tape02.opus'): os.abort()\n"
        "        if str(arguments[0]).endswith('tape03.opus'): time.sleep(999)\n"
        "sys.addaudithook(hook)\n"
    )
    drop(inbox, 1, 2, 3, 4)
    with watching(inbox, store, settings="hang_s = 6", env=os.environ | {"PYTHONPATH": str(tmp_path)}) as daemon:
        until(lambda: settled(store, 2))
        workers = psutil.Process(daemon.pid).children()
        daemon.send_signal(signal.SIGKILL)
    until(lambda: not any(worker.is_running() and worker.status() != "zombie" for worker in workers))
    reasons = [row["reason"] for row in table("files", store)]
    assert "crashed" in reasons[1] and "no progress" in reasons[2]
    run("index", inbox, "--store", store, code=3)
    run("retry", "--store", store)
    run("index", inbox, "--store", store)
    assert counts(store)["indexed"] == 4


def test_a_file_that_keeps_killing_the_service_is_set_aside(inbox, tmp_path):
    run("index", inbox, "--store", store := tmp_path / "store")
    drop(inbox, 1, 2)
    (lock := WriterLock(store)).note(digest=digest_of(example(1)), attempts=MAX_ATTEMPTS)
    lock.close()
    run("index", inbox, "--store", store, code=3)
    assert states(store) == {"tape01.opus": "failed", "tape02.opus": "indexed"}


def hooked(folder, body):
    """An environment in which every Python process runs `body` whenever it opens `path`."""
    (folder / "sitecustomize.py").write_text(
        "import os, sys\nworker = 'zrstream.service.daemon.worker' in sys.orig_argv\n"
        f"def hook(event, arguments):\n    path = str(arguments[0]) if event == 'open' else ''\n    {body}\n"
        "sys.addaudithook(hook)\n"
    )
    return os.environ | {"PYTHONPATH": str(folder)}


def test_a_passing_error_is_tried_again_and_blamed_on_the_disk(inbox, tmp_path):
    (trouble := tmp_path / "trouble").touch()
    failing = hooked(
        tmp_path, f"if path.endswith('.opus') and os.path.exists('{trouble}'): raise OSError(5, 'I/O error')"
    )
    drop(inbox, 1)
    store = tmp_path / "store"
    assert "tried again" in run("index", inbox, "--store", store, env=failing, code=3).stderr
    with watching(inbox, store, env=failing):
        until(lambda: "the disk or the share" in store.with_suffix(".log").read_text())
        trouble.unlink()
        until(lambda: counts(store)["indexed"])


def test_a_worker_that_cannot_start_fails_no_file(inbox, tmp_path):
    broken = hooked(tmp_path, "if worker and 'safetensors' in path: os._exit(7)")
    drop(inbox, 1)
    assert "a worker cannot start" in run("index", inbox, "--store", tmp_path / "store", env=broken, code=1).stderr
    assert states(tmp_path / "store") == {"tape01.opus": "queued"}


def test_the_service_is_not_ready_with_a_bad_model(inbox, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"junk")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as systemd:
        systemd.bind(address := f"\0zrstream-test-{os.getpid()}")
        environment = os.environ | {"NOTIFY_SOCKET": f"@{address[1:]}"}
        run("watch", inbox, "--store", tmp_path / "store", "--model", tmp_path, env=environment, code=6)
        assert systemd.recv(99) == b"STOPPING=1"


def test_a_pause_ends_when_there_is_room_though_nothing_is_left_to_store(inbox, tmp_path):
    with watching(inbox, store := tmp_path / "store") as daemon:
        until(lambda: "watching" in store.with_suffix(".log").read_text())
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (100_000, -1))
        drop(inbox, 1)
        until(lambda: status(store)["paused"])
        (inbox / "tape01.opus").unlink()
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (-1, -1))
        until(lambda: not status(store)["paused"] and not states(store))


def test_a_folder_that_comes_late_is_taken_in(inbox, tmp_path):
    run("index", inbox, "--store", store := tmp_path / "store")
    drop(late := inbox.rename(tmp_path / "late"), 1)
    with watching(inbox, store):
        until(lambda: "watching" in store.with_suffix(".log").read_text())
        late.rename(inbox)
        until(lambda: counts(store)["indexed"])
