"""Running the installed command and measuring it."""

import csv
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from zrstream.arrays import Samples
from zrstream.audio.decoder import Decoder
from zrstream.topics.metrics import agreement

COMMAND = str(Path(sys.executable).with_name("zrstream"))
# These two pin OpenBLAS to an old kernel where they are set.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # of all its processes
    peak_mb: float  # resident memory of all its processes together, the store's mapped pages included
    own_mb: float  # the same, without pages of files, which the system can drop


def start(*arguments: object) -> psutil.Popen:
    quiet = subprocess.DEVNULL
    return psutil.Popen([COMMAND, *map(str, arguments)], env=ENVIRONMENT, stdout=quiet, stderr=quiet)


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def memory_mb(process: psutil.Process) -> np.ndarray:
    """Of a process and its children: all that is resident, and the part that is not pages of files."""
    with suppress(psutil.Error):
        infos = [member.memory_info() for member in family(process)]
        return np.sum([(info.rss, info.rss - info.shared) for info in infos], axis=0) / 1e6
    return np.zeros(2)


def measure(*arguments: object) -> Cost:
    began, process, peaks = time.perf_counter(), start(*arguments), np.zeros(2)
    before = _children_s()
    while process.poll() is None:
        peaks = np.maximum(peaks, memory_mb(process))
        time.sleep(min(0.2, 0.005 + (time.perf_counter() - began) / 50))
    if process.returncode:
        sys.exit(f"zrstream {' '.join(map(str, arguments))} exited with {process.returncode}")
    return Cost(time.perf_counter() - began, _children_s() - before, *peaks)


def _children_s() -> float:
    return os.times().children_user + os.times().children_system


def output(*arguments: object) -> str:
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True, encoding="utf-8").stdout


def export(kind: str, store: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(output("export", kind, "--store", store))))


def main_topics(store: Path) -> dict[str, str]:
    """Each recording's heaviest topic, by the stem of its name."""
    return {Path(row["file"]).stem: row["topic"] for row in reversed(export("documents", store))}


def true_topics(corpus: Path) -> dict[str, str]:
    with open(corpus / "labels.tsv", encoding="utf-8") as table:
        return {row["file"]: row["topic"] for row in csv.DictReader(table, delimiter="\t") if row["topic"]}


def score_topics(truth: dict[str, str], topics: dict[str, str]) -> dict[str, float]:
    """Recordings with no topic share an extra one."""
    return agreement(list(truth.values()), [topics.get(name) for name in truth])


def score_export(kind: str, corpus: Path, store: Path) -> dict[str, float]:
    """By `score.py` beside the corpus folder, which is called as: score.py KIND CORPUS EXPORT.csv, and prints JSON."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".csv") as table:
        print(output("export", kind, "--store", store), end="", file=table, flush=True)
        scorer = corpus.resolve().parent / "score.py"
        return json.loads(subprocess.check_output([sys.executable, scorer, kind, corpus, table.name]))


def samples_of(path: Path) -> Samples:
    with open(path, "rb") as file, Decoder(file) as decoder:
        return np.concatenate(list(decoder.blocks()))


def show(title: str, figures: dict[str, float]) -> None:
    print(f"{title:26}", "  ".join(f"{name} {value:.4g}" for name, value in figures.items()), flush=True)
