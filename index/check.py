"""Verifying that the store's tables agree with one another."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from zrstream.index import graph
from zrstream.index.records import shown
from zrstream.index.store import View
from zrstream.link import MAX_LINKS, regions_of
from zrstream.span import end_of, passage_of


def faults(view: View) -> Iterator[str]:
    """What is wrong, in words; nothing for a sound store."""
    try:
        yield from _catalogue(view)
        yield from _passages(view)
    except (KeyError, ValueError, TypeError, IndexError) as error:
        yield f"a record is missing or unreadable: {error!r}"


def _catalogue(view: View) -> Iterator[str]:
    states: Counter[str] = Counter()
    for file in view.files.values():
        states[file.state] += 1
        if file.digest and file.name not in view.recordings[file.digest].names:
            yield f"{shown(file.name)} is not listed by its recording"
    if states != Counter(view.header.states):
        yield "the counts of files do not match the files"
    owned = []
    for digest, recording in view.recordings.items():
        owned += recording.passages
        if any(view.files[name].digest != digest for name in recording.names):
            yield f"recording {digest} lists a name that holds another"
        if (recording.state == "indexed") != bool(recording.passages and digest in view.fingerprints):
            yield f"recording {digest} is {recording.state}, which its passages contradict"
        if recording.original and digest not in view.recordings[recording.original].copies:
            yield f"recording {digest} is not listed by its original"
        if any(view.passages[passage].digest != digest for passage in recording.passages):
            yield f"recording {digest} lists another's passage"
    if not sorted(owned) == view.passages.keys() == view.speech.keys() == view.voices.keys():
        yield "the passages are not exactly those of the recordings"
    holders = {key // graph.KEYS_PER_PASSAGE for key in view.links.keys()}  # noqa: SIM118
    if holders.union(view.occurrences.keys(), view.mixtures.keys(), view.replays.keys()).difference(owned):
        yield "links, terms or topics remain of a passage that is gone"


def _passages(view: View) -> Iterator[str]:
    sizes = np.zeros(view.header.next_passage, np.int64)
    infos = dict(view.passages.items())
    sizes[list(infos)] = [info.frames for info in infos.values()]
    if sizes.sum() != view.header.speech_frames:
        yield "the total of speech does not match the passages"
    topics = [topic["id"] for topic in snapshot.topics] if (snapshot := view.snapshot) else []
    for passage, info in infos.items():
        rows = view.speech[passage]
        lengths = np.linalg.norm(rows["frame"].astype(np.float32), axis=1)
        if len(rows) != info.frames or (np.diff(rows["time"]) <= 0).any() or np.abs(lengths - 230).max() > 110:
            yield f"the frames of passage {passage} are damaged"
        links = graph.links_of(view, passage, passage + 1)
        if len(np.unique(links[["interval", "other"]])) < len(links):
            yield f"passage {passage} holds a link twice"
        if np.unique(links["interval"], return_counts=True)[1].max(initial=0) > MAX_LINKS:
            yield f"an interval of passage {passage} has too many links"
        spans = np.concatenate(regions_of(links))
        if (occurrences := view.occurrences.get(passage)) is not None:
            spans = np.concatenate([spans, occurrences["span"]])
        if ((limits := sizes[passage_of(spans)]) < end_of(spans))[limits > 0].any():
            yield f"a link or term of passage {passage} lies outside the speech"
        if (mixture := view.mixtures.get(passage)) is not None and not np.isin(mixture["topic"], topics).all():
            yield f"passage {passage} has a topic that is not published"
