"""Verifying a store: its pages, the checksum of every record, and that its tables agree with one another."""

import fcntl
import hashlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import lmdb.verify
import numpy as np

from zrstream.errors import DamageError
from zrstream.extent import touches
from zrstream.graph.link import MAX_LINKS, regions_of
from zrstream.index.decisions import anchors, unlearning
from zrstream.index.store import ledger, link_graph
from zrstream.index.store.database import FILLER, FORMAT_KEY, Store
from zrstream.index.store.disk import DATA, SEAL, exists
from zrstream.index.store.locks import locked
from zrstream.index.store.records import printable
from zrstream.index.store.table import unsealed
from zrstream.index.store.transaction import Transaction
from zrstream.span import end_of, passage_of

MAX_FAULTS = 100
MIN_LENGTH, MAX_LENGTH = 120, 340  # of a frame: 256, less what clipping takes


def require(faults: list[str], path: Path) -> None:
    if faults:
        raise DamageError(faults[0] + (f", and {len(faults) - 1} more" if len(faults) > 1 else ""), path)


def structure(path: Path) -> list[str]:
    """What is wrong with the data file as LMDB's, in words. It is read without LMDB, which damage could crash."""

    def faults() -> list[str]:
        try:
            found = lmdb.verify.verify(str(path / DATA), subdir=False)
        except lmdb.verify.VerifyError as error:
            found = [str(error)]
        return [f"{DATA}: {fault}" for fault in found[:MAX_FAULTS]]

    if not faults():
        return []
    with locked(path / DATA, fcntl.LOCK_SH, "a change to the store"):  # a writer may have moved the pages meanwhile
        return faults()


