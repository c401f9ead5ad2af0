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
from zrstream.index.ingest.ingester import Ingester
from zrstream.index.ingest.reading import Reading
from zrstream.index.query import queries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    with (
        Archive(parser.parse_args().store) as source,
        source.store.read() as txn,
        tempfile.TemporaryDirectory() as scratch,
        Archive(scratch, source.folder, source.model) as archive,
        threadpool_limits(1),
    ):
        archive.become_writer()
        ingester, seconds = Ingester(archive.store), 0.0
        for recording in queries.indexed(txn):
            speech = {passage: txn.speech[passage] for passage in recording.passages}
            passages = [Passage(rows["frame"], rows["time"], txn.voices[n]) for n, rows in speech.items()]
            analysis = Analysis(recording.seconds, [Sound("", passages, txn.fingerprints[recording.digest])], "")
            began = time.perf_counter()
            ingester.ingest(Reading(recording.names[0], [0, 0, 0], recording.digest, analysis))
            seconds += time.perf_counter() - began
        show("writer", {"hours": txn.header.seconds / 3600, "hours_a_second": txn.header.seconds / 3600 / seconds})


if __name__ == "__main__":
    main()
