"""The part of the Python API that only asks. Every answer is for one audience.

Methods import the slow libraries only when they need them, so that `topics` starts at once.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zrstream.arrays import Floats, Ints
from zrstream.errors import UsageError
from zrstream.index.ingest.model import ModelSource
from zrstream.index.query import hearing, listings, long_tables, marks, overview, queries, sentences, tiers
from zrstream.index.query.audience import Audience
from zrstream.index.query.queries import Clip, Stretch, Term, Topic
from zrstream.index.query.sentences import Sentence
from zrstream.index.query.timeline import timeline
from zrstream.index.store.database import Store
from zrstream.index.store.records import GroupKind, printable
from zrstream.spread import Spread

if TYPE_CHECKING:
    from zrstream.index.browser import Browser
    from zrstream.index.query.classification import Classification
    from zrstream.index.query.description import Description
    from zrstream.index.query.evaluation import Evaluation
    from zrstream.index.query.finding import Spot
    from zrstream.index.query.related import Relative
    from zrstream.index.query.search import Hit, Query
    from zrstream.index.store.patch_index import PatchIndex

StrPath = str | os.PathLike[str]

MAX_HITS = 1000


class Reader:
    def __init__(self, store: Store, model: ModelSource, public: bool, workers: int) -> None:
        self._store, self.model, self._public, self.workers = store, model, public, workers

    @contextmanager
    def _asking(self) -> Iterator[Audience]:
        with self._store.read() as txn:
            yield Audience(txn, self._public)

    @property
    def folder(self) -> Path:
        with self._store.read() as txn:
            return Path(txn.header.folder)

    @property
    def consent_version(self) -> int:
        """It changes whenever anything is withdrawn, restricted or let in again."""
        with self._store.read() as txn:
            return txn.header.consents

    @property
    def browser(self) -> Browser:
        """What a page asks: lists a part at a time, any span of audio, and a map of the topics."""
        from zrstream.index.browser import Browser

        return Browser(self._asking)

    def outside(self, path: Path) -> Path:
        """`path`, provided that writing there would not change the watched folder, nor a folder linked into it."""
        with self._store.read() as txn:
            watched = [self.folder, *map(Path, txn.header.linked)]
        if any(folder.is_absolute() and path.resolve().is_relative_to(folder) for folder in watched):
            raise UsageError(f"{printable(str(path))} is inside the watched folder, which zrstream only reads")
        return path

    def topics(self) -> list[Topic]:
        with self._asking() as audience:
            return queries.topics(audience)

    def groups(self, kind: GroupKind = "collection") -> list[overview.TopicGroup]:
        """The collections, or the broad topics."""
        with self._asking() as audience:
            return overview.groups(audience, kind)

    def group(self, kind: GroupKind, number: int) -> overview.TopicGroup:
        with self._asking() as audience:
            return overview.group(audience, kind, number)

    def since(self, day: date) -> list[overview.Growth]:
        """The topics that are new, or have grown, through recordings added on or after a day."""
        with self._asking() as audience:
            return overview.growth(audience, day)

    def why_no_topics(self) -> str:
        with self._store.read() as txn:
            return queries.why_no_topics(txn)

    def topic(self, number: int) -> Topic:
        with self._asking() as audience:
            return queries.topic(audience, number)

    def term(self, number: int, doubtful: bool = False) -> Term:
        """With `doubtful`, its places include those that may be other words."""
        if number not in (found := self.terms([number], doubtful)):
            raise UsageError(f"there is no term {number}; `zrstream export terms` lists them")
        return found[number]

    def terms(self, numbers: list[int], doubtful: bool = False, limit: int | None = None) -> dict[int, Term]:
        """Those that exist, each with up to `limit` places. One pass over the archive serves them all."""
        with self._asking() as audience:
            return queries.terms(audience, numbers, doubtful, limit)

    def file(self, name: StrPath) -> dict[str, Any]:
        with self._asking() as audience:
            return queries.file_details(audience, os.fspath(name))

    def timelines(self) -> list[tuple[str, str, float, list[Stretch]]]:
        """Each recording's name, channel, length and stretches."""
        with self._asking() as audience:
            return [
                (printable(of.name), of.channel, of.seconds, list(map(queries.stretch_of, timeline(audience, of))))
                for of in audience.recordings()
            ]

    def sentences(
        self, file: StrPath, start: float = 0.0, end: float | None = None, channel: str = ""
    ) -> list[Sentence]:
        """The transcript of a file, or of a span of it, and a draft of each utterance that has none."""
        with one_thread(), self._asking() as audience:
            return sentences.Script(audience).of(os.fspath(file), start, end, channel)

    def sentence_at(self, place: Spot) -> Sentence:
        """The sentence around a hit or a clip."""
        return self.sentences_at([place])[0]

    def sentences_at(self, places: Iterable[Spot]) -> list[Sentence]:
        with one_thread(), self._asking() as audience:
            script = sentences.Script(audience)
            return [script.at(place.file, place.start, place.end, place.channel) for place in places]

    def marks(self, text: str) -> list[marks.Mark]:
        """The places where people have said that a word is, or is not."""
        with self._asking() as audience:
            return marks.of_word(audience, text)

    def table(self, kind: str, limit: int | None = None) -> tuple[list[str], Iterator[listings.Row]]:
        """The columns and the rows of one of `TABLES`. `lexicon` takes a `limit`, and `related` one a recording."""
        return listings.table(self._asking, kind, limit)

    def blocks(self, kind: str) -> tuple[list[str], Iterator[long_tables.Block]]:
        """The same for `links` and `terms`, many rows at a time and much faster."""
        return listings.blocks(self._asking, kind)

    def graph(self) -> Iterator[tuple[list[listings.Row], list[listings.Row]]]:
        return long_tables.graph(self._asking)

    def annotations(
        self, *names: str, unnamed: bool = True, text: bool = False
    ) -> dict[tuple[str, str], Callable[[], tiers.Annotation]]:
        """By name and channel, a function that makes the tiers of each named recording, or of every one.

        They hold the terms that nobody has named if `unnamed`, and the transcript and the drafts if `text`.
        """
        return tiers.annotations(self._asking, list(names), unnamed, text)

    def listen(self, clips: Iterable[Clip], threads: int = 1) -> dict[Clip, hearing.Heard]:
        return hearing.listen(self._asking, clips, threads)

    def compare(self, clip: Clip, other: Clip) -> tuple[Floats, Ints] | None:
        with self._asking() as audience:
            return hearing.compare(audience, clip, other)

    @cached_property
    def _patches(self) -> PatchIndex:
        from zrstream.index.store.patch_index import PatchIndex

        return PatchIndex(self._store.path, spread=Spread(self.workers))

    def search(
        self,
        audio: StrPath,
        start: float = 0.0,
        end: float | None = None,
        limit: int = 20,
        channel: str = "",
        text: str = "",
        examples: Sequence[Spot] = (),
        rejections: Sequence[Spot] = (),
    ) -> list[Hit]:
        """Where else a clip, or a span of any recording, is said; the surest first. `text` is how it is written."""
        from zrstream.index.query.probe import probe

        end = math.inf if end is None else end
        if not 0 <= start < end:
            raise UsageError("the start must be from 0 and before the end")
        query = probe(self._asking, self._patches, self.model, os.fspath(audio), (start, end), channel)
        return self._find(text, query, examples, rejections, limit)

    def search_text(
        self, text: str, limit: int = 20, examples: Sequence[Spot] = (), rejections: Sequence[Spot] = ()
    ) -> list[Hit]:
        """Where a typed word or phrase is said. Stored places, such as earlier hits, may be given for and against."""
        return self._find(text, None, examples, rejections, limit)

    def _find(
        self, text: str, query: Query | None, examples: Sequence[Spot], rejections: Sequence[Spot], limit: int
    ) -> list[Hit]:
        from zrstream.index.query.finding import find

        if not 1 <= limit <= MAX_HITS:
            raise UsageError(f"the limit must be from 1 to {MAX_HITS}")
        with one_thread(), self._asking() as audience:
            if waiting := queries.why_waiting(audience.txn):
                raise UsageError(f"nothing can be searched yet: {waiting}")
            if not audience.txn.header.generation:
                return []
            return find(audience, self._patches, text, query, examples, rejections, limit)

    def related(
        self, name: StrPath, start: float = 0.0, end: float | None = None, limit: int = listings.RELATED
    ) -> list[Relative]:
        """The recordings most like a stored one, or like a span of it; the likest first."""
        from zrstream.index.query.related import related

        with one_thread(), self._asking() as audience:
            return related(audience, os.fspath(name), start, end, limit)

    def classify(self, given: Mapping[str, str]) -> Classification:
        """Learn from the labels of some files, by name, and label the rest."""
        from zrstream.index.query.classification import classify

        with one_thread():
            return classify(self._store, given, self._public)

    def evaluate(self, given: Mapping[str, str]) -> Evaluation:
        """Score the topics against the labels of some files, by name."""
        from zrstream.index.query.evaluation import evaluate

        with self._asking() as audience:
            return evaluate(audience, given)

    def files_meant(self, cells: Iterable[str]) -> dict[str, list[str]]:
        """For cells of a catalogue, the files with speech that each names: one, a list, a folder or an item's."""
        from zrstream.index.query.catalogue import files_meant

        with self._asking() as audience:
            return files_meant(audience, cells)

    def describe(self, items: Sequence[tuple[Sequence[str], Sequence[str]]]) -> list[Description]:
        """For each item of a catalogue, given as its files and its subjects: topics, keywords and further subjects."""
        from zrstream.index.query.description import describe

        with one_thread():
            return describe(self._asking, items)


def one_thread() -> AbstractContextManager[object]:
    """Sums in one order give the same results on every machine size."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)
