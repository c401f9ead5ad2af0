"""Which speller, if any, an audience has for a place."""

from collections import Counter
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from zrstream.extent import Extent, without
from zrstream.index.decisions import labels, unlearning
from zrstream.index.query.audience import Audience
from zrstream.index.store.records import Lesson, Orthography, Recording
from zrstream.index.store.transaction import Transaction

if TYPE_CHECKING:
    from zrstream.spelling.speller import Speller

LOADED_SPELLERS = 4


class Collections:
    """Where each collection is heard. All speech is in the only one, which is 0 until there are topics."""

    def __init__(self, txn: Transaction) -> None:
        snapshot = txn.snapshot
        groups = [group for group in (snapshot.groups if snapshot else []) if group.kind == "collection"]
        self._txn, self.ids = txn, [group.id for group in groups] or [0]
        self._of_topic = {topic: group.id for group in groups for topic in group.topics}
        self._stretches: dict[str, list[tuple[int, int, int]]] = {}

    def at(self, recording: Recording, extent: Extent) -> int | None:
        """That of most of the extent, or else of the nearest stretch. None if the recording has no clear topic."""
        if len(self.ids) == 1:
            return self.ids[0]
        if recording.id not in self._stretches:
            mixtures = (own for each in recording.passages if (own := self._txn.mixtures.get(each)) is not None)
            rows = (row for mixture in mixtures for row in mixture[["start", "end", "topic"]].tolist()[::-1])
            main = {(start, end): self._of_topic.get(topic) for start, end, topic in rows}
            self._stretches[recording.id] = [(*stretch, number) for stretch, number in main.items() if number]
        shared = [(min(end, extent[1]) - max(start, extent[0]), n) for start, end, n in self._stretches[recording.id]]
        frames = Counter[int]()
        for overlap, number in shared:
            frames[number] += max(0, overlap)
        return frames.most_common(1)[0][0] if +frames else max(shared)[1] if shared else None


def key_of(audience: Audience) -> str:
    return unlearning.PUBLIC if audience.public else unlearning.CURATOR


def is_open(audience: Audience, lesson: Lesson) -> bool:
    """Whether the audience may still hear all that a speller was learned from."""
    now = ((audience.txn.recordings.get(each), closed) for each, closed in lesson.closed.items())
    return all(recording and not without(audience.closed(recording), closed) for recording, closed in now)


class Spellers:
    def __init__(self, audience: Audience) -> None:
        self._audience, self._txn = audience, audience.txn
        self._loaded: dict[str, Speller] = {}

    @cached_property
    def collections(self) -> Collections:
        return Collections(self._txn)

    @cached_property
    def orthography(self) -> Orthography:
        """Without what rests on speech that has been closed since it was learned."""
        stored = self._txn.orthographies.get(key_of(self._audience)) or Orthography()
        if not self._audience.public:  # withdrawing has deleted it
            return stored
        lessons = {number: lesson for number, lesson in stored.lessons.items() if is_open(self._audience, lesson)}
        return stored if lessons == stored.lessons else Orthography(lessons)

    @cached_property
    def lessons(self) -> dict[int, Lesson]:
        """By present collection, those that gave a speller."""
        if not (lessons := self.orthography.lessons.items()):
            return {}
        ids = self.collections.ids
        now = {
            labels.successor(self._txn, "collection", number) if number or ids[1:] else ids[0]: lesson
            for number, lesson in sorted(lessons, key=lambda item: item[1].seconds)
            if not lesson.problem
        }
        return {number: now[number] for number in ids if number in now}

    def digest_at(self, recording: Recording, extent: Extent) -> str:
        """That of the speller for some speech; empty if there is none."""
        number = self.collections.at(recording, extent) if self.lessons else None
        return self.lessons[number].speller if number in self.lessons else ""

    def load(self, digest: str) -> Speller:
        if digest not in self._loaded:
            self._loaded[digest] = _load(self._txn.spellers[digest].tobytes())
        return self._loaded[digest]

    def passages(self) -> list[tuple[Speller, list[int]]]:
        """Each speller, with the passages of its collection."""
        found: dict[str, list[int]] = {}
        for passage, info in self._txn.passages.items() if self.lessons else ():
            if recording := self._audience.recording_of(passage):
                found.setdefault(self.digest_at(recording, (info.start, info.end)), []).append(passage)
        return [(self.load(digest), passages) for digest, passages in found.items() if digest]


@lru_cache(LOADED_SPELLERS)
def _load(raw: bytes) -> Speller:
    from zrstream.spelling.speller import Speller

    return Speller.from_bytes(raw)
