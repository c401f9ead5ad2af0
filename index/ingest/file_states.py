"""Names and their states. A recording is known by its content; paths are names for it."""

import os
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from zrstream.errors import UsageError
from zrstream.index.store.database import Transaction
from zrstream.index.store.records import File, Recording, Signature, printable


def signature_of(stat: os.stat_result) -> Signature:
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def save_file(txn: Transaction, file: File) -> None:
    """Store a file with its state brought up to date."""
    drop_file(txn, file.name)
    file.state, file.reason = _state(txn, file)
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


def _state(txn: Transaction, file: File) -> tuple[str, str]:
    recording = txn.recordings.get(file.digest) if file.digest else None
    if file.withdrawn or (recording and recording.state == "forgotten"):
        return "forgotten", "withdrawn with `zrstream forget`, or a copy of a recording that was"
    if not file.present:
        return "missing", "no longer in the folder"
    if file.queued:
        return "queued", "waiting to be read"
    if file.error or recording is None:
        return "failed", file.error
    if recording.state == "duplicate":
        return "duplicate", f"the same audio as {name_of(txn.recordings[recording.original])}"
    if recording.state == "indexed" and recording.names[0] != file.name:
        return "duplicate", f"the same bytes as {name_of(recording)}"
    if recording.state == "indexed" and not txn.header.units_stage:
        return "queued", "waiting for enough speech to learn units from"
    return recording.state, recording.note


def save_recording(txn: Transaction, recording: Recording) -> None:
    """Store a recording, and bring up to date the states of its names and of its copies' names."""
    txn.recordings[recording.digest] = recording
    for member in (recording, *(txn.recordings[digest] for digest in recording.copies)):
        for name in member.names:
            save_file(txn, txn.files[name])


def name_of(recording: Recording) -> str:
    return printable(recording.names[0])


def original_of(txn: Transaction, recording: Recording) -> Recording:
    """The recording that counts in this one's place: itself, unless it is a copy."""
    return txn.recordings.get(recording.original) or recording


def bind(txn: Transaction, folder: Path) -> None:
    """Record the watched folder. It may have moved, but another folder's files would pass for replacements."""
    if txn.header.folder not in ("", str(folder)):
        known = {(os.path.basename(file.name), file.signature[0]) for file in txn.files.values() if file.digest}
        names = {name for name, _ in known}
        here = {(path.name, path.stat().st_size) for path in folder.rglob("*") if path.name in names and path.is_file()}
        if 2 * len(known & here) < len(known):
            raise UsageError(
                f"this store describes {printable(txn.header.folder)}, and most of its files are not in "
                f"{printable(str(folder))}: give that folder its own store with --store"
            )
    txn.header.folder = str(folder)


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
        if old.digest or old.withdrawn:
            old.present = False
            save_file(txn, old)
        else:
            drop_file(txn, name)


def attach(txn: Transaction, file: File, recording: Recording) -> None:
    """Make `file` a name of `recording`. If an earlier name has gone from the folder, the file was moved."""
    if file.name not in recording.names:
        moved = next((name for name in recording.names if not txn.files[name].present), None)
        if moved is None:
            recording.names.append(file.name)
        else:
            recording.names[recording.names.index(moved)] = file.name
            drop_file(txn, moved)
    file.digest, file.queued, file.error = recording.digest, False, ""
    txn.recordings[recording.digest] = recording
    save_file(txn, file)
    save_recording(txn, recording)


def queue(txn: Transaction, file: File) -> None:
    file.queued = True
    save_file(txn, file)
    txn.header.requeues += 1


def requeue(txn: Transaction, name: str) -> None:
    """Have a name read again from scratch; its recording must no longer list it."""
    file = txn.files[name]
    if file.present:
        queue(txn, File(name, file.signature))
    else:
        drop_file(txn, name)


def find_file(txn: Transaction, text: str) -> File:
    """The file that a user names: as `export files` prints it, or by its path."""
    folder = os.path.realpath(txn.header.folder)
    path = os.path.join(os.path.realpath(os.path.dirname(text)), os.path.basename(text))
    for name in (text, text.removeprefix("'"), os.path.normpath(text), os.path.relpath(path, folder)):
        if (file := txn.files.get(name)) is not None:
            return file
    typed = unicodedata.normalize("NFC", printable(text))  # macOS stores accents apart from their letters
    for file in txn.files.values():
        if unicodedata.normalize("NFC", printable(file.name)) in (typed, typed.removeprefix("'")):
            return file
    raise UsageError(f"no file named {printable(text)} is in the store; `zrstream export files` lists the names")


def audio_paths(txn: Transaction, recording: Recording) -> list[Path]:
    """Where the recording can be heard, best first: under its own names, then in copies of the same length."""
    copies = [txn.recordings[digest] for digest in recording.copies]
    whole = [recording, *(copy for copy in copies if same_length(copy, recording))]
    files = [txn.files[name] for member in whole for name in member.names]
    paths = [(Path(txn.header.folder, file.name), file) for file in files]
    return [path for path, file in paths if not file.queued and _unchanged(path, file.signature)]


def same_length(copy: Recording, original: Recording) -> bool:
    """Whether a copy is whole, so that times in one hold for the other."""
    return abs(copy.seconds - original.seconds) < 0.25


def _unchanged(path: Path, signature: Signature) -> bool:
    try:
        return signature_of(path.stat())[:2] == signature[:2]
    except OSError:
        return False
