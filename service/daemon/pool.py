"""Where the per-file stage runs: in local worker processes, or on a Dask cluster."""

import queue
from pathlib import Path
from typing import Protocol

from zrstream.encoder.sound import Analysis
from zrstream.errors import AudioError, PassingError, UsageError, WorkerStartError, ZrstreamError
from zrstream.index import ModelSource, analyse, load
from zrstream.service.daemon.worker import Progress, Worker, WorkerLostError

START_S = 300.0


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many files it can work on at once."""

    def check(self) -> None:
        """Raise now if the model cannot be loaded."""

    def analyse(self, path: Path) -> Analysis:
        """Blocks; called from several threads. A file that crashes its worker fails with an AudioError."""

    def rest(self) -> None:
        """There is no work: give memory back."""

    def close(self) -> None: ...


def _helped(model: ModelSource, path: Path, progress: Progress) -> Analysis:
    return analyse(model, path, progress, lambda: progress.spare_cores)


class LocalPool:
    def __init__(self, model: ModelSource, size: int, hang_s: float) -> None:
        self._model, self.size, self._hang_s = model, size, hang_s
        self._workers = [Worker() for _ in range(size)]
        self._free: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._free.put(worker)

    def check(self) -> None:
        self._start(self._workers[-1])

    def _start(self, worker: Worker) -> Worker:
        try:
            if not worker.is_running:
                worker.call(load, self._model, hang_s=max(START_S, self._hang_s))
        except (WorkerLostError, OSError) as error:
            worker.stop()
            raise WorkerStartError(
                f"a worker cannot start: {'it ' * isinstance(error, WorkerLostError)}{error}"
            ) from error
        except ZrstreamError:
            worker.stop()
            raise
        return worker

    def analyse(self, path: Path) -> Analysis:
        worker = self._free.get()
        try:
            try:
                return self._analyse(worker, path)
            except WorkerLostError:  # perhaps through no fault of the file's
                return self._analyse(worker, path)
        except WorkerLostError as error:
            raise (PassingError if error.passing else AudioError)(f"the decoder {error}") from error
        finally:
            self._free.put(worker)

    def _analyse(self, worker: Worker, path: Path) -> Analysis:
        return self._start(worker).call(_helped, self._model, path, hang_s=self._hang_s, spare_cores=self._spare_cores)

    def _spare_cores(self) -> int:
        """Each busy worker's share of the idle ones'."""
        return (idle := self._free.qsize()) // (self.size - idle)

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

    def check(self) -> None:
        """Workers may join later, so the model is checked by the first that reads a file."""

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
        except ZrstreamError, OSError:
            raise
        except Exception as error:  # whatever a worker raised, or Dask in bringing it here
            raise PassingError(f"the cluster failed to read it ({error!r})") from error
        return result

    def rest(self) -> None:
        """The cluster's workers are not ours to stop."""

    def close(self) -> None:
        self._client.close()
