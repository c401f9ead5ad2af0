"""The Python API. The command line is built on it.

Methods import the slow libraries only when they need them, so that `topics` and `status` start at once.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, Self

from zrstream.errors import AudioError, StoreError, UsageError
from zrstream.index.ingest import file_states
from zrstream.index.ingest.folder import bind
from zrstream.index.ingest.model import FRONTENDS, ModelSource
from zrstream.index.ingest.reading import analyse
from zrstream.index.ingest.scan import scan
from zrstream.index.query import status
from zrstream.index.query.audience import Audience
from zrstream.index.query.names import Names
from zrstream.index.reader import Reader, StrPath, one_thread
from zrstream.index.store.database import Store
from zrstream.index.store.disk import make_subfolder
from zrstream.index.store.environment import explained
from zrstream.index.store.locks import WriterLock
from zrstream.index.store.records import printable
from zrstream.index.transcriber import Transcriber
from zrstream.index.upkeep import opening, transfer
from zrstream.index.upkeep.purge import REINDEXING
from zrstream.index.writer import Writer
from zrstream.spread import USUAL_CORES

if TYPE_CHECKING:
    from zrstream.index.refresh.publish import Draft

TOPIC_MODELS = ("terms", "plsa", "lltm")
MAX_TOPICS = 500


class Archive(Transcriber):
    """A store, and the folder of recordings that it describes. With `folder`, the store is created if need be."""

    def __init__(
        self,
        store: StrPath,
        folder: StrPath | None = None,
        model: ModelSource | StrPath | None = None,
        frontend: str | None = None,
        follow_links: bool = False,
        workers: int = USUAL_CORES,
    ) -> None:
        if frontend not in (None, *FRONTENDS):
            raise UsageError(f"frontend must be one of {', '.join(FRONTENDS)}")
        if not isinstance(model, ModelSource):
            model = ModelSource(None if model is None else Path(model), frontend=frontend)
        self.path, self._asked_model, self._follow_links = Path(store).absolute(), model, follow_links
        self._folder = None if folder is None else Path(folder).resolve()
        self.workers = workers
        self._open()

    def _open(self) -> None:
        with ExitStack() as stack:
            store, self._lock = opening.open_store(self.path, stack, create=self._folder is not None)
            super().__init__(store, self._asked_model.suiting(store), public=False, workers=self.workers)
            self._writer: Writer | None = None
            self._stack = stack.pop_all()
        vars(self).pop("_patches", None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    @property
    def public(self) -> Reader:
        """The same questions, answered as for others: without restricted speech and names."""
        return Reader(self._store, self.model, public=True, workers=self.workers)

    @property
    def folder(self) -> Path:
        return self._folder or super().folder

    def status(self) -> dict[str, Any]:
        return status.status(self._store, self.path)

    def failures(self, limit: int) -> list[tuple[str, str]]:
        return status.failures(self._store, limit)

    def writer(self) -> Writer:
        """Be the store's one writer of speech, for this folder and this model, until the archive is closed."""
        if self._writer is None:
            self.model.check()
            self._store.require_writable()
            with ExitStack() as undo, explained(self.path):
                lock = undo.enter_context(closing(WriterLock(self.path)))
                bind(self._store, self.folder, self._follow_links)
                with self._store.write() as txn:
                    txn.header.model = self.model.identity()
                opening.write_ledger(self._store)
                undo.pop_all()
            self._writer = self._stack.enter_context(
                closing(Writer(self._store, lock, self.folder, self._follow_links, self.workers))
            )
        return self._writer

    def add(self, path: StrPath) -> str:
        """Take in a file of the folder, and return its state."""
        places = [Path(path).parent.resolve() / Path(path).name, *[Path(os.path.abspath(path))] * self._follow_links]
        if (location := next((place for place in places if place.is_relative_to(self.folder)), None)) is None:
            raise UsageError(f"{printable(str(path))} is not inside {self.folder}")
        state = self._add(str(location.relative_to(self.folder)))
        self.writer().tidy(self.writer().has_settled())
        return state

    def _add(self, name: str) -> str:
        if (reading := self.writer().read(name, lambda path: analyse(self.model, path))) is None:
            raise AudioError(f"{printable(name)} is not there, or is still being written")
        with one_thread():
            return self.writer().commit(reading).state

    def take_in(self) -> None:
        """Take in all that is new or changed in the folder, in this process, and note what has gone."""
        writer = self.writer()
        writer.note_scan(writer.scan(), {file.name: file.signature for file in writer.files()})
        names = [file.name for file in writer.files() if file.queued or file.passing]
        while True:
            for name in sorted(names):
                self._add(name)
            writer.tidy(settled=True)
            if not (names := [file.name for file in writer.take_requeued()]):
                return

    def want_topics(self, topics: int | Literal["auto"] | None) -> None:
        """Remember how many topics are wanted. None changes nothing."""
        if topics not in (None, "auto") and not (isinstance(topics, int) and 1 <= topics <= MAX_TOPICS):
            raise UsageError(f'topics must be 1 to {MAX_TOPICS}, or "auto"')
        if topics is not None:
            with self._store.write() as txn:
                txn.header.topics = None if topics == "auto" else topics

    def is_stale(self, topic_model: str) -> bool:
        """Whether a refresh would change anything."""
        with self._store.read() as txn:
            header, last = txn.header, txn.snapshot
        now = header.revision, header.topics, topic_model
        return header.revision > 0 if last is None else (last.revision, last.wanted, last.model) != now

    def refresh(self, topics: int | Literal["auto"] | None = None, topic_model: str = "terms") -> None:
        """Bring terms, topics and summaries up to date. A number of `topics` holds until another is given."""
        if topic_model not in TOPIC_MODELS:
            raise UsageError(f"topic_model must be one of {', '.join(TOPIC_MODELS)}")
        writer = self.writer()
        self.want_topics(topics)
        writer.tidy(writer.has_settled())
        self._refit(topic_model)

    @staticmethod
    def draft(store: Path, topic_model: str, threads: int = 1) -> Draft:
        """The slow half of a refresh, for another process than the writer's. `Writer.publish` is the other."""
        from zrstream.index.refresh.draft import draft_snapshot

        with closing(Store(store)) as opened:
            return draft_snapshot(opened, topic_model, threads)

    def retry(self, *names: StrPath) -> int:
        """Queue failed files again: those named, or all. Returns how many."""
        with self._store.write() as txn:
            named = list(map(Names(Audience(txn)).find, [os.fspath(name) for name in names]))
            failed = [file for file in named or txn.files.values() if file.state == "failed"]
            for file in failed:
                file_states.queue(txn, file)
            return len(failed)

    def check(self) -> list[str]:
        """What is wrong with the store; empty if it is sound."""
        from zrstream.index.upkeep import check

        return check.structure(self.path) or check.contents(self._store) or check.seal(self.path)

    @staticmethod
    def verify(store: StrPath) -> list[str]:
        """`check`, for a store that may be too damaged to open. It changes nothing."""
        from zrstream.index.upkeep.backup import verify

        return verify(Path(store).absolute())

    def backup(self, folder: StrPath) -> None:
        """Copy the store, as of one moment, into a new or empty folder. The copy is itself a store."""
        from zrstream.index.upkeep.backup import back_up

        back_up(self._store, self.outside(Path(folder)))

    def restore(self, backup: StrPath) -> None:
        """Verify a backup and put it in the store's place. Later withdrawals and restrictions stay."""
        self.close()
        try:
            self.recover(self.path, backup)
        finally:
            self._open()

    @staticmethod
    def recover(store: StrPath, backup: StrPath, ask: Callable[[str], object] = str) -> None:
        """`restore`, for a store that is absent or too damaged to open. `ask` may raise to stop it."""
        from zrstream.index.upkeep.backup import restore

        restore(Path(store).absolute(), Path(backup).absolute(), ask)

    def reindex(self, drop_missing: bool = False, take_in: Callable[[Archive], object] | None = None) -> None:
        """Read the audio again under the current model, carry every decision over, and swap when done."""
        from zrstream.index.upkeep.reindex import Rebuild

        self.close()
        self._open()  # without any writer of its own, whose FAISS index would outlast the swap
        with ExitStack() as stack, explained(self.path):
            self._store.require_writable()
            stack.enter_context(closing(WriterLock(self.path)))
            bind(self._store, self.folder, self._follow_links)
            rebuild = Rebuild(self._store, drop_missing)
            rebuild.begin(scan(self.folder, self.path, self._follow_links))
            with self._successor() as fresh:
                rebuild.fill(fresh._store, lambda: (take_in or Archive.take_in)(fresh))
                rebuild.finish(fresh._store, fresh._refit)
                stack.enter_context(self._lock.alone())
                rebuild.finish(fresh._store, fresh._refit)
            self._store.close()
            transfer.swap_in(fresh.path, self.path)
        self.close()
        self._open()

    def _successor(self) -> Archive:
        """The store that a reindex fills. An earlier attempt is resumed, if it was under the same model."""
        model, path, earlier = replace(self.model, kept=""), self.path / REINDEXING, ""
        with suppress(StoreError), Archive(path) as attempt:
            earlier = attempt.status()["model"]
        if earlier != model.identity():
            shutil.rmtree(path, ignore_errors=True)
        make_subfolder(path)
        return Archive(path, self.folder, model, follow_links=self._follow_links, workers=self.workers)
