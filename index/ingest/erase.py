"""Taking speech out: because other audio has taken its place, or because it is withdrawn."""

import numpy as np

from zrstream.extent import Extent, merged
from zrstream.frames import blanked
from zrstream.index.ingest import file_states
from zrstream.index.store import link_graph
from zrstream.index.store.backend import at_random
from zrstream.index.store.records import Content, Recording
from zrstream.index.store.transaction import Transaction
from zrstream.span import run_of, spans_touch


def erase_speech(txn: Transaction, recording: Recording, extents: list[Extent]) -> None:
    """Remove the frames, links and occurrences in some extents of a recording. The caller saves it."""
    runs, had_speech = [], bool(recording.passages)
    for passage in list(recording.passages):
        rows, old = txn.speech[passage], txn.blanks.get(passage) or []
        new = merged([*old, *(tuple(np.searchsorted(rows["time"], extent).tolist()) for extent in extents)])
        if new == old:
            continue
        txn.header.speech_frames -= sum(end - start for start, end in new) - sum(end - start for start, end in old)
        runs += (own := [run_of(passage, *run) for run in new])
        if new == [(0, len(rows))]:
            for table in (txn.passages, txn.voices, txn.speech, txn.blanks, txn.replays, txn.occurrences, txn.mixtures):
                table.discard(passage)
            recording.passages.remove(passage)
            continue
        txn.speech[passage], txn.blanks[passage] = blanked(rows, new), new
        if (occurrences := txn.occurrences.get(passage)) is not None:
            txn.occurrences[passage] = occurrences[~spans_touch(occurrences["span"], own)]
    if runs:
        with at_random(txn.backend):
            link_graph.remove(txn, runs)
        recording.erased = merged([*recording.erased, *extents])
        txn.header.seconds -= recording.seconds * (had_speech and not recording.passages)
        txn.header.erasures += 1
        txn.header.revision += 1


def part_from_copies(txn: Transaction, recording: Recording) -> None:
    """It neither is a copy nor has any. Former copies are read again, unless withdrawn. The caller saves it."""
    if recording.original:
        (original := txn.recordings[recording.original]).copies.remove(recording.id)
        txn.recordings[original.id] = original
    copies, recording.copies, recording.original, recording.offset = recording.copies, [], "", None
    txn.recordings[recording.id] = recording
    for copy in (txn.recordings[each] for each in copies):
        copy.original, copy.offset = "", None
        file_states.save_recording(txn, copy)


def delete_recordings(txn: Transaction, content: Content) -> None:
    """Their fingerprints stay until the next sweep, and for good if a decision refers to them."""
    for each in content.recordings:
        erase_speech(txn, recording := txn.recordings[each], file_states.WHOLE)
        part_from_copies(txn, recording)
    for each in content.recordings:
        txn.recordings.discard(each)
    txn.header.unswept |= bool(content.recordings)
    content.recordings = []
    txn.contents[content.digest] = content


def delete_content(txn: Transaction, content: Content) -> None:
    delete_recordings(txn, content)
    txn.contents.discard(content.digest)
    for name in content.names:
        file_states.drop_file(txn, name)
