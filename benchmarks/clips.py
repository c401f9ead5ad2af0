"""Search with a clip cut out of a corpus with word alignments (`words.txt`: file start end word), indexed in STORE."""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import export, measure, show

from zrstream.audio.clip import encode, read_spans
from zrstream.errors import UsageError
from zrstream.index import Archive
from zrstream.index.query.search import Hit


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

    def at_source(hit: Hit) -> bool:
        return hit.file == files[name] and hit.start < end and start < hit.end

    def precision(hits: list, word: str) -> float:
        """A hit holds the word if they share half of the shorter of the two."""
        covers = (
            any(
                min(hit.end, b) - max(hit.start, a) >= min(b - a, hit.end - hit.start) / 2
                for a, b in places[Path(hit.file).stem, word]
            )
            for hit in hits[:5]
        )
        return sum(covers) / 5

    spans, clips, strangers, found, wrong = [], [], [], [], []
    with Archive(arguments.store) as archive, tempfile.TemporaryDirectory() as scratch:
        clip = Path(scratch, "clip.wav")
        for name, start, end, word in queries:
            spans.append(precision(search(files[name], start, end), word))
            clip.write_bytes(encode(read_spans(archive.folder / files[name], [(start, end)])[0], ".wav"))
            hits = search(clip)
            others = [hit for hit in hits if not at_source(hit)]
            clips.append(precision(others, word))
            found.append(len(others) < len(hits))
            wrong.append(bool(others) and others[0].score == 1)
            with patch("zrstream.index.query.probe._origin", return_value=None):  # as if it were a new recording
                strangers.append(precision([hit for hit in search(clip) if not at_source(hit)], word))
        show("first five", {"span": np.mean(spans), "clip": np.mean(clips), "unheard_clip": np.mean(strangers)})
        show("a clip's source", {"found": np.mean(found), "mistaken": np.mean(wrong)})
        commands = {"span": (files[name], "--start", start, "--end", end), "clip": (clip,)}
        show(
            "whole command, s",
            {k: measure("search", *v, "--store", arguments.store).seconds for k, v in commands.items()},
        )


if __name__ == "__main__":
    main()
