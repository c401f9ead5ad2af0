"""Index a corpus with the installed command, and print quality, speed and memory.

A corpus folder holds `audio/` and `labels.tsv` (file, topic). If it also has phone and word alignments, links, terms
and summaries are scored too.
"""

import argparse
import json
import tempfile
from pathlib import Path

from common import export, main_topics, measure, output, score_export, score_topics, show, true_topics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--part", default="", help="a folder under audio/")
    parser.add_argument("--topics", type=int, help="also refit with this many topics")
    parser.add_argument("--frontend", default="whisper")
    parser.add_argument("--keep", type=Path, help="leave the store here")
    arguments = parser.parse_args()
    corpus, audio = arguments.corpus, arguments.corpus / "audio" / arguments.part
    with tempfile.TemporaryDirectory() as scratch:
        store = arguments.keep or Path(scratch, "store")
        cost = measure("index", audio, "--store", store, "--frontend", arguments.frontend)
        files = export("files", store)
        seconds = sum(float(row["seconds"]) for row in files)
        disk_mb = json.loads(output("status", "--json", "--store", store))["disk_bytes"] / 1e6
        speed = {"hours": seconds / 3600, "seconds": cost.seconds, "x_real_time": seconds / cost.seconds}
        memory = {"peak_mb": cost.peak_mb, "own_mb": cost.own_mb, "mb_per_hour": disk_mb * 3600 / seconds}
        show("index", speed | {"cpu_seconds": cost.cpu_seconds} | memory)

        truth = true_topics(corpus)
        for wanted in [None, arguments.topics][: 2 if arguments.topics else 1]:
            if wanted:
                measure("index", audio, "--store", store, "--topics", wanted)
            topics = main_topics(store)
            if len(truth) == len(files):
                counts = {"topics": len(set(topics.values())), "without": len(truth.keys() - topics.keys())}
                show(f"topics: {wanted or 'automatic'}", counts | score_topics(truth, topics))
        if (corpus / "phones.txt").exists():
            for kind in ["summaries"] if len(truth) == len(files) else ["links", "terms"]:
                show(kind, score_export(kind, corpus, store))


if __name__ == "__main__":
    main()
