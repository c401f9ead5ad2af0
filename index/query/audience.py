"""Who may hear what. Every output asks here, and nowhere else."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zrstream.arrays import Mask
from zrstream.extent import Extent, merged, touches
from zrstream.groups import slices
from zrstream.index.ingest.file_states import WHOLE, is_whole, recordings_of
from zrstream.index.store.records import File, Outline, Recording
from zrstream.index.store.speech import extents_in, extents_of, times_of
from zrstream.index.store.transaction import Transaction
from zrstream.span import Spans, passage_of

GUARD_FRAMES = 10  # a clip is played with a little of what surrounds it


class Audience:
    """The store as its curator may know it or, if `public`, as everyone else may."""

    def __init__(self, txn: Transaction, public: bool = False) -> None:
        self.txn, self.public = txn, public
        self._passages: dict[int, Recording | None] = {}

    def closed(self, recording: Recording) -> list[Extent]:
        """What this audience may not hear of a recording. If that is all of it, it may not learn its name either."""
        if not recording.name or (self.public and recording.restricted_name):
            return WHOLE
        return merged([*recording.withdrawn, *recording.erased, *(recording.restricted if self.public else [])])

    def knows(self, recording: Recording) -> bool:
        return not is_whole(self.closed(recording))

    def allows(self, recording: Recording, starts: Any, ends: Any) -> Mask:
        """Which words, given as numbers or arrays of frames, may be listed and played."""
        return ~touches(starts - GUARD_FRAMES, ends + GUARD_FRAMES, self.closed(recording))

    def knows_file(self, file: File) -> bool:
        """The curator knows every name. Others know those whose speech has been read and is theirs to hear."""
        if not self.public:
            return True
        own = recordings_of(self.txn, file.digest)
        for copy in (recording for recording in own if recording.original):
            original = self.txn.recordings[copy.original]
            if not self.knows(original) or (copy.offset is None and self.closed(original)):
                return False
        return not (file.withdrawn or file.restricted or file.queued) and bool(own) and any(map(self.knows, own))

    def recordings(self) -> list[Recording]:
        """Those that count, in order of name."""
        known = (each for each in self.txn.recordings.values() if each.passages and self.knows(each))
        return sorted(known, key=lambda recording: (recording.name, recording.channel))

    def recording_of(self, passage: int) -> Recording | None:
        """None if the passage is gone, or is not for this audience."""
        if passage not in self._passages:
            recording = self.txn.recordings[info.recording] if (info := self.txn.passages.get(passage)) else None
            own = [passage, *(recording.passages if recording else ())]
            self._passages |= dict.fromkeys(own, recording if recording and self.knows(recording) else None)
        return self._passages[passage]

    def outlines(self) -> list[Outline]:
        snapshot = self.txn.snapshot
        return [] if snapshot is None else snapshot.public if self.public else snapshot.topics

    def hears(self, passage: int, spans: Spans) -> Mask:
        """Which spans of one passage may be heard. Its speech is read only if some of the recording is closed."""
        if (recording := self.recording_of(passage)) and self.closed(recording):
            return self.allows(recording, *extents_of(self.txn, passage, spans))
        return np.full(len(spans), recording is not None)

    def locate(
        self, spans: Spans, speech: Mapping[int, NDArray[np.void]] | None = None
    ) -> Iterator[tuple[Recording, NDArray[np.intp], NDArray[np.int32], NDArray[np.int32]]]:
        """The spans that may be heard, a passage at a time: their recording, their indices, their starts and ends.

        `speech` may have the rows of their passages.
        """
        order = np.argsort(spans, kind="stable")
        for passage, part in slices(passage_of(spans[order])):
            if recording := self.recording_of(passage):
                times = times_of(self.txn, passage) if speech is None else speech[passage]["time"]
                starts, ends = extents_in(times, spans[order[part]])
                heard = self.allows(recording, starts, ends) if self.closed(recording) else slice(None)
                yield recording, order[part][heard], starts[heard], ends[heard]


Asking = Callable[[], AbstractContextManager[Audience]]  # opens a transaction for one audience
