"""What a year would cost: one very long file, thousands of arrivals, and a large folder in which nothing happens."""

import argparse
import tempfile
import time
import wave
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from common import family, measure, samples_of, show, start

from zrstream.audio.clip import encode
from zrstream.index import Archive
from zrstream.index.ingest import file_states
from zrstream.index.store.records import Content, File
from zrstream.timebase import SAMPLE_RATE


def wait_for(store: Path, condition: Callable[[dict], bool]) -> None:
    while not (store / "writer.lock").exists():
        time.sleep(0.1)
    with Archive(store) as archive:
        while not condition(archive.status()):
            time.sleep(0.05)


def footprint(daemon: psutil.Process) -> dict[str, float]:
    members = family(daemon)
    own = [(info := member.memory_info()).rss - info.shared for member in members]
    figures = {"daemon_mb": own[0] / 1e6, "all_mb": sum(own) / 1e6, "processes": len(members)}
    figures["open_files"] = sum(member.num_fds() for member in members)
    return figures | {"threads": sum(member.num_threads() for member in members)}


def long_file(sources: list[Path], inbox: Path, store: Path) -> None:
    with wave.open(str(inbox / "long.wav"), "wb") as out:
        out.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for path in cycle(sources):
            if (room := 36_000 * SAMPLE_RATE - out.getnframes()) <= 0:
                break
            out.writeframes((samples_of(path)[:room].clip(-1, 1) * 32767).astype("<i2").tobytes())
    show("a 10-hour file", vars(measure("index", inbox, "--store", store)))


def arrivals(sources: list[Path], inbox: Path, store: Path) -> None:
    """2,000 files of two seconds, in 100 bursts that each end with a refresh."""
    size = 2 * SAMPLE_RATE
    clips = (x[at : at + size] for x in map(samples_of, cycle(sources)) for at in range(0, len(x) - size, size))
    (config := store.with_suffix(".toml")).write_text("settle_s = 0.1\ntopics = 6")
    daemon = start("watch", inbox, "--store", store, "--config", config)
    for burst in range(1, 101):
        for n in range(20):
            (inbox / f"{burst:03}-{n:02}.wav").write_bytes(encode(next(clips), ".wav"))
        total = 20 * burst
        wait_for(store, lambda s: sum(s["files"].values()) == total and not (s["backlog"] or s["topics_stale"]))  # noqa: B023
        if burst % 25 == 0 or burst == 10:
            show(f"after {total}", footprint(daemon))
    (inbox / "minute.wav").write_bytes(encode(np.concatenate([next(clips) for _ in range(30)]), ".wav"))
    began = time.perf_counter()
    wait_for(store, lambda status: sum(status["files"].values()) == 2001 and not status["backlog"])
    show("one more minute", {"indexed_after_s": time.perf_counter() - began})
    daemon.terminate()
    daemon.wait()
    daemon = start("watch", inbox, "--store", store, "--config", config)
    for n in range(20):
        (inbox / f"again-{n:02}.wav").write_bytes(encode(next(clips), ".wav"))
    wait_for(store, lambda s: sum(s["files"].values()) == 2021 and not (s["backlog"] or s["topics_stale"]))
    show("a new daemon, 20 more", footprint(daemon))
    daemon.terminate()
    daemon.wait()


def idle(sources: list[Path], inbox: Path, store: Path) -> None:
    """The 100,000 files are empty, and are entered in the store as already read."""
    with Archive(store, inbox) as archive, archive._store.write() as txn:
        for n in range(100_000):
            (path := inbox / f"{n // 100:04}" / f"{n}.wav").parent.mkdir(exist_ok=True)
            path.touch()
            file = File(str(path.relative_to(inbox)), file_states.signature_of(path.stat()))
            file_states.attach(txn, file, Content(f"{n:064}", 0))
    daemon = start("watch", inbox, "--store", store)
    time.sleep(15)

    def used_s(process: psutil.Process) -> float:
        return sum(sum(member.cpu_times()[:2]) for member in family(process))

    before = used_s(daemon)
    time.sleep(300)
    show(
        "idle, 100,000 files",
        {"percent_of_a_core": (used_s(daemon) - before) / 3, "mb": daemon.memory_info().rss / 1e6},
    )
    daemon.terminate()
    daemon.wait()


CASES = {case.__name__: case for case in (long_file, arrivals, idle)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path, help="a folder with 10 hours of speech; less is repeated")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    arguments = parser.parse_args()
    for name in arguments.cases:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as scratch:
            CASES[name](sorted(arguments.audio.rglob("*.*")), Path(folder), Path(scratch, "store"))
