"""A worker process. It runs one function at a time and never writes to the store, so its death loses nothing."""

import gc
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from zrstream.errors import ZrstreamError
from zrstream.service.daemon import memory

IDLE_S = 0.2  # after which a worker gives back the memory that it has freed
EXIT_S = 1.0  # for a dying worker to give its own exit status
YOUNG_OBJECTS = 50_000  # at Python's own 700, collecting takes a fifth of the imports' time


class WorkerLostError(Exception):
    """The worker crashed, hung or met a bug; the text says which."""

    passing = False  # a stalled disk or a want of memory may be to blame


class _StalledError(WorkerLostError):
    passing = True


class Progress:
    """Called in a worker, it tells the parent that the work goes on, and hears how many cores the work may borrow."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self.spare_cores = connection, 0

    def __call__(self) -> None:
        self._connection.send(None)
        while self._connection.poll():
            self.spare_cores = self._connection.recv()


class Worker:
    """Started when first needed, and again after it is lost."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._guard, self._closed = threading.Lock(), False

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def call[T](
        self, function: Callable[..., T], *arguments: Any, hang_s: float, spare_cores: Callable[[], int] = lambda: 0
    ) -> T:
        """`function(*arguments, progress)`, which must call that `Progress` at least every `hang_s`."""
        connection, told = self._connect(), 0
        try:
            connection.send((function, arguments))
            while connection.poll(hang_s):
                if (reply := connection.recv()) is not None:
                    break
                if (spare := spare_cores()) != told:
                    connection.send(told := spare)
            else:
                self.stop()
                raise _StalledError(f"made no progress for {hang_s:g} s")
        except (EOFError, OSError) as error:
            if (status := self.stop(grace_s=EXIT_S)) == -signal.SIGKILL:
                raise _StalledError("was killed, perhaps for want of memory") from error
            raise WorkerLostError(f"crashed (exit status {status})") from error
        failure, result = reply
        if failure is not None:
            raise failure
        return result

    def _connect(self) -> Connection:
        with self._guard:
            if self._closed:
                raise WorkerLostError("was stopped")
            if self._process is None:
                near, far = socket.socketpair()
                with near, far:
                    command = [sys.executable, "-P", "-m", __name__, str(far.fileno())]
                    self._process = subprocess.Popen(
                        command,
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.DEVNULL,
                        pass_fds=[far.fileno()],
                    )
                    self._connection = Connection(near.detach())
            return self._connection

    def stop(self, for_good: bool = False, grace_s: float = 0.0) -> int | None:
        """End the process, and return its exit status."""
        with self._guard:
            self._closed |= for_good
            process, self._process = self._process, None
        if process is None:
            return None
        with suppress(subprocess.TimeoutExpired):
            process.wait(grace_s)
        process.kill()
        with suppress(subprocess.TimeoutExpired):  # stuck on a dead mount
            process.wait(5)
        return process.returncode


def serve(connection: Connection) -> None:
    """Replies are None for progress, and then (failure, result). The parent may send numbers of spare cores."""
    for number in (signal.SIGINT, signal.SIGTERM):  # the parent decides when to stop
        signal.signal(number, signal.SIG_IGN)
    gc.set_threshold(YOUNG_OBJECTS)
    memory.keep_while_busy()
    os.nice(5)  # the one ingester must not fall behind its workers
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    while True:
        if not connection.poll(IDLE_S):
            memory.give_back()
        if isinstance(task := connection.recv(), int):  # spare cores, for work that has ended
            continue
        function, arguments = task
        try:
            connection.send((None, function(*arguments, Progress(connection))))
        except (ZrstreamError, OSError) as error:
            connection.send((error if type(error).__module__ != "av.error" else OSError(*error.args[:2]), None))
        except Exception as error:
            connection.send((WorkerLostError(f"failed: {error!r}"), None))


def _end_with(parent: int) -> None:
    """A worker that hangs would never notice that its parent was killed."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    from zrstream.service.daemon import worker  # so that errors are pickled under this module's real name

    with suppress(EOFError, OSError):
        worker.serve(Connection(int(sys.argv[1])))
