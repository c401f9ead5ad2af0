"""Files in the store's folder: who may read them, how they are replaced, and the writer's lock."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from zrstream.errors import StoreBusyError, StoreError

FILE_MODE, FOLDER_MODE = 0o660, 0o770  # less the umask; other users get nothing
NETWORK_DISKS = ("nfs", "nfs4", "cifs", "smb3", "fuse.sshfs")
LOCK = "writer.lock"


def make_private_folder(path: Path) -> None:
    try:
        path.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"cannot create {path}: {error.strerror}") from error


def refuse_network_disk(path: Path, mounts: Path = Path("/proc/self/mounts")) -> None:
    """LMDB's locks and shared map do not hold there, and the store would be damaged unnoticed."""
    with suppress(OSError):
        table = (line.split() for line in os.fsdecode(mounts.read_bytes()).splitlines())
        kinds = {Path(point.replace("\\040", " ")): kind for _, point, kind, *_ in table}
        nearest = next((kinds[above] for above in (path.resolve(), *path.resolve().parents) if above in kinds), "")
        if nearest in NETWORK_DISKS:
            raise StoreError(f"{path} is on a network disk ({nearest}): put the store on a local one with --store")


def give_to_owner(path: Path) -> None:
    """Make a file that root created belong to the owner of its folder, so that `sudo` cannot lock the service out."""
    if os.geteuid() == 0 and (folder := path.parent.stat()).st_uid != 0 and path.lstat().st_uid == 0:
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)
        if not path.is_symlink():
            path.chmod(path.stat().st_mode | folder.st_mode & FILE_MODE)


def open_private(path: Path, flags: int = os.O_TRUNC, mode: int = FILE_MODE) -> BinaryIO:
    file = open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | flags, mode), "wb")  # noqa: SIM115
    give_to_owner(path)
    return file


@contextmanager
def replacing(path: Path, mode: int = FILE_MODE) -> Iterator[BinaryIO]:
    """Write a file that readers see whole or not at all."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with open_private(draft, mode=mode) as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class WriterLock:
    """Held by the store's one ingester, until it is closed or the process ends.

    The file also holds the writer's notes. They are overwritten in place, which works on a full disk.
    """

    def __init__(self, folder: Path) -> None:
        self._file = open_private(folder / LOCK, flags=0)
        for _ in range(5):  # `has_writer` holds the lock for an instant
            if _try_lock(self._file, fcntl.LOCK_EX):
                self.notes = writer_notes(folder)
                self.note(paused="")
                return
            time.sleep(0.02)
        self._file.close()
        raise StoreBusyError(f"another `zrstream watch` or `zrstream index` is already writing to {folder}")

    def note(self, **notes: str | int) -> None:
        self.notes |= notes
        with suppress(OSError):
            os.pwrite(self._file.fileno(), json.dumps(self.notes).encode().ljust(512), 0)

    def close(self) -> None:
        self._file.close()


def writer_notes(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / LOCK).read_bytes()))
    return {}


def has_writer(folder: Path) -> bool:
    if not (folder / LOCK).exists():
        return False
    with open(folder / LOCK, "rb") as file:
        return not _try_lock(file, fcntl.LOCK_SH)


def _try_lock(file: BinaryIO, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
