"""Files in the store's folder: where they may lie, who may read them, and how they are replaced."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from zrstream.errors import StoreError

DATA, CACHE, SEAL = "data.mdb", "patches.faiss", "data.mdb.sha256"
FILE_MODE, FOLDER_MODE = 0o660, 0o770  # less the umask; other users get nothing
_SHARED = """nfs nfs4 cifs smb3 smbfs 9p drvfs virtiofs vboxsf vmhgfs vmhgfs-fuse prl_fs grpcfuse ceph ceph-fuse lustre
    glusterfs gpfs beegfs gfs2 ocfs2 orangefs pvfs2 afs coda ncpfs sshfs rclone davfs curlftpfs s3fs gcsfuse goofys
    mountpoint-s3 blobfuse blobfuse2 juicefs moosefs mfs lizardfs gvfsd-fuse"""
NETWORK_DISKS = frozenset(_SHARED.split())


def exists(path: Path) -> bool:
    """Unlike `Path.exists`, this does not take a refusal or a failing disk for absence."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def cache_files(folder: Path) -> list[Path]:
    """Those of the FAISS index, and their drafts."""
    return sorted(folder.glob(f"*{CACHE}*"))


def make_private_folder(path: Path) -> None:
    try:
        path.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"cannot create {path}: {error.strerror}") from error


def make_subfolder(path: Path) -> None:
    """A folder in the store's, with the same rights whatever the umask."""
    if not path.exists():
        path.mkdir(FOLDER_MODE, exist_ok=True)
        give_to_owner(path)
        with suppress(PermissionError):
            path.chmod(stat.S_IMODE(path.parent.stat().st_mode) & ~stat.S_IRWXO)


def refuse_network_disk(path: Path, mounts: Path = Path("/proc/self/mounts")) -> None:
    """LMDB's locks and shared map do not hold there, and the store would be damaged unnoticed."""
    with suppress(OSError):
        table = (line.split() for line in os.fsdecode(mounts.read_bytes()).splitlines())
        kinds = {Path(point.replace("\\040", " ")): kind for _, point, kind, *_ in table}
        nearest = next((kinds[above] for above in (path.resolve(), *path.resolve().parents) if above in kinds), "")
        if nearest.lower().removeprefix("fuse.") in NETWORK_DISKS:
            raise StoreError(f"{path} is on a network disk ({nearest}): put the store on a local one with --store")


def give_to_owner(path: Path) -> None:
    """Make a file that root created belong to the owner of its folder, so that `sudo` cannot lock the service out."""
    if os.geteuid() == 0 and (folder := path.parent.stat()).st_uid != 0 and path.lstat().st_uid == 0:
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)
        if not path.is_symlink():
            path.chmod(path.stat().st_mode | folder.st_mode & FILE_MODE)


def open_private(path: Path, flags: int = os.O_TRUNC, mode: int = FILE_MODE) -> BinaryIO:
    """A new file in a folder that is a group's own (setgid) is open to that group, whatever its maker's umask."""
    new = not path.exists()
    file = open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | flags, mode), "wb")  # noqa: SIM115
    if new and mode == FILE_MODE and (folder := path.parent.stat().st_mode) & stat.S_ISGID:
        os.fchmod(file.fileno(), folder & FILE_MODE)
    give_to_owner(path)
    return file


def draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.draft")


@contextmanager
def replacing(path: Path, mode: int = FILE_MODE, durable: bool = False) -> Iterator[BinaryIO]:
    """Write a file that readers see whole or not at all; if it is `durable`, also after a power cut."""
    draft = draft_of(path)
    try:
        with open_private(draft, mode=mode) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
        if durable:
            sync_folder(path.parent)
    finally:
        with suppress(OSError):
            draft.unlink()


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    with suppress(OSError):  # not every file system can
        os.fsync(descriptor)
    os.close(descriptor)
