"""Verifying that the store's tables agree with one another."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from zrstream.graph.link import MAX_LINKS, regions_of
from zrstream.index.store import link_graph
from zrstream.index.store.database import Transaction
from zrstream.index.store.records import printable
from zrstream.span import end_of, passage_of


def faults(txn: Transaction) -> Iterator[str]:
    """What is wrong, in words; nothing for a sound store."""
    try:
        yield from _catalogue(txn)
        yield from _passages(txn)
    except (KeyError, ValueError, TypeError, IndexError) as error:
        yield f"a record is missing or unreadable: {error!r}"


def _catalogue(txn: Transaction) -> Iterator[str]:
    states: Counter[str] = Counter()
    for file in txn.files.values():
        states[file.state] += 1
        if file.digest and file.name not in txn.recordings[file.digest].names:
            yield f"{printable(file.name)} is not listed by its recording"
    if states != Counter(txn.header.states):
        yield "the counts of files do not match the files"
    owned = []
    for digest, recording in txn.recordings.items():
        owned += recording.passages
        if any(txn.files[name].digest != digest for name in recording.names):
            yield f"recording {digest} lists a name that holds another"
        if (recording.state == "indexed") != bool(recording.passages and digest in txn.fingerprints):
            yield f"recording {digest} is {recording.state}, which its passages contradict"
        if recording.original and digest not in txn.recordings[recording.original].copies:
            yield f"recording {digest} is not listed by its original"
        if any(txn.passages[passage].digest != digest for passage in recording.passages):
            yield f"recording {digest} lists another's passage"
    if not sorted(owned) == txn.passages.keys() == txn.speech.keys() == txn.voices.keys():
        yield "the passages are not exactly those of the recordings"
    holders = {key // link_graph.KEYS_PER_PASSAGE for key in txn.links.keys()}  # noqa: SIM118
    if holders.union(txn.occurrences.keys(), txn.mixtures.keys(), txn.replays.keys()).difference(owned):
        yield "links, terms or topics remain of a passage that is gone"


def _passages(txn: Transaction) -> Iterator[str]:
    sizes = np.zeros(txn.header.next_passage, np.int64)
    infos = dict(txn.passages.items())
    sizes[list(infos)] = [info.frames for info in infos.values()]
    if sizes.sum() != txn.header.speech_frames:
        yield "the total of speech does not match the passages"
    topics = [topic["id"] for topic in snapshot.topics] if (snapshot := txn.snapshot) else []
    for passage, info in infos.items():
        rows = txn.speech[passage]
        lengths = np.linalg.norm(rows["frame"].astype(np.float32), axis=1)
        if len(rows) != info.frames or (np.diff(rows["time"]) <= 0).any() or np.abs(lengths - 230).max() > 110:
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
