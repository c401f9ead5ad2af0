"""Taking recordings out: because their file was replaced, or because they are withdrawn."""

from zrstream.index import catalogue, graph
from zrstream.index.records import File, Recording
from zrstream.index.store import View


def erase_speech(view: View, recording: Recording) -> None:
    """Remove a recording's frames, links, occurrences and topics."""
    if not recording.passages:
        return
    graph.remove(view, recording.passages)
    for passage in recording.passages:
        view.header.speech_frames -= view.passages[passage].frames
        for table in (view.passages, view.voices, view.speech, view.replays, view.occurrences, view.mixtures):
            table.discard(passage)
    recording.passages = []
    view.header.seconds -= recording.seconds
    view.header.erasures += 1
    view.header.revision += 1


def release(view: View, file: File) -> None:
    """`file` no longer holds its recording. A recording left without a name goes, unless it is withdrawn."""
    digest, file.digest = file.digest, ""
    if not digest:
        return
    recording = view.recordings[digest]
    recording.names.remove(file.name)
    catalogue.save_file(view, file)
    if recording.names or recording.state == "forgotten":
        catalogue.save_recording(view, recording)
    else:
        delete(view, recording)


def delete(view: View, recording: Recording) -> None:
    """Remove every trace of a recording. Its names and its copies are read again, as new."""
    if recording.original and (original := view.recordings.get(recording.original)):
        original.copies.remove(recording.digest)
        view.recordings[original.digest] = original
    erase_speech(view, recording)
    for member in (recording, *(view.recordings[digest] for digest in recording.copies)):
        for table in (view.recordings, view.fingerprints, view.withdrawn):
            table.discard(member.digest)
        for name in member.names:
            catalogue.requeue(view, name)
