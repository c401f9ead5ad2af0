"""Fill a store through the real ingest path with simulated frames, and time each command as it grows.

Only decoding and the encoder are skipped. Words are strings of phones, drawn by Zipf's law and by topic, and each is
said afresh, with its own timing and noise. Each hour also says some rare words for the second and last time.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import psutil
from common import measure, show
from scipy import ndimage
from threadpoolctl import threadpool_limits

from zrstream.frames import DIMENSIONS, quantise
from zrstream.index import Archive, graph
from zrstream.index.ingest import Ingester
from zrstream.index.reading import Reading
from zrstream.link import MIN_STRENGTH, regions_of, strength_of
from zrstream.passage import Analysis, Passage
from zrstream.span import end_of, passage_of, start_of

PASSAGES, WORDS = 20, 330  # an hour is 20 passages of so many words, which is about 70% speech
VOCABULARY, TOPICS, TOPIC_WORDS, SPEAKERS = 50_000, 40, 300, 500
RARE = 2  # first and second sayings, in each passage


class Language:
    def __init__(self) -> None:
        self.rng = rng = np.random.default_rng(0)
        self.phones, self.contexts = rng.normal(size=(2, 45, DIMENSIONS)).astype(np.float32)
        self.words = [rng.integers(45, size=int(2.5 + np.log(rank + 1) / 2.2)) for rank in range(VOCABULARY)]
        self.voices = rng.normal(0, 0.04, (SPEAKERS, 384)).astype(np.float32)
        self.said_once: list[tuple[np.ndarray, int, int]] = []

    def zipf(self, size: int, count: int) -> np.ndarray:
        return (np.exp(self.rng.random(count) * np.log(size)) - 1).astype(int)

    def passage(self, number: int) -> tuple[Passage, list[tuple[int, int, int]]]:
        """Also, for each second saying: its middle frame, and the passage and middle frame of the first."""
        rng = self.rng
        topical = 2000 + rng.integers(TOPICS) * TOPIC_WORDS + self.zipf(TOPIC_WORDS, WORDS)
        words = [self.words[n] for n in np.where(rng.random(WORDS) < 0.08, topical, self.zipf(VOCABULARY, WORDS))]
        again = [self.said_once.pop(rng.integers(len(self.said_once))) for _ in range(RARE * (number >= PASSAGES))]
        places = rng.permutation(WORDS)[: RARE + len(again)]
        for place, word in zip(places, [*rng.integers(45, size=(RARE, 7)), *(said[0] for said in again)], strict=True):
            words[place] = word
        phones, word_of = np.concatenate(words), np.repeat(np.arange(WORDS), [len(word) for word in words])
        durations = rng.integers(3, 7, len(phones))
        sounds = (
            self.phones[phones]
            + 0.6 * self.contexts[np.roll(phones, 1)]
            + 0.6 * self.contexts[np.roll(phones, -1)][:, ::-1]
        )
        vectors = np.repeat(sounds + 0.55 * rng.standard_normal(sounds.shape, np.float32), durations, axis=0)
        vectors = ndimage.uniform_filter1d(vectors + 0.6 * rng.standard_normal(vectors.shape, np.float32), 2, axis=0)
        word_at = np.repeat(word_of, durations)
        middles = [int(np.flatnonzero(word_at == place).mean()) for place in places]
        self.said_once += [
            (words[place], number, middle) for place, middle in zip(places[:RARE], middles, strict=False)
        ]
        times = number % PASSAGES * 9000 + np.arange(len(vectors)) + word_at // 8 * 40
        passage = Passage(quantise(vectors), times.astype(np.int32), self.voices[rng.integers(SPEAKERS)])
        return passage, [(middle, *said[1:]) for middle, said in zip(middles[RARE:], again, strict=True)]


def add_hour(archive: Archive, ingester: Ingester, language: Language, hour: int) -> tuple[float, list[bool]]:
    """The seconds that it took, and which rare words were linked."""
    made = [language.passage(hour * PASSAGES + n) for n in range(PASSAGES)]
    analysis = Analysis(3600, [passage for passage, _ in made], language.rng.integers(1, 256, 180_000, np.uint8), "")
    began = time.perf_counter()
    ingester.ingest(Reading(f"hour{hour:05}.wav", [0, 0, 0], f"{hour:064}", analysis))
    seconds, found = time.perf_counter() - began, []
    with archive.store.read() as view:
        for number, (_, rare) in enumerate(made, hour * PASSAGES):
            links = graph.links_of(view, number, number + 1)
            near, far = regions_of(links[strength_of(links) > MIN_STRENGTH])
            for here, other, there in rare:
                joined = (start_of(near) <= here) & (here < end_of(near)) & (passage_of(far) == other)
                found.append(bool((joined & (start_of(far) <= there) & (there < end_of(far))).any()))
    return seconds, found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, help="a new folder")
    parser.add_argument("--hours", type=int, nargs="+", default=[10, 30, 100, 300, 1000], help="where to measure")
    arguments = parser.parse_args()
    language, hour, where = Language(), 0, ("--store", arguments.store)
    with Archive(arguments.store, arguments.store / "nothing") as archive, threadpool_limits(1):
        ingester = Ingester(archive.store, archive.model.identity())
        for mark in arguments.hours:
            began = time.perf_counter()
            seconds, found = zip(
                *(add_hour(archive, ingester, language, n) for n in range(hour, mark - 1)), strict=True
            )
            filled = time.perf_counter()
            archive.refresh()
            caught_up = time.perf_counter()
            add_hour(archive, ingester, language, (hour := mark) - 1)
            warm = time.perf_counter()
            archive.refresh()
            figures = {"ingest_s_per_hour": np.median(seconds[-5:]), "rare_recall": np.mean(np.concatenate(found[-5:]))}
            figures |= {
                "fill_s": filled - began,
                "refresh_s": caught_up - filled,
                "warm_refresh_s": time.perf_counter() - warm,
            }
            ingester.checkpoint()
            began = time.perf_counter()
            Ingester(archive.store, archive.model.identity()).checkpoint()
            memory, status = psutil.Process().memory_info(), archive.status()
            figures |= {"load_index_s": time.perf_counter() - began, "mb_per_hour": status["disk_bytes"] / 1e6 / hour}
            figures |= {"topics": status["topics"], "own_mb": (memory.rss - memory.shared) / 1e6}
            figures["peak_mb_with_map"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
            for command in ("query",), ("status",), ("search", "hour00001.wav", "--start", 0.5, "--end", 1.1):
                figures[f"{command[0]}_s"] = measure(*command, *where).seconds
            show(f"{hour} simulated hours", figures)


if __name__ == "__main__":
    main()
