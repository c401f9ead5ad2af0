"""SIGKILL the daemon at random moments of its work, and compare each finished store with an unbroken run's."""

import argparse
import random
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

from common import measure, show, start

from zrstream.index import Archive
from zrstream.index.ingest.frontend import frontend
from zrstream.index.query import listings
from zrstream.index.store.disk import has_writer, writer_notes
from zrstream.service.daemon.intake import MAX_ATTEMPTS

# The chance of a kill each time that a phase begins, and the longest that it may follow, in seconds.
RISKS = {"reading": (0.1, 0.1), "storing": (0.25, 0.03), "retraining": (0.75, 0.3), "refreshing": (0.85, 2.0)}


def outcome(store: Path) -> tuple[list, list, list[str]]:
    with Archive(store) as archive:
        return listings.files(archive.store), list(listings.links(archive.store)), archive.check()


def retrainers(store: Path) -> set[str]:
    """The digests of the files whose arrival has the units and the quantiser trained."""
    frames, found = 0, set()
    with Archive(store) as archive, archive.store.read() as txn:
        for info in txn.passages.values():
            if frontend(txn).stage(frames) < frontend(txn).stage(frames + info.frames):
                found.add(info.digest)
            frames += info.frames
    return found


def phase(archive: Archive, training: set[str]) -> str:
    with archive.store.read() as txn:
        header, snapshot = txn.header, txn.snapshot
    if header.states.get("queued") or not header.revision:
        digest = writer_notes(archive.store.path).get("digest")
        return "retraining" if digest in training else "storing" if digest else "reading"
    return "done" if snapshot and snapshot.revision == header.revision else "refreshing"


def one_life(folder: Path, store: Path, training: set[str], rng: random.Random) -> str:
    """Run the daemon and kill it; returns the phase that it died in."""
    daemon, last = start("watch", folder, "--store", store, "--workers", 1), None
    while not has_writer(store):
        time.sleep(0.02)
    earlier = writer_notes(store).get("attempts")
    with Archive(store) as archive:
        while (now := phase(archive, training)) != "done":
            attempts = writer_notes(store).get("attempts", 0)
            earlier = earlier if attempts == earlier else None  # until then, the notes are the dead daemon's
            if now != last and not earlier:
                last, (chance, delay_s) = now, RISKS[now]
                if rng.random() < chance and attempts < MAX_ATTEMPTS - 1:
                    time.sleep(rng.uniform(0, delay_s))
                    break
            time.sleep(0.005)
        daemon.kill()
        daemon.wait()
        assert archive.check() == []
        return phase(archive, training)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, phases, faults, differences = random.Random(arguments.seed), Counter(), 0, []
    with tempfile.TemporaryDirectory() as scratch:
        measure("index", arguments.folder, "--store", store := Path(scratch, "store"))
        (files, links, _), training = outcome(store), retrainers(store)
        while phases.total() < arguments.kills:
            shutil.rmtree(store)
            while (
                phases.total() < arguments.kills
                and (died := one_life(arguments.folder, store, training, rng)) != "done"
            ):
                phases[died] += 1
            measure("index", arguments.folder, "--store", store)
            broken_files, broken_links, problems = outcome(store)
            faults += len(problems) + (broken_files != files) + len(broken_links) - len(set(broken_links))
            differences.append(abs(len(broken_links) / len(links) - 1))
    show("kills while", phases)
    show("outcome", {"stores": len(differences), "faults": faults, "worst_link_difference": max(differences)})


if __name__ == "__main__":
    main()
