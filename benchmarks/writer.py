"""How fast the one writer takes in files that are already analysed, which caps a cluster. STORE supplies them."""

import argparse
import tempfile
import time
from pathlib import Path

from common import show
from threadpoolctl import threadpool_limits

from zrstream.index import Archive, queries
from zrstream.index.ingest import Ingester
from zrstream.index.reading import Reading
from zrstream.passage import Analysis, Passage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    with (
        Archive(parser.parse_args().store) as source,
        source.store.read() as view,
        tempfile.TemporaryDirectory() as scratch,
        Archive(scratch, source.folder, source.model) as archive,
        threadpool_limits(1),
    ):
        archive.become_writer()
        ingester, seconds = Ingester(archive.store), 0.0
        for recording in queries.indexed(view):
            speech = {passage: view.speech[passage] for passage in recording.passages}
            passages = [Passage(rows["frame"], rows["time"], view.voices[n]) for n, rows in speech.items()]
            analysis = Analysis(recording.seconds, passages, view.fingerprints[recording.digest], "")
            began = time.perf_counter()
            ingester.ingest(Reading(recording.names[0], [0, 0, 0], recording.digest, analysis))
            seconds += time.perf_counter() - began
        show("writer", {"hours": view.header.seconds / 3600, "hours_a_second": view.header.seconds / 3600 / seconds})


if __name__ == "__main__":
    main()
