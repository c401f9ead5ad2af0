"""Finding the transcripts among the files and folders that a user names."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from zrstream.errors import UsageError
from zrstream.index import exists, is_skipped, printable
from zrstream.service.transcripts.reading import is_transcript


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The files that are named, and the transcripts anywhere under the folders."""
    found = []
    for path in paths:
        if not exists(path):
            raise UsageError(f"there is no file or folder {printable(str(path))}")
        if not (inside := sorted(_walk(path)) if path.is_dir() else [path]):
            raise UsageError(
                f"{printable(str(path))} holds no ELAN, TextGrid, SRT or WebVTT file, nor a table with times"
            )
        found += inside
    return list(dict.fromkeys(found))


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"cannot list {printable(str(error.filename))}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not is_skipped(name, folder=True)]
        yield from filter(is_transcript, (Path(parent, name) for name in names))
