"""Search by example on a corpus with word alignments (`words.txt`: file start end word), indexed in STORE."""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from common import export, measure, show

from zrstream.clip import encode, read_spans
from zrstream.errors import UsageError
from zrstream.index import Archive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("--queries", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    lines = (arguments.corpus / "words.txt").read_text(encoding="utf-8").splitlines()
    words = [(name, float(start), float(end), word) for name, start, end, word in map(str.split, lines)]
    said, places = Counter(word for *_, word in words), defaultdict(list)
    for name, start, end, word in words:
        places[name, word].append((start, end))
    suitable = [row for row in words if 0.4 <= row[2] - row[1] <= 0.8 and said[row[3]] >= 12]
    queries = random.Random(arguments.seed).sample(suitable, arguments.queries)
    files = {Path(row["file"]).stem: row["file"] for row in export("files", arguments.store)}

    def search(*query: object) -> list:
        try:
            return archive.search(*query)
        except UsageError:  # the alignment points at silence
            return []

    def precision(hits: list, word: str) -> float:
        """A hit holds the word if it covers half of it."""
        covers = (
            any(min(hit.end, b) - max(hit.start, a) >= (b - a) / 2 for a, b in places[Path(hit.file).stem, word])
            for hit in hits[:5]
        )
        return sum(covers) / 5

    spans, clips, found = [], [], []
    with Archive(arguments.store) as archive, tempfile.TemporaryDirectory() as scratch:
        clip = Path(scratch, "clip.wav")
        for name, start, end, word in queries:
            spans.append(precision(search(files[name], start, end), word))
            clip.write_bytes(encode(read_spans(archive.folder / files[name], [(start, end)])[0], ".wav"))
            hits = search(clip)
            others = [hit for hit in hits if not (hit.file == files[name] and hit.start < end and start < hit.end)]
            clips.append(precision(others, word))
            found.append(len(others) < len(hits))
        show("first five", {"span": np.mean(spans), "clip": np.mean(clips), "clip_finds_its_source": np.mean(found)})
        commands = {"span": (files[name], "--start", start, "--end", end), "clip": (clip,)}
        show(
            "whole command, s",
            {k: measure("search", *v, "--store", arguments.store).seconds for k, v in commands.items()},
        )


if __name__ == "__main__":
    main()
