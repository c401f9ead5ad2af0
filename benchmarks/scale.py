"""Fill a store with simulated hours through the real ingest path, and measure it at each size. It can be resumed.

Each size appends a line of JSON to RESULTS, which `plot_scale.py` draws.
"""

import argparse
import json
import shutil
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import psutil
from common import measure, memory_mb, show, start
from simulated import PASSAGES, Language, digest_of
from threadpoolctl import threadpool_limits

from zrstream.graph.link import MIN_STRENGTH, regions_of, strength_of
from zrstream.index import Archive
from zrstream.index.ingest import linker
from zrstream.index.ingest.matcher import Matcher
from zrstream.index.ingest.model import ModelSource
from zrstream.index.ingest.reading import analyse
from zrstream.index.refresh.draft import draft_snapshot
from zrstream.index.store import link_graph
from zrstream.service.daemon import memory
from zrstream.span import end_of, passage_of, start_of
from zrstream.spread import CORES, Spread

TIMED_HOURS = 4
EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.opus"))


class Timing(NamedTuple):
    ingest_s: float
    cpu_s: float
    writer_s: float  # the CPU time that is not on the matching threads
    read_mb: float  # from the disk


def clocks() -> Timing:
    read_mb = psutil.Process().io_counters().read_bytes / 1e6
    return Timing(time.perf_counter(), time.process_time(), time.thread_time(), read_mb)


def fill(archive: Archive, language: Language, hours: int) -> list[Timing]:
    """What each new hour took."""
    with archive._store.read() as txn:
        wanted = [hour for hour in range(hours) if digest_of(hour) not in txn.recordings]
    writer, seconds = archive.writer(), []
    writer.checkpoint()
    for hour in wanted:
        reading, began = language.hour(hour), clocks()
        writer.commit(reading)
        writer.checkpoint(busy=True)
        seconds.append(Timing(*(now - then for now, then in zip(clocks(), began, strict=True))))
        show(f"hour {hour + 1}", seconds[-1]._asdict())
    writer.checkpoint()
    return seconds


def fill_hastily(archive: Archive, language: Language, hours: int) -> None:
    """Past 24 hours of speech, those that are not measured are matched by a sparser search."""
    with patch.object(linker, "EFFORTS", {0: linker.EFFORTS[0], 24: linker.Effort(5, 10, 3, 4)}):
        fill(archive, language, hours)


