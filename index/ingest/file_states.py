"""Names and their states. A name holds a content, and a content holds recordings, which are known by their sound."""

import os
from collections.abc import Iterable, Mapping

from zrstream.extent import ENDLESS, Extent, without
from zrstream.index.store.records import Content, File, Recording, Signature, printable
from zrstream.index.store.transaction import Transaction

WHOLE = [(0, ENDLESS)]


def signature_of(stat: os.stat_result) -> Signature:
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def is_whole(extents: list[Extent]) -> bool:
    return extents == WHOLE


def recordings_of(txn: Transaction, digest: str) -> list[Recording]:
    content = txn.contents.get(digest) if digest else None
    return [txn.recordings[each] for each in content.recordings] if content else []


def needs_reading(recording: Recording) -> bool:
    """Whether the store lacks speech of it that is not withdrawn: a withdrawal was lifted, or its original went."""
    lacking = recording.erased if recording.passages else [] if recording.original else recording.erased or WHOLE
    return bool(without(lacking, recording.withdrawn))


def lacks_speech(txn: Transaction, digest: str) -> bool:
    return any(map(needs_reading, recordings_of(txn, digest)))


def save_file(txn: Transaction, file: File) -> None:
    """Store a file with its state brought up to date."""
    recordings = recordings_of(txn, file.digest)
    if not (file.queued or file.error or file.withdrawn) and any(map(needs_reading, recordings)):
        file.queued, txn.requeued[file.name] = True, file.name
    elif not file.queued:
        txn.requeued.discard(file.name)
    drop_file(txn, file.name)
    file.state, file.reason = _state(txn, file, recordings)
    txn.files[file.name] = file
    if file.state == "failed":
        txn.failures[file.name] = file.name
    _tally(txn, file, 1)


def drop_file(txn: Transaction, name: str) -> None:
    if (old := txn.files.get(name)) is not None:
        txn.files.discard(name)
        txn.failures.discard(name)
        _tally(txn, old, -1)


def _tally(txn: Transaction, file: File, sign: int) -> None:
    txn.header.states[file.state] = txn.header.states.get(file.state, 0) + sign
    txn.header.queued_bytes += sign * file.signature[0] * (file.state == "queued")


def _state(txn: Transaction, file: File, recordings: list[Recording]) -> tuple[str, str]:
    kept = [recording for recording in recordings if not is_whole(recording.withdrawn)]
    if file.withdrawn or (recordings and not kept and not (file.queued and file.present)):
        return "forgotten", "withdrawn with `zrstream forget`, or a copy of a recording that was"
    if not file.present:
        return "missing", "no longer in the folder"
    if file.queued:
        return "queued", "waiting to be read"
    if file.error or not file.digest:
        return "failed", file.error
    content, indexed = txn.contents[file.digest], [recording for recording in kept if recording.passages]
    if not kept:
        return "no_speech", content.note
    if not indexed:
        original = txn.recordings.get(kept[0].original)
        if original is None:
            return "forgotten", "all of its speech lies in stretches withdrawn with `zrstream forget`"
        return "duplicate", f"the same audio as {printable(original.name) or 'a file that has moved'}"
    if indexed[0].name != file.name:
        return "duplicate", f"the same bytes as {printable(indexed[0].name)}"
    if not txn.header.units_stage:
        return "queued", "waiting for enough speech to learn units from"
    partly = "part of it is withdrawn" if any(recording.withdrawn for recording in recordings) else ""
    return "indexed", "; ".join(filter(None, [content.note, partly]))


def save_content(txn: Transaction, content: Content) -> None:
    """Store a content, and bring up to date what follows from its names: its own files, and those of its copies."""
    txn.contents[content.digest] = content
    txn.header.unswept |= not content.names
    files = [txn.files[name] for name in content.names]
    for recording in (recordings := recordings_of(txn, content.digest)):
        recording.name = next((file.name for file in files if not file.withdrawn), "")
        recording.restricted_name = any(file.restricted for file in files)
        txn.recordings[recording.id] = recording
    copies = {txn.recordings[copy].content for recording in recordings for copy in recording.copies}
    for file in files + [txn.files[name] for digest in copies for name in txn.contents[digest].names]:
        save_file(txn, file)


def save_recording(txn: Transaction, recording: Recording) -> None:
    txn.recordings[recording.id] = recording
    save_content(txn, txn.contents[recording.content])


def note_scan(txn: Transaction, changed: Mapping[str, Signature], gone: Iterable[str]) -> None:
    """Queue what is new or changed, and mark what has gone. Nothing that was read is erased."""
    for name, signature in changed.items():
        file = txn.files.get(name) or File(name, signature)
        file.queued = file.queued or file.signature != signature
        file.signature, file.present = signature, True
        save_file(txn, file)
    for name in gone:
        if (old := txn.files.get(name)) is None:
            continue
        if old.digest or old.withdrawn or old.restricted:
            old.present = False
            save_file(txn, old)
        else:
            drop_file(txn, name)


def attach(txn: Transaction, file: File, content: Content) -> None:
    """Make `file` a name of `content`. If an earlier name has gone from the folder, the file was moved."""
    if file.name not in content.names:
        moved = next((name for name in content.names if not txn.files[name].present), None)
        if moved is None:
            content.names.append(file.name)
        else:
            content.names[content.names.index(moved)] = file.name
            drop_file(txn, moved)
    file.digest, file.queued, file.error, file.passing = content.digest, False, "", False
    txn.contents[content.digest] = content
    save_file(txn, file)
    save_content(txn, content)


def detach(txn: Transaction, file: File) -> None:
    """`file` no longer holds its content. That stays until the next sweep, since it may only have been renamed."""
    digest, file.digest = file.digest, ""
    save_file(txn, file)
    if digest:
        (content := txn.contents[digest]).names.remove(file.name)
        save_content(txn, content)


def queue(txn: Transaction, file: File) -> None:
    """For anything but a scan, whose caller knows what it queues."""
    file.queued, txn.requeued[file.name] = True, file.name
    save_file(txn, file)
