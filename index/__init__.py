"""The archive on disk, and the Python API to it."""

from zrstream.index.archive import Archive

__all__ = ["Archive"]
