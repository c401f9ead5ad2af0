"""What becomes of a recording whose file has gone: it lives on in a file with the same sound, or it is swept away."""

from zrstream.audio import overlap
from zrstream.index.decisions import anchors
from zrstream.index.ingest import erase, file_states
from zrstream.index.store.records import Content
from zrstream.index.store.transaction import Transaction


def is_vacant(txn: Transaction, content: Content) -> bool:
    """Whether no file in the folder holds it."""
    return not any(txn.files[name].present for name in content.names)


def hand_over(txn: Transaction, old: Content, new: Content) -> bool:
    """If `new` has the very sounds of `old`, as after retagging, it takes over those recordings and `old` goes."""
    own, others = (file_states.recordings_of(txn, content.digest) for content in (old, new))
    if not own or len(own) != len(others) or any(other.passages or other.copies for other in others):
        return False
    if not all(
        overlap.is_same(txn.fingerprints[a.id], txn.fingerprints[b.id]) for a, b in zip(own, others, strict=True)
    ):
        return False
    erase.delete_recordings(txn, new)
    for each, other in zip(old.recordings, others, strict=True):
        recording = txn.recordings[each]
        recording.content, recording.channel = new.digest, other.channel
        txn.recordings[each] = recording
    new.recordings, old.recordings = old.recordings, []
    erase.delete_content(txn, old)
    file_states.save_content(txn, new)
    return True


def hand_over_to_a_copy(txn: Transaction, old: Content) -> bool:
    recordings = file_states.recordings_of(txn, old.digest)
    contents = [txn.contents[txn.recordings[copy].content] for recording in recordings for copy in recording.copies]
    return any(hand_over(txn, old, content) for content in contents if content.names)


def sweep(txn: Transaction, settled: bool) -> None:
    """Let go of what nothing needs. A content without a name waits until the folder has `settled`."""
    nameless = [digest for digest, content in txn.contents.items() if not content.names]
    for digest in nameless if settled else []:
        if not hand_over_to_a_copy(txn, content := txn.contents[digest]):
            erase.delete_content(txn, content)
    anchors.keep_only_needed(txn)
    txn.header.unswept = bool(nameless) and not settled
