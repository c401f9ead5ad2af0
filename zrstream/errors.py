"""Errors that a user can act on. Each carries the exit code of the command that meets it."""


class ZrstreamError(Exception):
    """The base of every expected failure; its text is the whole message."""

    exit_code = 1


class UsageError(ZrstreamError):
    """A bad argument, setting or input table."""

    exit_code = 2


class AudioError(ZrstreamError):
    """A file cannot be read as audio."""

    exit_code = 3


class PassingError(AudioError):
    """A file could not be read this time, perhaps through no fault of its own."""


class StoreBusyError(ZrstreamError):
    """Another `watch` or `index` is writing to the store."""

    exit_code = 4


class StoreError(ZrstreamError):
    """The store is absent, damaged, or made by another release or acoustic model."""

    exit_code = 5


class DamageError(StoreError):
    """The store's bytes are not those that were written."""

    def __init__(self, fault: str, store: object = "") -> None:
        super().__init__(fault, store)
        self.fault, self._store = fault, store

    def __str__(self) -> str:
        where = f" at {self._store}" if self._store else ""
        return f"the store{where} is damaged: {self.fault}. `zrstream restore DIR` brings back a backup"


class ModelError(ZrstreamError):
    """The acoustic model cannot be fetched or loaded."""

    exit_code = 6


class WorkerStartError(ZrstreamError):
    """A worker process cannot be started, which is no fault of any file's."""


class DiskFullError(ZrstreamError):
    """The store's disk has no room for a write."""

    exit_code = 7
