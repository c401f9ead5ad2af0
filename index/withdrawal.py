"""Withdrawn recordings. Only a digest and a fingerprint stay, by which their copies are known."""

import numpy as np

from zrstream.fingerprint import Fingerprint, is_copy
from zrstream.index import catalogue, erase
from zrstream.index.records import File, Recording, shown
from zrstream.index.store import View
from zrstream.timebase import FRAME_RATE

SUBSTANTIAL_FRAMES = 30 * FRAME_RATE


def carries(marks: Fingerprint, withdrawn: Fingerprint) -> bool:
    """Whether a recording is a copy of part of a withdrawn one, or holds all of one that is more than a jingle."""
    substantial = int(np.count_nonzero(withdrawn)) >= min(SUBSTANTIAL_FRAMES, int(np.count_nonzero(marks)) // 2)
    return is_copy(marks, withdrawn) or (substantial and is_copy(withdrawn, marks))


def withdrawn_original(view: View, marks: Fingerprint) -> str | None:
    """The digest of a withdrawn recording that `marks` carries."""
    return next((digest for digest, other in view.withdrawn.items() if carries(marks, other)), None)


def affected(view: View, file: File) -> list[Recording]:
    """The recording behind a name, then the other indexed ones that carry it. Their copies go with them."""
    if not file.digest:
        return []
    recording = view.recordings[file.digest]
    if recording.original:
        recording = view.recordings[recording.original]
    own, related = set(recording.passages), set[int]()
    for passage, replays in view.replays.items():
        sources = set(replays["source"].tolist())
        related |= sources if passage in own else {passage} if sources & own else set()
    digests = {info.digest for passage in related - own if (info := view.passages.get(passage))}
    carriers = [d for d in sorted(digests) if carries(view.fingerprints[d], view.fingerprints[recording.digest])]
    return [recording, *(view.recordings[digest] for digest in carriers)]


def names_affected(view: View, file: File) -> list[str]:
    recordings = affected(view, file)
    copies = [view.recordings[digest] for recording in recordings for digest in recording.copies]
    return sorted({shown(file.name), *(shown(name) for member in recordings + copies for name in member.names)})


def withdraw(view: View, file: File) -> None:
    for recording in affected(view, file):
        erase.erase_speech(view, recording)
        if (marks := view.fingerprints.get(recording.digest)) is not None:
            view.withdrawn[recording.digest] = marks
            view.fingerprints.discard(recording.digest)
        for member in (*(view.recordings[digest] for digest in recording.copies), recording):
            member.state = "forgotten"
            catalogue.save_recording(view, member)
    file = view.files[file.name]
    file.withdrawn = file.queued or not file.digest  # the ingester withdraws whatever it turns out to hold
    catalogue.save_file(view, file)


def lift(view: View, name: str) -> None:
    """Let a withdrawn recording and its copies be taken in again."""
    if (file := view.files.get(name)) is None:  # a missing copy, dropped along with an earlier name
        return
    file.withdrawn = False
    catalogue.save_file(view, file)
    if file.digest and (recording := affected(view, file)[0]).state == "forgotten":
        erase.delete(view, recording)
