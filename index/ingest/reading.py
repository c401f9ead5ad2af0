"""Reading one file of the folder: its digest, and its analysis unless the store knows the content."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from zrstream.encoder.sound import Analysis
from zrstream.errors import AudioError, PassingError
from zrstream.index.ingest.file_states import lacks_speech, signature_of
from zrstream.index.ingest.model import ModelSource
from zrstream.index.store.database import Store
from zrstream.index.store.disk import exists
from zrstream.index.store.records import Signature

if TYPE_CHECKING:
    from zrstream.encoder.analysis import Analyser

Progress = Callable[[], object]


@dataclass(frozen=True)
class Reading:
    """With no analysis and no error, the store already knew the content."""

    name: str
    signature: Signature
    digest: str = ""  # empty if the bytes could not be read
    analysis: Analysis | None = None
    error: str = ""
    passing: bool = False  # the error may not be the file's own
    inode: int = 0


def read(
    store: Store,
    folder: Path,
    name: str,
    analyser: Callable[[Path], Analysis],
    settled: Signature | None = None,
    progress: Progress = lambda: None,
) -> Reading | None:
    """None if the file has gone, is no longer as it was when it `settled`, or changed while it was read."""
    path = folder / name
    signature, inode = settled or [0, 0, 0], 0
    digest, analysis, problem, passing = "", None, "", False
    try:
        signature, inode = signature_of(stat := path.stat()), stat.st_ino
        if settled not in (None, signature):
            return None
        digest = digest_of(path, progress)
        with store.read() as txn:
            known = digest in txn.contents and not lacks_speech(txn, digest)
        analysis = None if known else analyser(path)
    except AudioError as error:
        problem, passing = str(error), isinstance(error, PassingError)
    except OSError as error:
        if isinstance(error, FileNotFoundError | NotADirectoryError) and not os.path.exists(path):
            return None
        problem, passing = f"the disk or the share failed to read it ({error.strerror})", True
    with suppress(OSError):
        if signature_of(path.stat()) != signature:
            return None
    return Reading(name, signature, digest, analysis, problem + "; it will be tried again" * passing, passing, inode)


def digest_of(path: Path, progress: Progress = lambda: None) -> str:
    if not (exists(path) and path.is_file()):
        raise AudioError("not a regular file")
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while chunk := file.read(1 << 22):
            digest.update(chunk)
            progress()
    return digest.hexdigest()


def analyse(
    model: ModelSource, path: Path, progress: Progress = lambda: None, spare_cores: Callable[[], int] = lambda: 0
) -> Analysis:
    """The per-file stage, wherever it runs: in this process, in a local worker or on a cluster."""
    analyser = loaded(model)
    with open(path, "rb") as file:
        return analyser(file, progress, spare_cores)


def load(model: ModelSource, progress: Progress = lambda: None) -> None:
    """Have the model ready in this process, or raise what keeps it from loading."""
    loaded(model).warm_up()


@cache
def loaded(model: ModelSource) -> Analyser:
    return model.load()