def seal_of(path: Path) -> bytes:
    """A line as `sha256sum` writes it."""
    with open(path / DATA, "rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {DATA}\n".encode()


def seal(path: Path) -> list[str]:
    """A backup keeps its seal until something is written to it."""
    broken = exists(path / SEAL) and (path / SEAL).read_bytes() != seal_of(path) and exists(path / SEAL)
    return [f"{DATA} is not as the backup wrote it: {SEAL} differs"] * broken


def contents(store: Store) -> list[str]:
    """What is wrong with the records; nothing for a sound store."""
    found = list(islice(_checksums(store), MAX_FAULTS))
    try:
        if not found:
            with store.read() as txn:
                for part in (_catalogue, _decisions, _writing, _passages):
                    found += islice(part(txn), MAX_FAULTS)
        ledger.read(store.path)
    except DamageError as error:
        found.append(error.fault)
    return found


def _checksums(store: Store) -> Iterator[str]:
    with store.raw() as raw:
        for view, value in raw.cursor():
            if (key := bytes(view)) != FORMAT_KEY and not key.startswith(FILLER):
                try:
                    unsealed(key, value)
                except DamageError as error:
                    yield error.fault


def _catalogue(txn: Transaction) -> Iterator[str]:
    states: Counter[str] = Counter()
    for file in txn.files.values():
        states[file.state] += 1
        if file.digest and file.name not in txn.contents[file.digest].names:
            yield f"{printable(file.name)} is not listed by its content"
    if states != Counter(txn.header.states):
        yield "the counts of files do not match the files"
    listed = []
    for digest, content in txn.contents.items():
        listed += [(each, digest) for each in content.recordings]
        if any(txn.files[name].digest != digest for name in content.names):
            yield f"content {digest} lists a name that holds another"
    recordings, owned = list(txn.recordings.values()), []
    if sorted(listed) != sorted((recording.id, recording.content) for recording in recordings):
        yield "the recordings are not exactly those of the contents"
    for recording in recordings:
        owned += recording.passages
        if recording.id not in txn.fingerprints:
            yield f"recording {recording.id} has no fingerprint"
        if recording.original and recording.id not in txn.recordings[recording.original].copies:
            yield f"recording {recording.id} is not listed by its original"
        if any(txn.recordings[copy].original != recording.id for copy in recording.copies):
            yield f"recording {recording.id} lists another's copy"
        if any(txn.passages[passage].recording != recording.id for passage in recording.passages):
            yield f"recording {recording.id} lists another's passage"
        for rows in (txn.speech[passage] for passage in recording.passages if recording.withdrawn):
            if rows["frame"][touches(rows["time"], rows["time"] + 1, recording.withdrawn)].any():
                yield f"recording {recording.id} keeps speech that is withdrawn"
    if not sorted(owned) == txn.passages.keys() == txn.speech.keys() == txn.voices.keys():
        yield "the passages are not exactly those of the recordings"
    holders = {key // link_graph.KEYS_PER_PASSAGE for key in txn.links.keys()}  # noqa: SIM118
    if holders.union(*(table.keys() for table in (txn.occurrences, txn.mixtures, txn.replays, txn.blanks))).difference(
        owned
    ):
        yield "links, terms or topics remain of a passage that is gone"


def _decisions(txn: Transaction) -> Iterator[str]:
    followed = {sound for consent in txn.consents.values() for sound in ledger.sounds_of(consent)}
    if any(sound not in txn.relations for sound in followed):
        yield "a withdrawal or restriction has lost track of its sound"
    if any(sound not in txn.fingerprints for sound in followed | anchors.anchored(txn)):
        yield "a decision has lost the fingerprint of its sound"
    if any(placed.label not in txn.labels for table in txn.placed.values() for placed in table.values()):
        yield "a topic or term has a label that is gone"


def _writing(txn: Transaction) -> Iterator[str]:
    consents = list(txn.consents.values())
    for kind, table in txn.lines.items():
        if any(unlearning.are_withdrawn(txn, sound, own, consents).any() for sound, own in table.items()):
            yield f"some {kind} remain of speech that is withdrawn"
    lessons = [lesson for each in txn.orthographies.values() for lesson in each.lessons.values()]
    if {lesson.speller for lesson in lessons if not lesson.problem} != {*txn.spellers.keys()}:
        yield "the spellers are not exactly those of the collections"


def _passages(txn: Transaction) -> Iterator[str]:
    sizes = np.zeros(txn.header.next_passage, np.int64)
    infos = dict(txn.passages.items())
    sizes[list(infos)] = [info.frames for info in infos.values()]
    blanks = dict(txn.blanks.items())
    if sizes.sum() - sum(end - start for runs in blanks.values() for start, end in runs) != txn.header.speech_frames:
        yield "the total of speech does not match the passages"
    topics = [topic.id for topic in snapshot.topics] if (snapshot := txn.snapshot) else []
    for passage, info in infos.items():
        rows = txn.speech[passage]
        lengths = np.linalg.norm(rows["frame"].astype(np.float32), axis=1)
        lengths = lengths[~touches(np.arange(len(rows)), np.arange(len(rows)) + 1, blanks.get(passage, []))]
        if (
            len(rows) != info.frames
            or (np.diff(rows["time"]) <= 0).any()
            or not ((lengths > MIN_LENGTH) & (lengths < MAX_LENGTH)).all()
        ):
            yield f"the frames of passage {passage} are damaged"
        links = link_graph.links_of(txn, passage, passage + 1)
        if len(np.unique(links[["interval", "other"]])) < len(links):
            yield f"passage {passage} holds a link twice"
        if np.unique(links["interval"], return_counts=True)[1].max(initial=0) > MAX_LINKS:
            yield f"an interval of passage {passage} has too many links"
        spans = np.concatenate(regions_of(links))
        if (occurrences := txn.occurrences.get(passage)) is not None:
            spans = np.concatenate([spans, occurrences["span"]])
        if ((limits := sizes[passage_of(spans)]) < end_of(spans))[limits > 0].any():
            yield f"a link or term of passage {passage} lies outside the speech"
        if (mixture := txn.mixtures.get(passage)) is not None and not np.isin(mixture["topic"], topics).all():
            yield f"passage {passage} has a topic that is not published"
