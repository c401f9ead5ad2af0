"""The Python API. The command line is built on it.

Methods import the slow libraries only when they need them, so that `topics` and `status` start at once.
"""

import math
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from zrstream.errors import AudioError, StoreBusyError, UsageError
from zrstream.index.decisions import labels
from zrstream.index.ingest import file_states
from zrstream.index.ingest.model import FRONTENDS, ModelSource
from zrstream.index.query import queries
from zrstream.index.query.queries import Term, Topic
from zrstream.index.store.database import Store
from zrstream.index.store.disk import WriterLock, make_private_folder
from zrstream.index.store.records import printable

if TYPE_CHECKING:
    from zrstream.index.ingest.ingester import Ingester
    from zrstream.index.query.classification import Classification
    from zrstream.index.query.evaluation import Evaluation
    from zrstream.index.query.search import Hit
    from zrstream.index.store.patch_index import PatchIndex

StrPath = str | os.PathLike[str]

TOPIC_MODELS = ("terms", "plsa", "lltm")
MAX_TOPICS = 500


class Archive:
    """A store, and the folder of recordings that it describes. With `folder`, the store is created if need be."""

    def __init__(
        self,
        store: StrPath,
        folder: StrPath | None = None,
        model: ModelSource | StrPath | None = None,
        frontend: str | None = None,
    ) -> None:
        if frontend not in (None, *FRONTENDS):
            raise UsageError(f"frontend must be one of {', '.join(FRONTENDS)}")
        if not isinstance(model, ModelSource):
            model = ModelSource(None if model is None else Path(model), frontend=frontend)
        self._folder = None if folder is None else Path(folder).resolve()
        self.store = Store(Path(store), create=folder is not None)
        self.model = model.suiting(self.store)
        self._lock: WriterLock | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        if "_ingester" in vars(self):
            self._ingester.checkpoint()
        if self._lock:
            self._lock.close()
        self.store.close()

    @property
    def folder(self) -> Path:
        with self.store.read() as txn:
            return self._folder or Path(txn.header.folder)

    def become_writer(self) -> WriterLock:
        """Be the store's one writer of speech, for this folder and this model, until the archive is closed."""
        if self._lock is None:
            with ExitStack() as undo:
                lock = undo.enter_context(closing(WriterLock(self.store.path)))
                self.model.check(self.store)
                with self.store.write() as txn:
                    file_states.bind(txn, self._folder or Path(txn.header.folder))
                    txn.header.model = self.model.identity()
                undo.pop_all()
            self._lock = lock
        return self._lock

    @cached_property
    def _ingester(self) -> "Ingester":
        from zrstream.index.ingest.ingester import Ingester

        return Ingester(self.store)

    def add(self, path: StrPath) -> str:
        """Take in a file of the folder, and return its state."""
        from zrstream.index.ingest.reading import analyse, read

        location = Path(path).parent.resolve() / Path(path).name
        if not location.is_relative_to(self.folder):
            raise UsageError(f"{printable(str(path))} is not inside {self.folder}")
        self.become_writer()
        name = str(location.relative_to(self.folder))
        reading = read(self.store, self.folder, name, lambda path: analyse(self.model, path))
        if reading is None:
            raise AudioError(f"{printable(name)} is not there, or is still being written")
        with _one_thread():
            return self._ingester.ingest(reading).state

    def refresh(self, topics: int | None = None, topic_model: str = "terms") -> None:
        """Bring terms, topics and summaries up to date. Without `topics`, their number is chosen."""
        from zrstream.index.refresh.draft import draft_snapshot
        from zrstream.index.refresh.publish import publish

        if topic_model not in TOPIC_MODELS or not (topics is None or 1 <= topics <= MAX_TOPICS):
            raise UsageError(f"topics must be 1 to {MAX_TOPICS}, and topic_model one of {', '.join(TOPIC_MODELS)}")
        self.become_writer()
        with _one_thread():
            draft = draft_snapshot(self.store, topics, topic_model)
            with self.store.write() as txn:
                publish(txn, draft)

    def topics(self) -> list[Topic]:
        with self.store.read() as txn:
            return queries.topics(txn)

    def topic(self, number: int) -> Topic:
        with self.store.read() as txn:
            return queries.topic(txn, number)

    def term(self, number: int) -> Term:
        with self.store.read() as txn:
            return queries.term(txn, number)

    def file(self, name: StrPath) -> dict[str, Any]:
        with self.store.read() as txn:
            return queries.file_details(txn, os.fspath(name))

    def status(self) -> dict[str, Any]:
        return queries.status(self.store)

    @cached_property
    def _patches(self) -> "PatchIndex":
        from zrstream.index.store.patch_index import PatchIndex

        return PatchIndex(self.store.path)

    def search(self, audio: StrPath, start: float = 0.0, end: float | None = None, limit: int = 20) -> "list[Hit]":
        """Where else a clip, or a span of any recording, is said; the surest first."""
        from zrstream.index.query.probe import probe
        from zrstream.index.query.search import search

        if not 0 <= start < (math.inf if end is None else end) or not 1 <= limit <= 1000:
            raise UsageError("the start must be from 0 and before the end, and the limit from 1 to 1000")
        query = probe(self.store, self._patches, self.model, os.fspath(audio), start, math.inf if end is None else end)
        with self.store.read() as txn:
            if waiting := queries.why_waiting(txn):
                raise UsageError(f"nothing can be searched yet: {waiting}")
            return search(txn, self._patches, query, limit) if txn.header.generation else []

    def label(self, kind: labels.Kind, number: int, text: str | None = None, hidden: bool | None = None) -> int:
        """Name a topic or term, or hide a term. Returns the id labelled: an ended id's successor takes its place."""
        with self.store.write() as txn:
            return labels.assign(txn, kind, number, text, hidden)

    def classify(self, given: Mapping[str, str]) -> "Classification":
        """Learn from the labels of some files, by name, and label the rest."""
        from zrstream.index.query.classification import classify

        with _one_thread():
            return classify(self.store, given)

    def evaluate(self, given: Mapping[str, str]) -> "Evaluation":
        """Score the topics against the labels of some files, by name."""
        from zrstream.index.query.evaluation import evaluate

        with self.store.read() as txn:
            return evaluate(txn, given)

    def affected(self, *names: StrPath) -> list[str]:
        """Every file that `forget` would withdraw: these, and their copies."""
        from zrstream.index.decisions.withdrawal import names_affected

        with self.store.read() as txn:
            files = [file_states.find_file(txn, os.fspath(name)) for name in names]
            return sorted({name for file in files for name in names_affected(txn, file)})

    def forget(self, *names: StrPath) -> None:
        """Withdraw recordings and their copies, present and future."""
        from zrstream.index.decisions.withdrawal import withdraw

        with self.store.write() as txn:
            for name in names:
                withdraw(txn, file_states.find_file(txn, os.fspath(name)))
        # The FAISS file holds codes of the speech too. If there is a writer, that rewrites it.
        with suppress(StoreBusyError), closing(WriterLock(self.store.path)), self.store.read() as txn:
            if txn.header.generation:
                self._patches.sync(txn)
                self._patches.save()

    def unforget(self, *names: StrPath) -> None:
        from zrstream.index.decisions.withdrawal import lift

        with self.store.write() as txn:
            for file in [file_states.find_file(txn, os.fspath(name)) for name in names]:
                if file.state != "forgotten":
                    raise UsageError(f"{printable(file.name)} is not forgotten")
                lift(txn, file.name)

    def retry(self, *names: StrPath) -> int:
        """Queue failed files again: those named, or all. Returns how many."""
        with self.store.write() as txn:
            named = [file_states.find_file(txn, os.fspath(name)) for name in names]
            failed = [file for file in named or txn.files.values() if file.state == "failed"]
            for file in failed:
                file_states.queue(txn, file)
            return len(failed)

    def check(self) -> list[str]:
        """What is wrong with the store; empty if it is sound."""
        from zrstream.index.store.check import faults

        with self.store.read() as txn:
            return list(faults(txn))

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
            raise UsageError(f"{printable(str(path))} is inside the watched folder, which zrstream only reads")
        return path


def _one_thread() -> AbstractContextManager[object]:
    """Sums in one order give the same results on every machine size."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)
