"""SIGKILL the daemon at random moments, and compare each finished store with an unbroken run's."""

import argparse
import random
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

from common import measure, show, start

from zrstream.index import Archive, listings
from zrstream.index.disk import writer_notes


def outcome(store: Path) -> tuple[list, list, list[str]]:
    with Archive(store) as archive:
        return listings.files(archive.store), list(listings.links(archive.store)), archive.check()


def phase(store: Path) -> str:
    """What the killed daemon was doing, as far as the store tells."""
    if not (store / "writer.lock").exists():
        return "starting"
    with Archive(store) as archive:
        status = archive.status()
        assert archive.check() == []
    if status["backlog"] or not status["hours"]:
        return "storing" if writer_notes(store).get("digest") else "reading"
    return "refreshing" if status["topics_stale"] else "done"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, phases, faults, worst, rounds = random.Random(arguments.seed), Counter(), 0, 0.0, 0
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store")
        whole_s = measure("index", arguments.folder, "--store", store).seconds
        files, links, _ = outcome(store)
        while phases.total() < arguments.kills:
            shutil.rmtree(store)
            longest_s = 0.4 * whole_s
            while phases.total() < arguments.kills:
                daemon = start("watch", arguments.folder, "--store", store)
                time.sleep(rng.uniform(0.3, 1) * longest_s)
                daemon.kill()
                daemon.wait()
                if (found := phase(store)) == "done":
                    break
                phases[found] += 1
                longest_s *= 1.05  # so that every round comes to an end
            measure("index", arguments.folder, "--store", store)
            broken_files, broken_links, problems = outcome(store)
            faults += len(problems) + (broken_files != files) + len(broken_links) - len(set(broken_links))
            worst, rounds = max(worst, abs(len(broken_links) / len(links) - 1)), rounds + 1
    show("kills while", phases)
    show("outcome", {"stores": rounds, "faults": faults, "worst_link_difference": worst})


if __name__ == "__main__":
    main()
