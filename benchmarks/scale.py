"""Fill a store with simulated hours through the real ingest path, and measure it at each size. It can be resumed.

Each size adds a line of JSON to `scale.jsonl` beside the store, which `plot_scale.py` draws.
"""

import sys
import time

import numpy as np
from simulated import PASSAGES, Language

from zrstream.index import Archive, graph
from zrstream.index.ingest import Ingester
from zrstream.link import MIN_STRENGTH, regions_of, strength_of
from zrstream.span import end_of, passage_of, start_of

TIMED_HOURS = 4


def hours_in(archive: Archive) -> int:
    with archive.store.read() as view:
        return view.header.next_passage // PASSAGES


def fill(archive: Archive, language: Language, hours: int) -> list[float]:
    """The seconds that each hour took."""
    archive.become_writer()
    ingester, seconds = Ingester(archive.store), []
    ingester.checkpoint()
    for hour in range(hours_in(archive), hours):
        reading, began = language.hour(hour), time.perf_counter()
        ingester.ingest(reading)
        seconds.append(time.perf_counter() - began)
        print(f"hour {hour + 1}: {seconds[-1]:.1f} s", file=sys.stderr)
    ingester.checkpoint()
    return seconds


def rare_recall(archive: Archive, language: Language, hours: range) -> float:
    """The share of rare words said again in those hours that are linked to where they were coined."""
    found = []
    for number in range(hours.start * PASSAGES, hours.stop * PASSAGES):
        with archive.store.read() as view:
            links = graph.links_of(view, number, number + 1)
        near, far = regions_of(links[strength_of(links) > MIN_STRENGTH])
        for here, other, word in language.say(number).again:
            there = language.say(other).coined[word]
            joined = (start_of(near) <= here) & (here < end_of(near)) & (passage_of(far) == other)
            found.append((joined & (start_of(far) <= there) & (there < end_of(far))).any())
    return float(np.mean(found))
