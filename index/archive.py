"""The Python API. The command line is built on it.

Methods import the slow libraries only when they need them, so that `topics` and `status` start at once.
"""

import math
import os
from contextlib import AbstractContextManager, closing, suppress
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from zrstream.errors import AudioError, StoreBusyError, UsageError
from zrstream.index import catalogue, labels, queries
from zrstream.index.disk import WriterLock, make_private_folder
from zrstream.index.model import ModelSource
from zrstream.index.queries import Term, Topic
from zrstream.index.records import shown
from zrstream.index.store import Store

if TYPE_CHECKING:
    from zrstream.index.ingest import Ingester
    from zrstream.index.patch_index import PatchIndex
    from zrstream.index.search import Hit

StrPath = str | os.PathLike[str]

TOPIC_MODELS = ("terms", "plsa", "lltm")
MAX_TOPICS = 500


class Archive:
    """A store, and the folder of recordings that it describes. With `folder`, the store is created if need be."""

    def __init__(
        self, store: StrPath, folder: StrPath | None = None, model: ModelSource | StrPath | None = None
    ) -> None:
        self.model = model if isinstance(model, ModelSource) else ModelSource(None if model is None else Path(model))
        self._folder = None if folder is None else Path(folder).resolve()
        self.store = Store(Path(store), create=folder is not None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        if "_ingester" in vars(self):
            self._ingester.checkpoint()
        if "lock" in vars(self):
            self.lock.close()
        self.store.close()

    @property
    def folder(self) -> Path:
        with self.store.read() as view:
            return self._folder or Path(view.header.folder)

    @cached_property
    def lock(self) -> WriterLock:
        """Become the store's one writer of speech, for this folder and this model."""
        lock = WriterLock(self.store.path)
        try:
            self.model.check(self.store)
            with self.store.write() as view:
                catalogue.bind(view, self._folder or Path(view.header.folder))
        except BaseException:
            lock.close()
            raise
        return lock

    @cached_property
    def _ingester(self) -> "Ingester":
        from zrstream.index.ingest import Ingester

        return Ingester(self.store, self.model.identity())

    def add(self, path: StrPath) -> str:
        """Take in a file of the folder, and return its state."""
        from zrstream.index.reading import analyse, read

        location = Path(path).parent.resolve() / Path(path).name
        if not location.is_relative_to(self.folder):
            raise UsageError(f"{shown(str(path))} is not inside {self.folder}")
        self.lock.note()
        name = str(location.relative_to(self.folder))
        reading = read(self.store, self.folder, name, lambda path: analyse(self.model, path))
        if reading is None:
            raise AudioError(f"{shown(name)} is not there, or is still being written")
        with _one_thread():
            return self._ingester.ingest(reading).state

    def refresh(self, topics: int | None = None, topic_model: str = "terms") -> None:
        """Bring terms, topics and summaries up to date. Without `topics`, their number is chosen."""
        from zrstream.index.publish import publish
        from zrstream.index.refresh import draft_snapshot

        if topic_model not in TOPIC_MODELS or not (topics is None or 1 <= topics <= MAX_TOPICS):
            raise UsageError(f"topics must be 1 to {MAX_TOPICS}, and topic_model one of {', '.join(TOPIC_MODELS)}")
        self.lock.note()
        with _one_thread():
            draft = draft_snapshot(self.store, topics, topic_model)
            with self.store.write() as view:
                publish(view, draft)

    def topics(self) -> list[Topic]:
        with self.store.read() as view:
            return queries.topics(view)

    def topic(self, number: int) -> Topic:
        with self.store.read() as view:
            return queries.topic(view, number)

    def term(self, number: int) -> Term:
        with self.store.read() as view:
            return queries.term(view, number)

    def file(self, name: StrPath) -> dict[str, Any]:
        with self.store.read() as view:
            return queries.file_details(view, os.fspath(name))

    def status(self) -> dict[str, Any]:
        return queries.status(self.store)

    @cached_property
    def _patches(self) -> "PatchIndex":
        from zrstream.index.patch_index import PatchIndex

        return PatchIndex(self.store.path)

    def search(self, audio: StrPath, start: float = 0.0, end: float | None = None, limit: int = 20) -> "list[Hit]":
        """Where else a clip, or a span of any recording, is said; the surest first."""
        from zrstream.index.example import example
        from zrstream.index.search import search

        if not 0 <= start < (math.inf if end is None else end) or not 1 <= limit <= 1000:
            raise UsageError("the start must be from 0 and before the end, and the limit from 1 to 1000")
        query = example(self.store, self.model, os.fspath(audio), start, math.inf if end is None else end)
        with self.store.read() as view:
            return search(view, self._patches, query, limit) if view.header.generation else []

    def label(self, kind: labels.Kind, number: int, text: str | None = None, hidden: bool | None = None) -> int:
        """Name a topic or term, or hide a term. Returns the id labelled: an ended id's successor takes its place."""
        with self.store.write() as view:
            return labels.assign(view, kind, number, text, hidden)

    def affected(self, *names: StrPath) -> list[str]:
        """Every file that `forget` would withdraw: these, and their copies."""
        from zrstream.index.withdrawal import names_affected

        with self.store.read() as view:
            files = [catalogue.find_file(view, os.fspath(name)) for name in names]
            return sorted({name for file in files for name in names_affected(view, file)})

    def forget(self, *names: StrPath) -> None:
        """Withdraw recordings and their copies, present and future."""
        from zrstream.index.withdrawal import withdraw

        with self.store.write() as view:
            for name in names:
                withdraw(view, catalogue.find_file(view, os.fspath(name)))
        # The FAISS file holds codes of the speech too. If there is a writer, that rewrites it.
        with suppress(StoreBusyError), closing(WriterLock(self.store.path)), self.store.read() as view:
            if view.header.generation:
                self._patches.sync(view)
                self._patches.save()

    def unforget(self, *names: StrPath) -> None:
        from zrstream.index.withdrawal import lift

        with self.store.write() as view:
            for file in [catalogue.find_file(view, os.fspath(name)) for name in names]:
                if file.state != "forgotten":
                    raise UsageError(f"{shown(file.name)} is not forgotten")
                lift(view, file.name)

    def retry(self, *names: StrPath) -> int:
        """Queue failed files again: those named, or all. Returns how many."""
        with self.store.write() as view:
            named = [catalogue.find_file(view, os.fspath(name)) for name in names]
            failed = [file for file in named or view.files.values() if file.state == "failed"]
            for file in failed:
                catalogue.queue(view, file)
            return len(failed)

    def check(self) -> list[str]:
        """What is wrong with the store; empty if it is sound."""
        from zrstream.index.check import faults

        with self.store.read() as view:
            return list(faults(view))

    def backup(self, folder: StrPath) -> None:
        """Copy the store, as of one moment, into a new or empty folder. The copy is itself a store."""
        folder = self.outside(Path(folder))
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UsageError(f"{folder} is not an empty folder; a backup never overwrites")
        make_private_folder(folder)
        self.store.copy(folder)

    def outside(self, path: Path) -> Path:
        """`path`, provided that writing there would not change the watched folder."""
        if self.folder.is_absolute() and path.resolve().is_relative_to(self.folder):
            raise UsageError(f"{shown(str(path))} is inside the watched folder, which zrstream only reads")
        return path


def _one_thread() -> AbstractContextManager[object]:
    """Sums in one order give the same results on every machine size."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)
