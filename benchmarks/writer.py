"""The CPU time of taking in files that are already analysed, and the share that only the writer can do.

STORE supplies the files. Whatever does not run on the matching threads counts as the writer's.
"""

import argparse
import tempfile
import time
from pathlib import Path

from common import show
from threadpoolctl import threadpool_limits

from zrstream.encoder.passage import Passage
from zrstream.encoder.sound import Analysis, Sound
from zrstream.index import Archive
from zrstream.index.ingest.reading import Reading
from zrstream.index.query.audience import Audience
from zrstream.service.daemon import memory


def readings(archive: Archive) -> list[Reading]:
    found = []
    with archive._store.read() as txn:
        for recording in Audience(txn).recordings():
            speech = {passage: txn.speech[passage] for passage in recording.passages}
            passages = [Passage(rows["frame"], rows["time"], txn.voices[n]) for n, rows in speech.items()]
            analysis = Analysis(recording.seconds, [Sound("", passages, txn.fingerprints[recording.id])], "")
            found.append(Reading(recording.name, [0, 0, 0], recording.id, analysis))
    return sorted(found, key=lambda reading: reading.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    memory.keep_while_busy()
    with Archive(parser.parse_args().store) as source:
        (first, *rest), folder, model = readings(source), source.folder, source.model
    with tempfile.TemporaryDirectory() as scratch, Archive(scratch, folder, model, workers=2) as archive:
        writer = archive.writer()
        writer.commit(first)  # loads the kernels
        with threadpool_limits(1):
            began = time.process_time(), time.thread_time()
            for reading in rest:
                writer.commit(reading)
                writer.checkpoint(busy=True)
            cpu_s, writer_s = time.process_time() - began[0], time.thread_time() - began[1]
    seconds = sum(reading.analysis.seconds for reading in rest)
    show("ingest", {"hours": seconds / 3600, "cpu_s": cpu_s, "writer_s": writer_s, "writer_x": seconds / writer_s})


if __name__ == "__main__":
    main()
