"""Taking recordings out: because their file was replaced, or because they are withdrawn."""

from zrstream.index.ingest import file_states
from zrstream.index.store import link_graph
from zrstream.index.store.database import Transaction
from zrstream.index.store.records import File, Recording


def erase_speech(txn: Transaction, recording: Recording) -> None:
    """Remove a recording's frames, links, occurrences and topics."""
    if not recording.passages:
        return
    link_graph.remove(txn, recording.passages)
    for passage in recording.passages:
        txn.header.speech_frames -= txn.passages[passage].frames
        for table in (txn.passages, txn.voices, txn.speech, txn.replays, txn.occurrences, txn.mixtures):
            table.discard(passage)
    recording.passages = []
    txn.header.seconds -= recording.seconds
    txn.header.erasures += 1
    txn.header.revision += 1


def release(txn: Transaction, file: File) -> None:
    """`file` no longer holds its recording. A recording left without a name goes, unless it is withdrawn."""
    digest, file.digest = file.digest, ""
    if not digest:
        return
    recording = txn.recordings[digest]
    recording.names.remove(file.name)
    file_states.save_file(txn, file)
    if recording.names or recording.state == "forgotten":
        file_states.save_recording(txn, recording)
    else:
        delete(txn, recording)


def delete(txn: Transaction, recording: Recording) -> None:
    """Remove every trace of a recording. Its names and its copies are read again, as new."""
    if recording.original and (original := txn.recordings.get(recording.original)):
        original.copies.remove(recording.digest)
        txn.recordings[original.digest] = original
    erase_speech(txn, recording)
    for member in (recording, *(txn.recordings[digest] for digest in recording.copies)):
        for table in (txn.recordings, txn.fingerprints, txn.withdrawn):
            table.discard(member.digest)
        for name in member.names:
            file_states.requeue(txn, name)
