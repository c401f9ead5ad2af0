"""Withdrawn recordings. Only a digest and a fingerprint stay, by which their copies are known."""

import numpy as np

from zrstream.audio.fingerprint import Fingerprint, is_copy
from zrstream.index.ingest import erase, file_states
from zrstream.index.store.database import Transaction
from zrstream.index.store.records import File, Recording, printable
from zrstream.timebase import FRAME_RATE

SUBSTANTIAL_FRAMES = 30 * FRAME_RATE


def carries(prints: Fingerprint, withdrawn: Fingerprint) -> bool:
    """Whether a recording is a copy of part of a withdrawn one, or holds all of one that is more than a jingle."""
    substantial = int(np.count_nonzero(withdrawn)) >= min(SUBSTANTIAL_FRAMES, int(np.count_nonzero(prints)) // 2)
    return is_copy(prints, withdrawn) or (substantial and is_copy(withdrawn, prints))


def withdrawn_original(txn: Transaction, prints: Fingerprint) -> str | None:
    """The digest of a withdrawn recording that `prints` carries."""
    return next((digest for digest, other in txn.withdrawn.items() if carries(prints, other)), None)


def affected(txn: Transaction, file: File) -> list[Recording]:
    """The recording behind a name, then the other indexed ones that carry it. Their copies go with them."""
    if not file.digest:
        return []
    recording = txn.recordings[file.digest]
    if recording.original:
        recording = txn.recordings[recording.original]
    own, related = set(recording.passages), set[int]()
    for passage, replays in txn.replays.items():
        sources = set(replays["source"].tolist())
        related |= sources if passage in own else {passage} if sources & own else set()
    digests = {info.digest for passage in related - own if (info := txn.passages.get(passage))}
    carriers = [d for d in sorted(digests) if carries(txn.fingerprints[d], txn.fingerprints[recording.digest])]
    return [recording, *(txn.recordings[digest] for digest in carriers)]


def names_affected(txn: Transaction, file: File) -> list[str]:
    recordings = affected(txn, file)
    copies = [txn.recordings[digest] for recording in recordings for digest in recording.copies]
    return sorted({printable(file.name), *(printable(name) for member in recordings + copies for name in member.names)})


def withdraw(txn: Transaction, file: File) -> None:
    for recording in affected(txn, file):
        erase.erase_speech(txn, recording)
        if (prints := txn.fingerprints.get(recording.digest)) is not None:
            txn.withdrawn[recording.digest] = prints
            txn.fingerprints.discard(recording.digest)
        for member in (*(txn.recordings[digest] for digest in recording.copies), recording):
            member.state = "forgotten"
            file_states.save_recording(txn, member)
    file = txn.files[file.name]
    file.withdrawn = file.queued or not file.digest  # the ingester withdraws whatever it turns out to hold
    file_states.save_file(txn, file)


def lift(txn: Transaction, name: str) -> None:
    """Let a withdrawn recording and its copies be taken in again."""
    if (file := txn.files.get(name)) is None:  # a missing copy, dropped along with an earlier name
        return
    file.withdrawn = False
    file_states.save_file(txn, file)
    if file.digest and (recording := affected(txn, file)[0]).state == "forgotten":
        erase.delete(txn, recording)
