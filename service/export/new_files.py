"""Writing files that overwrite nothing."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

from zrstream.errors import UsageError
from zrstream.index import Reader

Writers = Mapping[Path, Callable[[BinaryIO], object]]


def refuse_existing(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise UsageError(f"{path} already exists, and zrstream never overwrites: choose another name or folder")


def write_new(reader: Reader, writers: Writers) -> list[Path]:
    """All of the files or none, so that the same command can be given again."""
    for path in writers:
        refuse_existing(reader.outside(path))
    written: list[Path] = []
    try:
        for path, write in writers.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "xb") as out:
                written.append(path)
                write(out)
    except BaseException:
        for path in written:
            path.unlink(missing_ok=True)
        raise
    return written