def rare_recall(archive: Archive, language: Language, hours: range) -> float:
    """The share of rare words said again in those hours that are linked to where they were coined."""
    found = []
    with archive._store.read() as txn:

        def stored(number: int) -> int:
            return txn.recordings[digest_of(number // PASSAGES)].passages[number % PASSAGES]

        for number in range(hours.start * PASSAGES, hours.stop * PASSAGES):
            links = link_graph.links_of(txn, stored(number), stored(number) + 1)
            near, far = regions_of(links[strength_of(links) > MIN_STRENGTH])
            for here, other, word in language.say(number).again:
                if not txn.recordings[digest_of(other // PASSAGES)].passages:  # it was withdrawn
                    continue
                there = language.say(other).coined[word]
                joined = (start_of(near) <= here) & (here < end_of(near)) & (passage_of(far) == stored(other))
                found.append((joined & (start_of(far) <= there) & (there < end_of(far))).any())
    return float(np.mean(found))


def pauses(archive: Archive) -> dict[str, float]:
    """How long ingest waits while the next segment's quantiser is trained, and while a refresh is published."""
    with archive._store.trial() as txn:
        txn.header.quantiser_frames, began = 0, time.perf_counter()
        Matcher(archive.path, spread=Spread(CORES)).prepare(txn, [])
        training_s = time.perf_counter() - began
    draft, began = draft_snapshot(archive._store, "terms", CORES), time.perf_counter()
    archive.writer().publish(draft)
    return {"training_s": training_s, "publishing_s": time.perf_counter() - began}


def reading_s(model: ModelSource) -> float:
    """What simulation skips: the seconds that one core takes to decode and encode an hour of the example tapes."""
    analyse(model, EXAMPLES[0])
    began, seconds = time.perf_counter(), sum(analyse(model, path).seconds for path in EXAMPLES)
    return (time.perf_counter() - began) * 3600 / seconds


def restart(store: Path, folder: Path) -> dict[str, float]:
    """Start the daemon with a real tape waiting and the topics stale, and add another tape while it refreshes."""
    first, second = [path for path in EXAMPLES if not (folder / path.name).exists()][:2]
    shutil.copy(first, folder)
    time.sleep(2)  # it settles
    with Archive(store) as archive:
        before, figures = archive.status(), {"own_mb": 0.0}
        began, daemon = time.perf_counter(), start("watch", folder, "--store", store)

        def until(condition: Callable[[dict], bool]) -> float:
            while not condition(archive.status()):
                figures["own_mb"] = max(figures["own_mb"], memory_mb(daemon)[1])
                time.sleep(0.05)
            return time.perf_counter()

        ready = until(lambda status: status["speech_hours"] > before["speech_hours"])
        before = archive.status()
        shutil.copy(second, folder)
        beside = until(lambda status: status["speech_hours"] > before["speech_hours"])
        refreshed = until(lambda status: status["refreshed"] != before["refreshed"])
        daemon.terminate()
        daemon.wait()
    return figures | {"restart_s": ready - began, "beside_refresh_s": beside - ready, "refresh_s": refreshed - ready}


def figures_at(store: Path, language: Language, hours: int) -> dict[str, float]:
    (folder := store.with_name(store.name + "-folder")).mkdir(exist_ok=True)
    with Archive(store, folder, workers=CORES) as archive, threadpool_limits(1):
        fill_hastily(archive, language, hours - TIMED_HOURS)
        archive.refresh()
        print("timing", file=sys.stderr)
        seconds = fill(archive, language, hours - 1)
        figures = {"hours": hours, **pauses(archive)}
        seconds += fill(archive, language, hours)
        figures |= Timing(*np.median(seconds, axis=0).tolist())._asdict()
        figures["rare_recall"] = rare_recall(archive, language, range(hours - TIMED_HOURS, hours))
        figures["mb_per_hour"] = archive.status()["disk_bytes"] / 1e6 / hours
    figures |= restart(store, folder)
    commands = {
        "query_s": ("query",),
        "status_s": ("status",),
        "related_s": ("related", "hour00001.wav"),
        "documents_s": ("export", "documents"),
        "search_s": ("search", "hour00001.wav", "--start", 0.5, "--end", 1.1),
        "search_clip_s": ("search", EXAMPLES[-1], "--start", 4, "--end", 4.6),
        "forget_s": ("forget", f"hour{hours // 2:05}.wav", "--yes"),
    }
    return figures | {name: measure(*command, "--store", store).seconds for name, command in commands.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("results", type=Path, nargs="?", default=Path("scale.jsonl"))
    parser.add_argument("--hours", type=int, nargs="+", default=[10, 100, 1000], help="where to measure")
    parser.add_argument("--more", type=int, help="only time so many more hours, as under a cap on memory")
    arguments, language = parser.parse_args(), Language()
    memory.keep_while_busy()
    if arguments.more:
        with Archive(arguments.store) as archive, threadpool_limits(1):
            with archive._store.read() as txn:
                hours = next(hour for hour in count() if digest_of(hour) not in txn.recordings) + arguments.more
            show("median", Timing(*np.median(fill(archive, language, hours), axis=0).tolist())._asdict())
            show("those hours", {"rare_recall": rare_recall(archive, language, range(hours - arguments.more, hours))})
        return
    with threadpool_limits(1):
        show("an hour of real audio", {"reading_s": reading_s(ModelSource())})
    for hours in arguments.hours:
        show("simulated", figures := figures_at(arguments.store, language, hours))
        with open(arguments.results, "a") as results:
            print(json.dumps(figures), file=results)


if __name__ == "__main__":
    main()
