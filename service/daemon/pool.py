"""Where the per-file stage runs: in local worker processes, or on a Dask cluster."""

import queue
from pathlib import Path
from typing import Protocol

from zrstream.encoder.sound import Analysis
from zrstream.errors import AudioError, UsageError, ZrstreamError
from zrstream.index.ingest.model import ModelSource
from zrstream.index.ingest.reading import analyse
from zrstream.service.daemon.worker import Worker, WorkerLostError


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many files it can work on at once."""

    def analyse(self, path: Path) -> Analysis:
        """Blocks; called from several threads. A file that crashes its worker fails with an AudioError."""

    def rest(self) -> None:
        """There is no work: give memory back."""

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, model: ModelSource, size: int, hang_s: float) -> None:
        self._model, self.size, self._hang_s = model, size, hang_s
        self._workers = [Worker() for _ in range(size)]
        self._free: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._free.put(worker)

    def analyse(self, path: Path) -> Analysis:
        worker = self._free.get()
        try:
            try:
                return worker.call(analyse, self._model, path, hang_s=self._hang_s)
            except WorkerLostError:  # perhaps through no fault of the file's
                return worker.call(analyse, self._model, path, hang_s=self._hang_s)
        except WorkerLostError as error:
            raise AudioError(f"the decoder {error}") from error
        finally:
            self._free.put(worker)

    def rest(self) -> None:
        for worker in self._workers:
            worker.stop()

    def close(self) -> None:
        for worker in self._workers:
            worker.stop(for_good=True)


class ClusterPool:
    """Dask's workers must have zrstream, and see the folder and the model at the same paths."""

    def __init__(self, model: ModelSource, address: str) -> None:
        try:
            import distributed
        except ImportError as error:
            raise UsageError("--cluster needs Dask: install zrstream with its `cluster` extra") from error
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        self._model, self._address = model, address
        self.size = 2 * max(1, sum(self._client.nthreads().values()))

    def analyse(self, path: Path) -> Analysis:
        from distributed import CancelledError, KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError

        try:
            result: Analysis = self._client.submit(analyse, self._model, path, pure=False).result()
        except KilledWorker as error:
            raise AudioError("the decoder crashed every worker that tried it") from error
        except FileNotFoundError as error:
            if not path.exists():
                raise
            raise UsageError(
                f"the workers at {self._address} cannot see {path}: mount the folder at that path"
            ) from error
        except (CancelledError, CommClosedError, ClosedClientError) as error:
            raise ZrstreamError(f"lost the Dask scheduler at {self._address}") from error
        return result

    def rest(self) -> None:
        """The cluster's workers are not ours to stop."""

    def close(self) -> None:
        self._client.close()
