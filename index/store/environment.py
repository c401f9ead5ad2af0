"""Opening the LMDB file with whatever rights, room and address space there are, and explaining its errors."""

import errno
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import lmdb

from zrstream.errors import DamageError, DiskFullError, StoreError
from zrstream.index.store.disk import DATA, FILE_MODE, open_private

MAP_BYTES = 1 << 42  # address space only; the file is as large as its data
MIN_MAP_BYTES = 1 << 26
READERS = 1024
LOCK_BYTES = 128 * (READERS + 2)  # enough for LMDB's table of readers on any processor
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def open_environment(folder: Path, writable: bool = True) -> lmdb.Environment:
    """Read-only, and outside LMDB's table of readers, unless both of its files can be written."""
    writable = writable and os.access(folder / DATA, os.W_OK) and _has_lock_file(folder)
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    size = MAP_BYTES if limit == resource.RLIM_INFINITY else min(MAP_BYTES, 1 << (limit // 4).bit_length() - 1)
    while True:
        try:
            return lmdb.open(
                str(folder), map_size=size, max_readers=READERS, mode=FILE_MODE, readonly=not writable, lock=writable
            )
        except lmdb.MemoryError:
            if (size := size // 4) < MIN_MAP_BYTES:
                raise


def _has_lock_file(folder: Path) -> bool:
    """LMDB would make it sparse, and die on touching it if the disk is full."""
    path = folder / "lock.mdb"
    if path.exists() and path.stat().st_size:  # closing it would drop this process's locks on it
        return os.access(path, os.W_OK)
    with suppress(OSError), open_private(path, os.O_APPEND) as file:
        try:
            os.write(file.fileno(), bytes(LOCK_BYTES))
        finally:
            if not (whole := os.fstat(file.fileno()).st_size >= LOCK_BYTES):
                path.unlink()
        return whole
    return False


def missing_bytes(environment: lmdb.Environment) -> int:
    """How far the file falls short of the last page that it has allotted."""
    needed = (environment.info()["last_pgno"] + 1) * environment.stat()["psize"]
    return max(0, int(needed - Path(environment.path(), DATA).stat().st_size))


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except DamageError as error:
        raise DamageError(error.fault, path) from None
    except (lmdb.CorruptedError, lmdb.PageNotFoundError, lmdb.InvalidError, lmdb.VersionMismatchError) as error:
        raise DamageError(f"LMDB cannot read it ({error})", path) from error
    except (lmdb.MapFullError, lmdb.MapResizedError, lmdb.MemoryError) as error:
        raise StoreError(f"the store at {path} is too large for this process: raise `ulimit -v`") from error
    except lmdb.Error as error:
        code = getattr(error, "code", 0)
        if code == errno.EACCES:
            raise _not_permitted(path) from error
        if isinstance(error, lmdb.DiskError) or code in (*_FULL, errno.EIO):
            raise _full(path) from error
        raise StoreError(f"cannot use the store at {path}: {error}") from error
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise _not_permitted(path) from error
        if error.errno in _FULL:
            raise _full(path) from error
        raise


def _not_permitted(path: Path) -> StoreError:
    return StoreError(f"no permission to use the store at {path}: join the group that owns it")


def _full(path: Path) -> DiskFullError:
    return DiskFullError(f"cannot write to {path}: the disk is full or failing")
