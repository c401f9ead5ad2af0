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


class StoreBusyError(ZrstreamError):
    """Another `watch` or `index` is writing to the store."""

    exit_code = 4


class StoreError(ZrstreamError):
    """The store is absent, damaged, or made by another release or acoustic model."""

    exit_code = 5


class ModelError(ZrstreamError):
    """The acoustic model cannot be fetched or loaded."""

    exit_code = 6


class DiskFullError(ZrstreamError):
    """The store's disk has no room for a write."""

    exit_code = 7
