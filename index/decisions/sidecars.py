"""The transcripts that lie in the watched folder, and which of them have been read."""

from collections.abc import Mapping

from zrstream.index.store.database import Store
from zrstream.index.store.records import Sidecar, Signature
from zrstream.index.store.transaction import Transaction


def note(store: Store, found: Mapping[str, Signature]) -> None:
    """Record what a scan has seen. One that was read is remembered when it goes, since mounts drop."""
    with store.read() as txn:
        if {each.name: each.signature for each in txn.sidecars.values() if each.signature} == found:
            return
    with store.write() as txn:
        known = {each.name: each for each in txn.sidecars.values()}
        for name in known.keys() | found.keys():
            (sidecar := known.get(name) or Sidecar(name, [])).signature = found.get(name, [])
            if sidecar.signature or sidecar.tried:
                txn.sidecars[name] = sidecar
            else:
                txn.sidecars.discard(name)


def note_read(txn: Transaction, name: str, signature: Signature, problem: str, tiers: list[str]) -> None:
    sidecar = txn.sidecars.get(name) or Sidecar(name, signature)
    sidecar.tried, sidecar.problem, sidecar.tiers = signature, problem, sidecar.tiers if problem else tiers
    txn.sidecars[name] = sidecar


def present(txn: Transaction) -> list[Sidecar]:
    return sorted((each for each in txn.sidecars.values() if each.signature), key=lambda each: each.name)
