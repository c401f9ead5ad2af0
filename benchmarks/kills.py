"""SIGKILL zrstream at random moments of its work, and compare what is left with an unbroken run.

The daemon is the installed command. The other operations run in a fork of this process, through the API, so that the
kills fall in their work and not in their start-up.
"""

import argparse
import os
import random
import shutil
import signal
import tarfile
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")  # a fork keeps no threads

from common import measure, show, start

from zrstream.index import Archive
from zrstream.index.store.locks import has_writer, writer_notes
from zrstream.index.writer import MAX_ATTEMPTS

OLD_STORE = Path(__file__).parents[1] / "tests/index/upkeep/format1-decided.tar.xz"
SHARES = {"daemon": 0.1, "migration": 0.25, "forget": 0.3, "restore": 0.25, "reindex": 0.1}
# The chance of a kill each time that a phase of the daemon begins, and the longest that it may follow, in seconds.
RISKS = {"reading": (0.15, 0.1), "storing": (0.35, 0.05), "refreshing": (0.85, 2.0)}


def outcome(store: Path) -> dict[str, list]:
    """What the store says, without the ids and times that differ from run to run."""
    with Archive(store) as archive:
        tables = {kind: list(archive.table(kind)[1]) for kind in ("files", "links", "documents", "labels")}
        tables["public"] = list(archive.public.table("documents")[1])
        return tables | {"decisions": sorted(repr(row[2:]) for row in archive.table("decisions")[1])}


def phase(archive: Archive) -> str:
    status = archive.status()
    if status["backlog"] or not status["hours"]:
        return "storing" if writer_notes(archive.path).get("digest") else "reading"
    return "refreshing" if status["topics_stale"] else "done"


def one_life(folder: Path, store: Path, rng: random.Random) -> str:
    """Run the daemon and kill it; returns the phase that it died in."""
    daemon, last = start("watch", folder, "--store", store, "--workers", 1), None
    while not has_writer(store) or not (store / "data.mdb").exists():
        time.sleep(0.02)
    earlier = writer_notes(store).get("attempts")
    with Archive(store) as archive:
        while (now := phase(archive)) != "done":
            attempts = writer_notes(store).get("attempts", 0)
            earlier = earlier if attempts == earlier else None  # until then, the notes are the dead daemon's
            if now != last and not earlier:
                last, (chance, delay_s) = now, RISKS[now]
                if rng.random() < chance and attempts < MAX_ATTEMPTS - 1:
                    time.sleep(rng.uniform(0, delay_s))
                    break
            time.sleep(0.01)
        daemon.kill()
        daemon.wait()
        assert archive.check() == []
        return phase(archive)


def kill_daemon(folder: Path, scratch: Path, kills: int, rng: random.Random) -> Counter[str]:
    measure("index", folder, "--store", store := scratch / "watched")
    whole, phases = outcome(store), Counter[str]()
    while phases.total() < kills:
        shutil.rmtree(store)
        while phases.total() < kills and (died := one_life(folder, store, rng)) != "done":
            phases[died] += 1
        measure("index", folder, "--store", store)
        broken = outcome(store)
        assert broken["files"] == whole["files"] and len(set(broken["links"])) == len(broken["links"])
        assert abs(len(broken["links"]) / len(whole["links"]) - 1) < 0.05
    return phases


def forked(operation: Callable[[], object], delay_s: float | None) -> bool:
    """Whether it was still at work when it was killed."""
    if not (child := os.fork()):
        try:
            operation()
            os._exit(0)
        finally:
            os._exit(1)
    if delay_s is not None:
        time.sleep(delay_s)
        os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code <= 0, "the operation failed"
    return code < 0


def kill_operation(
    before: Path, operation: Callable[[Path], object], kills: int, rng: random.Random, secret: bytes
) -> Counter[str]:
    """After each kill the store is sound, and as it was or as it should be. Run again, the operation finishes."""

    def reset() -> Path:
        shutil.rmtree(store := before.with_name("victim"), ignore_errors=True)
        return Path(shutil.copytree(before, store))

    old = outcome(reset())
    operation(store := reset())
    new, states = outcome(store), Counter[str]()
    began, _ = time.perf_counter(), forked(lambda: operation(reset()), None)
    length_s = time.perf_counter() - began
    while states.total() < kills:
        inode = (reset() / "data.mdb").stat().st_ino
        if not forked(lambda: operation(store), length_s * rng.random() ** 0.7):
            length_s *= 0.98
            continue
        length_s *= 1.002
        swapped = (store / "data.mdb").stat().st_ino != inode
        assert Archive.verify(store) == [], Archive.verify(store)
        now = outcome(store)
        assert now in (old, new)
        states["after" if swapped or now != old else "before"] += 1
        if secret or not swapped:
            operation(store)
        assert outcome(store) == new and Archive.verify(store) == []
        assert not secret or not any(secret in path.read_bytes() for path in store.rglob("*") if path.is_file())
    return states


def prepare(folder: Path, scratch: Path) -> tuple[str, bytes]:
    """A store with decisions, and a backup from before most of them. Returns a file to forget and one of its frames."""
    (inbox := scratch / "inbox").mkdir()
    names = [Path(shutil.copy(path, inbox)).name for path in sorted(folder.glob("*.opus"))[:12]]
    with Archive(scratch / "decided", inbox) as archive:
        archive.take_in()
        archive.refresh(4)
        archive.label("topic", 1, "first")
        archive.backup(scratch / "backup")
        archive.label("term", archive.topic(2).clips[0].term, "word")
        archive.assign(names[0], 2)
        archive.restrict(names[1])
        archive.forget(names[2], start=5, end=15)
        with archive._store.read() as txn:
            secret = txn.speech[5]["frame"][200].tobytes()
    with tarfile.open(OLD_STORE) as fixture:
        fixture.extract("data.mdb", scratch / "old")
    return names[5], secret


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the examples")
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--only", nargs="*", choices=list(SHARES), default=list(SHARES))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)

    def opened(store: Path, method: str, *values: object) -> None:
        with Archive(store) as archive:
            getattr(archive, method)(*values)

    with tempfile.TemporaryDirectory() as temporary:
        name, secret = prepare(arguments.folder, scratch := Path(temporary))
        operations = {
            "migration": (scratch / "old", lambda store: opened(store, "status"), b""),
            "forget": (scratch / "decided", lambda store: opened(store, "forget", name), secret),
            "restore": (scratch / "decided", lambda store: Archive.recover(store, scratch / "backup"), b""),
            "reindex": (scratch / "decided", lambda store: opened(store, "reindex"), b""),
        }
        for kind in arguments.only:
            kills = round(SHARES[kind] * arguments.kills)
            if kind == "daemon":
                show(kind, kill_daemon(arguments.folder, scratch, kills, rng))
            else:
                show(kind, kill_operation(*operations[kind][:2], kills, rng, operations[kind][2]))


if __name__ == "__main__":
    main()
