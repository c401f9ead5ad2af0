"""Topics as an archive really grows: in small batches, as long tapes or tiny clips, with copies and jingles."""

import argparse
import json
import random
import shutil
import tempfile
from collections import Counter
from itertools import takewhile
from pathlib import Path

import numpy as np
from common import export, main_topics, measure, output, samples_of, score_topics, show, true_topics

from zrstream.audio.clip import encode
from zrstream.index import Archive
from zrstream.timebase import SAMPLE_RATE
from zrstream.topics.metrics import agreement

IDENT = Path(__file__).parents[1] / "examples" / "tape01.opus"
CLIPS = 5000  # at most


def iterations(store: Path) -> int:
    with Archive(store) as archive, archive._store.read() as txn:
        return txn.snapshot.iterations


def batch(files: list[Path], truth: dict[str, str], folder: Path, store: Path, topics: int) -> None:
    for path in files:
        shutil.copy(path, folder)
    measure("index", folder, "--store", store, "--topics", topics)
    before = main_topics(store)
    show("one batch", score_topics(truth, before) | {"em_iterations": iterations(store)})
    for path in files[::10]:
        (folder / f"copy of {path.stem}.mp3").write_bytes(encode(samples_of(path), ".mp3", 32_000))
    measure("index", folder, "--store", store, "--topics", topics)
    states = Counter(row["state"] for row in export("files", store) if row["file"].startswith("copy of"))
    show("MP3 copies", {**states, "topics_unchanged": main_topics(store) == before})


def stream(files: list[Path], truth: dict[str, str], folder: Path, store: Path, topics: int) -> None:
    seen = {}
    for start in range(0, len(files), 10):
        for path in files[start : start + 10]:
            shutil.copy(path, folder)
        measure("index", folder, "--store", store, "--topics", topics)
        seen[start + 10] = main_topics(store)
    earlier, last = seen[max(n for n in seen if n <= 0.75 * len(files))], main_topics(store)
    kept = np.mean([last.get(name) == topic for name, topic in earlier.items()])
    show("ten at a time", score_topics(truth, last) | {"ids_kept_from_75%": kept, "em_iterations": iterations(store)})


def tapes(files: list[Path], truth: dict[str, str], folder: Path, store: Path, topics: int) -> None:
    parts = {}
    for start in range(0, len(files), 10):
        group = {path.stem: samples_of(path) for path in files[start : start + 10]}
        (folder / f"tape{start:04}.wav").write_bytes(encode(np.concatenate(list(group.values())), ".wav"))
        parts[f"tape{start:04}.wav"] = list(group), np.cumsum([len(x) for x in group.values()]) / SAMPLE_RATE
    measure("index", folder, "--store", store, "--topics", topics)
    passages = {
        (row["file"], float(row["start"]), float(row["end"])): row["topic"] for row in export("passages", store)[::-1]
    }
    true, found = [], []
    for file, (names, ends) in parts.items():
        seconds = np.full(int(ends[-1]), "none", object)
        for (name, start, end), topic in passages.items():
            if name == file:
                seconds[round(start) : round(end)] = topic
        true += [truth[names[n]] for n in np.searchsorted(ends, np.arange(len(seconds)) + 0.5)]
        found += seconds.tolist()
    right = agreement(true, found)["purity"] - found.count("none") / len(found)
    show("ten to a file", {"passages": len(passages), "time_with_right_topic": right})


def clips(files: list[Path], truth: dict[str, str], folder: Path, store: Path, topics: int) -> None:
    labels, size = {}, 5 * SAMPLE_RATE
    for path in takewhile(lambda _: len(labels) < CLIPS, files):
        samples = samples_of(path)
        for n in range(min(len(samples) // size, CLIPS - len(labels))):
            (folder / f"{path.stem}-{n:03}.wav").write_bytes(encode(samples[n * size : (n + 1) * size], ".wav"))
            labels[f"{path.stem}-{n:03}"] = truth[path.stem]
    cost = measure("index", folder, "--store", store, "--topics", topics)
    found = main_topics(store)
    counts = {"files": len(labels), "with_topic": len(found), "x_real_time": 5 * len(labels) / cost.seconds}
    show("five-second clips", counts | score_topics(labels, found))


def jingles(files: list[Path], truth: dict[str, str], folder: Path, store: Path, topics: int) -> None:
    ident, marked = samples_of(IDENT)[: 8 * SAMPLE_RATE], set(random.Random(0).sample(files, len(files) // 2))
    for n, path in enumerate(files):
        lead = [np.zeros(n * 37 % 800, np.float32), ident] if path in marked else []
        (folder / f"{path.stem}.wav").write_bytes(encode(np.concatenate([*lead, samples_of(path)]), ".wav"))
    measure("index", folder, "--store", store, "--topics", topics)
    names = {f"{path.stem}.wav" for path in marked}
    heard = [
        clip for topic in json.loads(output("query", "--json", "--store", store))["topics"] for clip in topic["clips"]
    ]
    inside = sum(clip["file"] in names and clip["start"] < 8 for clip in heard)
    show("an ident in half", score_topics(truth, main_topics(store)) | {"clips_in_ident": inside})


CASES = {case.__name__: case for case in (batch, stream, tapes, clips, jingles)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="holds audio/ and labels.tsv")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    arguments = parser.parse_args()
    labelled = true_topics(arguments.corpus)
    audio = sorted(path for path in (arguments.corpus / "audio").rglob("*.*") if path.stem in labelled)
    for name in arguments.cases:
        with tempfile.TemporaryDirectory() as inbox, tempfile.TemporaryDirectory() as scratch:
            CASES[name](audio, labelled, Path(inbox), Path(scratch), len(set(labelled.values())))
