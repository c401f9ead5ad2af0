"""Reading the transcripts beside the audio, and learning from them, in a process that holds up no ingest."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from zrstream.errors import ZrstreamError
from zrstream.index import Archive
from zrstream.service.daemon.worker import Worker, WorkerLostError
from zrstream.service.settings import Settings

log = logging.getLogger(__name__)

HANG_S = 3600
RETRY_S = 60.0

Message = tuple[int, str]  # a level of the log, and a line


def due(archive: Archive, again: bool, settle_s: float = 0.0) -> list[str]:
    """The transcripts that are new or changed and hold still; `again`, also those that failed."""
    settled = (each for each in archive.sidecars() if not 0 <= time.time() - max(each.signature[1:]) / 1e9 < settle_s)
    return [each.name for each in settled if each.tried != each.signature or (again and each.problem)]


def learn_beside(archive: Archive, names: list[str], tiers: Sequence[str]) -> Iterator[Message]:
    """A file is read by the tiers that it was last taken in by, or else by `tiers`. A fault is told once."""
    from zrstream.service.transcripts.intake import take_transcripts

    wanted, folder = set(names), archive.folder
    known = {folder / each.name: each for each in archive.sidecars() if each.name in wanted}
    for outcome in take_transcripts(archive, [(path, each.tiers or tiers) for path, each in known.items()]):
        if outcome.taken:
            yield logging.INFO, outcome.taken
        if (problem := outcome.problem.partition("\n")[0]) not in ("", known[outcome.path].problem):
            yield logging.DEBUG if problem.endswith("it is queued") else logging.WARNING, problem


def _work(store: Path, names: list[str], tiers: Sequence[str], _: object) -> list[Message]:
    with Archive(store) as archive:
        messages = list(learn_beside(archive, names, tiers))
        archive.spell()
    return messages


class Learner:
    """It also keeps the spelling up to date with what people type in, withdraw and restrict."""

    def __init__(self, archive: Archive, settings: Settings, wake: Callable[[], object]) -> None:
        self._archive, self._settings, self._wake = archive, settings, wake
        self._worker, self._thread = Worker(), ThreadPoolExecutor(1)
        self._running: Future[list[Message]] | None = None
        self._started = self._not_before = 0.0
        self._look_until, self._again = 0.0, True

    def scanned(self) -> None:
        """What a scan has seen is looked at until it has had time to settle."""
        self._look_until = time.time() + self._settings.settle_s

    def step(self, busy: bool, arrived: bool) -> None:
        """A transcript that failed is tried again once recordings have `arrived`, and ingest is no longer `busy`."""
        self._again, now = self._again or arrived, time.monotonic()
        if self._running is not None:
            if self._running.done():
                self._finish(self._running, now)
        elif now >= self._not_before and ((names := self._due(busy)) or self._archive.spelling_is_due()):
            arguments = self._archive.path, names, self._settings.tiers
            self._running = self._thread.submit(lambda: self._worker.call(_work, *arguments, hang_s=HANG_S))
            self._running.add_done_callback(lambda _: self._wake())
            self._started = now

    def _due(self, busy: bool) -> list[str]:
        again = self._again and not busy
        if not (self._settings.learn and (again or self._look_until)):
            return []
        self._again, self._look_until = self._again and not again, self._look_until * (time.time() <= self._look_until)
        return due(self._archive, again, self._settings.settle_s)

    def _finish(self, done: Future[list[Message]], now: float) -> None:
        # Sentences that trickle in must not keep a core learning all the time.
        self._running, self._not_before = None, now + (now - self._started)
        self._worker.stop()
        try:
            for level, line in done.result():
                log.log(level, "%s", line)
        except (WorkerLostError, ZrstreamError, OSError) as error:
            log.error("learning from transcripts will be tried again: %s", error)
            self._not_before, self._again = now + RETRY_S, True

    def close(self) -> None:
        self._worker.stop(for_good=True)
        self._thread.shutdown()
