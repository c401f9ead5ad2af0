"""Which stretches of which recordings belong to what."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Self

from zrstream.extent import without
from zrstream.index.store.records import Place
from zrstream.index.store.transaction import Transaction, main_rows


class Membership:
    """Places on the recordings' timelines, each in one numbered group."""

    def __init__(self, members: Iterable[tuple[Place, int]]) -> None:
        self._by_recording: dict[str, list[tuple[Place, int]]] = defaultdict(list)
        self.places: dict[int, list[Place]] = defaultdict(list)
        self.sizes: Counter[int] = Counter()
        for place, group in members:
            self._by_recording[place.sound].append((place, group))
            self.places[group].append(place)
            self.sizes[group] += place.end - place.start

    @classmethod
    def of_topics(cls, txn: Transaction) -> Self:
        """Each published stretch in its main topic."""

        def members() -> Iterator[tuple[Place, int]]:
            for passage, mixture in txn.mixtures.items():
                recording = txn.recordings[txn.passages[passage].recording]
                for start, end, topic in mixture[["start", "end", "topic"]][main_rows(mixture)].tolist():
                    parts = without([(start, end)], recording.withdrawn)
                    yield from ((Place(recording.id, *part), topic) for part in parts)

        return cls(members())

    def grouped(self, txn: Transaction, kind: str) -> Membership:
        """Of topics: the same places by collection, or by broad topic."""
        groups = [group for group in (txn.snapshot.groups if txn.snapshot else []) if group.kind == kind]
        return (
            self
            if kind == "topic"
            else Membership(
                (place, group.id) for group in groups for topic in group.topics for place in self.places.get(topic, [])
            )
        )

    def shared(self, places: Iterable[Place]) -> Counter[int]:
        """How many frames of the places lie in each group."""
        frames: Counter[int] = Counter()
        for place in places:
            for member, group in self._by_recording.get(place.sound, []):
                frames[group] += max(0, min(place.end, member.end) - max(place.start, member.start))
        return +frames

    def mostly_in(self, places: Iterable[Place]) -> list[int]:
        """The groups of which half or more lies in the places."""
        return sorted(group for group, frames in self.shared(places).items() if 2 * frames >= self.sizes[group])
