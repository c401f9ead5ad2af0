"""Proposed subjects: a third of a corpus's recordings are catalogued, and the rest are scored, over ten draws.

usage: catalogue.py STORE TRUTH.tsv

TRUTH has the columns `file` and `topic`, and a row for each subject of a recording.
"""

import csv
import json
import sys
from collections import defaultdict

import numpy as np

from zrstream.index import Archive

DRAWS = 10
CATALOGUED = 1 / 3


def main(store: str, truth_path: str) -> None:
    truth = defaultdict(set)
    with open(truth_path, encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if row["topic"]:
                truth[row["file"]].add(row["topic"])
    right = proposed = wanted = scored = 0
    with Archive(store) as archive:
        files = archive.files_meant(truth)
        names = sorted(files)
        for draw in range(DRAWS):
            given = set(np.random.default_rng(draw).permutation(names)[: round(CATALOGUED * len(names))])
            found = archive.describe([(files[name], sorted(truth[name]) if name in given else []) for name in names])
            for name, description in zip(names, found, strict=True):
                if name not in given:
                    subjects = {subject for subject, _ in description.subjects}
                    right, proposed = right + len(subjects & truth[name]), proposed + len(subjects)
                    wanted, scored = wanted + len(truth[name]), scored + 1
    figures = {"precision": right / max(1, proposed), "recall": right / wanted, "subjects_each": wanted / scored}
    print(json.dumps({"recordings": len(names)} | {name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
