"""What a page asks of an archive, for one audience."""

import hashlib
import secrets
from dataclasses import dataclass

from zrstream.arrays import Samples
from zrstream.errors import UsageError
from zrstream.index.query.audience import Asking
from zrstream.index.query.names import Names
from zrstream.index.query.playback import Deck
from zrstream.index.query.shelf import Entry, entries, recording_named, shelf
from zrstream.index.query.topic_map import MappedTopic, topic_map
from zrstream.index.store.records import LABEL_KINDS

_SALT = secrets.token_hex()  # so that no guess at a restricted name can be checked against a version


@dataclass(frozen=True)
class Versions:
    """Each changes when what it names does, and says nothing else. They hold for one process."""

    consents: str  # withdrawals and restrictions
    corrections: str  # merges, splits and moves
    shown: str  # topics, names, and all else that people decide


class Browser:
    def __init__(self, asking: Asking) -> None:
        self._asking = asking

    def size(self) -> tuple[int, float]:
        """How many recordings count, and their seconds."""
        with self._asking() as audience:
            recordings = audience.recordings()
        return len(recordings), sum(recording.seconds for recording in recordings)

    def versions(self) -> Versions:
        with self._asking() as audience:
            txn, header = audience.txn, audience.txn.header
            names = [list(txn.placed[kind].items()) for kind in LABEL_KINDS if kind != "term"]
            states = header.consents, header.corrections, (header.snapshots, txn.counters.get("decisions"), names)
        return Versions(*(hashlib.sha256(repr((_SALT, each)).encode()).hexdigest()[:12] for each in states))

    def shelf(
        self, text: str = "", topic: int | None = None, newest: bool = False, part: slice = slice(None)
    ) -> tuple[int, list[Entry]]:
        """How many files have the text in their name and speech on the topic, and the entries of a part of them."""
        with self._asking() as audience:
            return shelf(audience, text, topic, newest, part)

    def entries(self, name: str) -> list[Entry]:
        """Those of one file."""
        with self._asking() as audience:
            if not (files := Names(audience).matches(name)):
                raise UsageError("the archive has no such recording")
            return entries(audience, files[0])

    def seconds(self, name: str, channel: str) -> float:
        """The length of a recording that may be heard."""
        with self._asking() as audience:
            return recording_named(audience, name, channel).seconds

    def samples(self, deck: Deck, name: str, channel: str, span: range) -> Samples:
        """A span of a recording's samples, with silence where it is closed and past its end."""
        return deck.samples(self._asking, name, channel, span)

    def topic_map(self) -> list[MappedTopic]:
        with self._asking() as audience:
            return topic_map(audience)
