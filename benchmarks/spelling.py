"""How many letters of the drafts are wrong, after learning from some minutes of a corpus's `sentences.tsv`.

STORE is an index of CORPUS/audio, and is not changed. Every third recording is scored, and each seed draws whole
recordings to learn from among the others.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from common import show
from keywords import draw, sentences_in

from zrstream.index import Archive


def options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("--scorer", type=Path, help="called as: SCORER KIND CORPUS CSV; by default CORPUS/../score.py")
    parser.add_argument("--minutes", type=float, default=10, help="of sentences, from their starts to their ends")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    return parser


def score(arguments: argparse.Namespace, kind: str, rows: list[dict[str, object]]) -> dict[str, float]:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="", suffix=".csv") as table:
        writer = csv.DictWriter(table, rows[0])
        writer.writeheader()
        writer.writerows(rows)
        table.flush()
        scorer = arguments.scorer or arguments.corpus.resolve().parent / "score.py"
        return json.loads(subprocess.check_output([sys.executable, scorer, kind, arguments.corpus, table.name]))


def show_mean(title: str, draws: list[dict[str, float]]) -> None:
    show(f"{title}, mean", {name: np.mean([each[name] for each in draws]) for name in draws[0]})


@contextmanager
def copy_of(store: Path) -> Iterator[Archive]:
    with tempfile.TemporaryDirectory() as scratch, Archive(shutil.copytree(store, Path(scratch, "store"))) as archive:
        yield archive


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--voice", help="score this voice of `labels.tsv` alone, and learn from the others")
    parser.add_argument("--without", help="also give the error without this voice, as where its transcripts are wrong")
    arguments, draws = parser.parse_args(), []
    sentences = sentences_in(arguments.corpus)
    with open(arguments.corpus / "labels.tsv", encoding="utf-8") as table:
        voices = {row["file"]: row["voice"] for row in csv.DictReader(table, delimiter="\t")}
    scored = {file for file in sentences if voices[file] == arguments.voice} or set(sorted(sentences)[2::3])
    for seed in arguments.seeds:
        given = draw({file: own for file, own in sentences.items() if file not in scored}, arguments.minutes, seed)
        with copy_of(arguments.store) as archive:
            began = time.process_time()
            archive.learn("transcript", given)
            seconds, (columns, rows) = time.process_time() - began, archive.table("drafts")
            drafts = [dict(zip(columns, row, strict=True)) for row in rows if Path(row[0]).stem in scored]
        draws.append(score(arguments, "drafts", drafts) | {"learning_cpu_s": seconds})
        if arguments.without:
            others = [each for each in drafts if voices[Path(each["file"]).stem] != arguments.without]
            draws[-1]["without"] = score(arguments, "drafts", others)["letter_error"]
        show(f"seed {seed}", draws[-1])
    show_mean("drafts", draws)


if __name__ == "__main__":
    main()
