"""The store's tables."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from zrstream.extent import Extent
from zrstream.frames import ROW
from zrstream.graph.link import LINK
from zrstream.graph.occurrence import OCCURRENCE
from zrstream.index.store import records
from zrstream.index.store.backend import Backend
from zrstream.index.store.table import HASHED, NUMBER, TEXT, Codec, Table, as_array, as_json, as_plain_json
from zrstream.matching.replay import REPLAY

# One topic of a stretch. `first` and `frames` count the passage's speech; `start` and `end` are on the timeline.
_WHOLE_NUMBERS = ("first", "frames", "start", "end", "topic")
MIXTURE = np.dtype([*((name, "<i4") for name in _WHOLE_NUMBERS), ("weight", "<f4"), ("assigned", "?")])
# LMDB gives a value of this many rows pages of its own. A shorter one would leave stray copies in shared pages.
OWN_PAGE_ROWS = 100


def main_rows(mixtures: NDArray[np.void], passages: Any = 0) -> NDArray[np.bool_]:
    """Which rows give a stretch's main topic. Rows of several passages come with the passage of each."""
    return np.diff(np.int64(passages) << 32 | mixtures["first"], prepend=-1) != 0


def _padded(rows: NDArray[Any]) -> bytes:
    (padding := np.zeros(max(0, OWN_PAGE_ROWS - len(rows)), ROW))["time"] = -1
    return rows.tobytes() + padding.tobytes()


def _trimmed(raw: Any) -> NDArray[Any]:
    rows = np.frombuffer(raw, ROW)
    return rows if len(rows) > OWN_PAGE_ROWS else rows[: np.count_nonzero(rows["time"] >= 0)]


SPEECH = Codec(_padded, _trimmed)
SNAPSHOT, PASSAGE = as_plain_json(records.Snapshot), as_plain_json(records.PassageInfo)


def as_wipeable[V](kind: type[V]) -> Codec[V]:
    """JSON in pages of its own, so that none of it is left once it is withdrawn."""
    size = OWN_PAGE_ROWS * ROW.itemsize
    return Codec(
        lambda record: msgspec.json.encode(record).ljust(size), lambda raw: msgspec.json.decode(raw, type=kind)
    )


class Transaction:
    """Changes to `header` are saved with the rest."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.headers = Table(backend, "meta", TEXT, as_json(records.Header))
        self.snapshots = Table(backend, "meta", TEXT, SNAPSHOT)
        self.counters = Table(backend, "counters", TEXT, NUMBER)
        self.arrays = Table(backend, "arrays", TEXT, as_array("u1"))

        self.files = Table(backend, "files", HASHED, as_json(records.File))
        self.failures = Table(backend, "failures", HASHED, as_json(str))
        self.requeued = Table(backend, "requeued", HASHED, as_json(str))
        self.contents = Table(backend, "contents", TEXT, as_json(records.Content))
        self.recordings = Table(backend, "recordings", TEXT, as_json(records.Recording))
        self.fingerprints = Table(backend, "fingerprints", TEXT, as_array("u1"))

        self.passages = Table(backend, "passages", NUMBER, PASSAGE)
        self.voices = Table(backend, "voices", NUMBER, as_array("<f4"))
        self.speech = Table(backend, "speech", NUMBER, SPEECH)
        self.blanks = Table(backend, "blanks", NUMBER, as_json(list[Extent]))
        self.replays = Table(backend, "replays", NUMBER, as_array(REPLAY))
        self.links = Table(backend, "links", NUMBER, as_array(LINK))

        self.occurrences = Table(backend, "occurrences", NUMBER, as_array(OCCURRENCE))
        self.mixtures = Table(backend, "mixtures", NUMBER, as_array(MIXTURE))
        self.successors = {kind: Table(backend, f"{kind}_successors", NUMBER, NUMBER) for kind in records.LABEL_KINDS}
        self.history = Table(backend, "history", NUMBER, as_json(records.Event))

        self.consents = Table(backend, "consents", TEXT, as_json(records.Consent))
        self.lifted = Table(backend, "lifted", TEXT, as_json(float))
        self.labels = Table(backend, "labels", NUMBER, as_json(records.Label))
        self.corrections = Table(backend, "corrections", NUMBER, as_json(records.Correction))
        self.relations = Table(backend, "relations", TEXT, as_json(dict[str, records.Relation]))
        self.placed = {
            kind: Table(backend, f"{kind}_labels", NUMBER, as_json(records.Placed)) for kind in records.LABEL_KINDS
        }

        self.lines = {kind: Table(backend, kind, TEXT, as_wipeable(list[records.Line])) for kind in records.LINE_KINDS}
        self.transcripts = Table(backend, "transcripts", HASHED, as_json(records.Transcript))
        self.sidecars = Table(backend, "sidecars", HASHED, as_json(records.Sidecar))
        self.orthographies = Table(backend, "orthographies", TEXT, as_wipeable(records.Orthography))
        self.spellers = Table(backend, "spellers", TEXT, as_array("u1"))

        self.header = self.headers["store"]

    @property
    def snapshot(self) -> records.Snapshot | None:
        return self.snapshots.get("snapshot")

    def next_decision(self) -> int:
        """An id for a label, a correction, a transcript or a mark."""
        return self.count("decisions")

    def count(self, counter: str) -> int:
        """Add one to a counter. These are outside the header, so that they disturb no ingest."""
        number = self.counters[counter] = (self.counters.get(counter) or 0) + 1
        return number
