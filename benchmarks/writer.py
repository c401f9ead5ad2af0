"""How fast the one writer takes in files that are already analysed, which caps a cluster. STORE supplies them."""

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    with (
        Archive(parser.parse_args().store) as source,
        source._store.read() as txn,
        tempfile.TemporaryDirectory() as scratch,
        Archive(scratch, source.folder, source.model) as archive,
        threadpool_limits(1),
    ):
        writer, seconds = archive.writer(), 0.0
        for recording in Audience(txn).recordings():
            speech = {passage: txn.speech[passage] for passage in recording.passages}
            passages = [Passage(rows["frame"], rows["time"], txn.voices[n]) for n, rows in speech.items()]
            analysis = Analysis(recording.seconds, [Sound("", passages, txn.fingerprints[recording.id])], "")
            began = time.perf_counter()
            writer.commit(Reading(recording.name, [0, 0, 0], recording.id, analysis))
            seconds += time.perf_counter() - began
        show("writer", {"hours": txn.header.seconds / 3600, "hours_a_second": txn.header.seconds / 3600 / seconds})


if __name__ == "__main__":
    main()
