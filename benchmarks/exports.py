"""The CPU time of each export of a store, and of completing a catalogue of it. It only reads the store."""

import argparse
import csv
import resource
import tempfile
from pathlib import Path

from common import export, measure, show

from zrstream.service.export.exports import KINDS


def cpu_seconds(*command: object) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    measure(*command)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("kinds", nargs="*", default=KINDS, help="[default: all]")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for kind in options.kinds:
            show(kind, {"cpu_s": cpu_seconds("export", kind, Path(scratch, kind), "--store", options.store)})
        topics = {row["file"]: row["topic"] for row in reversed(export("documents", options.store))}
        with open(sheet := Path(scratch, "sheet.csv"), "w", encoding="utf-8", newline="") as table:
            rows = ((file, "" if n % 3 else topic) for n, (file, topic) in enumerate(topics.items()))
            csv.writer(table).writerows([("file", "subject"), *rows])
        show("catalogue", {"cpu_s": cpu_seconds("catalogue", sheet, "--store", options.store)})


if __name__ == "__main__":
    main()
