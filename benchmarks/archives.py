"""Score the topics of a store against each labelled corpus whose audio it holds.

A corpus has `labels.tsv` (file, topic, voice), or `stretches.tsv` (file, start, end, topic) if its files are tapes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from common import export, output, show, true_topics

BANDS = (0, 0.3, 0.5, 0.7, 0.9)  # of weights


def scored(scorer: Path, kind: str, corpus: Path, store: Path) -> dict[str, float]:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".csv") as table:
        limit = ["--limit", 1000] if kind == "related" else []
        print(output("export", kind, *limit, "--store", store), end="", file=table, flush=True)
        return json.loads(subprocess.check_output([sys.executable, scorer, kind, corpus, table.name]))


def show_trust(store: Path, truth: dict[str, str]) -> None:
    """A stretch is right if its recording has the label that is commonest in its topic."""
    main = {(Path(row["file"]).stem, row["start"]): row for row in reversed(export("passages", store))}
    stretches = [(truth[name], row["topic"], float(row["weight"])) for (name, _), row in main.items() if name in truth]
    labels, bands = defaultdict(Counter), defaultdict(list)
    for label, topic, _ in stretches:
        labels[topic][label] += 1
    for label, topic, weight in stretches:
        bands[max(band for band in BANDS if band <= weight)].append(
            (weight, label == labels[topic].most_common(1)[0][0])
        )
    for band, members in sorted(bands.items()):
        weight, right = (sum(column) / len(members) for column in zip(*members, strict=True))
        show(f"weights from {band}", {"stretches": len(members), "mean_weight": weight, "right": right})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--scorer", type=Path, required=True, help="called as: SCORER KIND CORPUS EXPORT.csv")
    arguments = parser.parse_args()
    for corpus in arguments.corpora:
        print(f"# {corpus}")
        tapes = (corpus / "stretches.tsv").exists()
        for kind in ["passages"] if tapes else ["documents", "related"]:
            show(kind, scored(arguments.scorer, kind, corpus, arguments.store))
        if not tapes:
            show_trust(arguments.store, true_topics(corpus))


if __name__ == "__main__":
    main()
