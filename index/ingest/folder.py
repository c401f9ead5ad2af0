"""Which folder a store describes."""

import os
from pathlib import Path

from zrstream.errors import UsageError
from zrstream.index.ingest.scan import scan
from zrstream.index.store.database import Store
from zrstream.index.store.records import printable


def bind(store: Store, folder: Path, follow_links: bool) -> None:
    """Record the watched folder. It may have moved or joined others, but other files would pass for replacements."""
    with store.read() as txn:
        if (old := txn.header.folder) == str(folder):
            return
        files = [file for file in txn.files.values() if file.digest]
    known = {(os.path.basename(file.name), file.signature[0]) for file in [f for f in files if f.present] or files}
    if old and known:
        found = scan(folder, store.path, follow_links)
        here = {(os.path.basename(name), signature[0]) for name, signature in found.files.items()}
        if 2 * len(known & here) < len(known):
            advice = "set `follow_links` if its links lead to them, or " if found.outside else ""
            raise UsageError(
                f"this store describes {printable(old)}, and most of its files are not in {printable(str(folder))}: "
                f"{advice}give that folder its own store with --store"
            )
    with store.write() as txn:
        txn.header.folder = str(folder)
