"""Making and lifting withdrawals and restrictions."""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from zrstream.errors import AudioError, UsageError
from zrstream.extent import ENDLESS, Extent, merged, touches
from zrstream.index.decisions import anchors, claims
from zrstream.index.ingest import file_states
from zrstream.index.ingest.file_states import WHOLE, is_whole, recordings_of, signature_of
from zrstream.index.ingest.reading import digest_of
from zrstream.index.store.database import Store
from zrstream.index.store.ledger import sounds_of
from zrstream.index.store.records import Consent, ConsentKind, File, Place, Signature, printable
from zrstream.index.store.transaction import Transaction
from zrstream.timebase import FRAME_RATE

if TYPE_CHECKING:
    from zrstream.audio.fingerprint import Fingerprint

STATE = {"withdrawal": "forgotten", "restriction": "restricted"}


@dataclass(frozen=True)
class Target:
    """A file that a person names. What it holds is read there and then, if the store has yet to read it."""

    name: str
    signature: Signature | None = None  # None if it is not in the folder
    inode: int = 0
    digest: str = ""  # empty unless it was read now
    sounds: dict[str, Fingerprint] = field(default_factory=dict)


@dataclass(frozen=True, order=True)
class Reach:
    """A file that a decision covers, or a stretch of it in seconds."""

    file: str
    start: float = 0.0
    end: float | None = None  # None with a start of 0: all of it, and its name


@dataclass(frozen=True)
class Access:
    """What a catalogue's access column did."""

    restricted: int  # files
    opened: list[str]  # those whose restriction it lifted
    unknown: list[str]  # names that are not in the folder; a restricted one holds for a file that comes under it
    kept: list[str]  # open files that stay restricted, in whole or in part, through another restriction


def target(store: Store, name: str) -> Target:
    with store.read() as txn:
        path, file = Path(txn.header.folder, name), txn.files.get(name)
        heard = file and all(txn.fingerprints[each.id].any() for each in recordings_of(txn, file.digest))
    try:
        stat = path.stat()
    except OSError:
        return Target(name)
    found = Target(name, signature_of(stat), stat.st_ino)
    if file and heard and file.digest and not (file.queued or file.error) and file.signature == found.signature:
        return found
    from zrstream.encoder.analysis import fingerprints

    digest, sounds = "", {}
    with suppress(OSError, AudioError), open(path, "rb") as audio:
        digest = digest_of(path) if stat.st_size else ""
        with store.read() as txn:
            stored = recordings_of(txn, digest)
            known = stored and all(txn.fingerprints[recording.id].any() for recording in stored)
        sounds = {} if known else fingerprints(audio)
    return Target(name, found.signature, found.inode, digest, sounds)


def _sounds(txn: Transaction, named: Target) -> tuple[list[str], list[str]]:
    """The digests and the sounds of what the store last read under the name, and of what is there now."""
    file = txn.files.get(named.name)
    digests = [digest for digest in dict.fromkeys([file.digest if file else "", named.digest]) if digest]
    sounds = [recording.id for digest in digests for recording in recordings_of(txn, digest)]
    return digests, sounds + [anchors.new_sound(txn, named.digest, *sound) for sound in named.sounds.items()]


def drafts(
    txn: Transaction, kind: ConsentKind, targets: list[Target], stretch: Extent | None, survey: anchors.Survey
) -> list[Consent]:
    """A consent for each file, which knows its whole copies by name. One made before is brought up to date."""
    held = [_sounds(txn, named) for named in targets]
    survey.follow(txn, (sound for _, sounds in held for sound in sounds))
    known = {
        name: each
        for each in txn.consents.values()
        if (each.kind, each.stretch) == (kind, stretch)
        for name in each.names
    }
    made: dict[str, Consent] = {}
    for named, (digests, sounds) in zip(targets, held, strict=True):
        old = known.get(named.name) or Consent(secrets.token_hex(6), kind, time.time(), stretch, [])
        made[old.id] = new = _extended(txn, made.get(old.id, old), named, digests, sounds)
        known |= dict.fromkeys(new.names, new)
    survey.follow(txn, (sound for consent in made.values() for sound in sounds_of(consent)))
    return list(made.values())


def _extended(txn: Transaction, old: Consent, named: Target, digests: list[str], sounds: list[str]) -> Consent:
    kind, stretch = old.kind, old.stretch
    if stretch and sounds and not named.sounds and all(stretch[0] >= txn.recordings[each].frames for each in sounds):
        raise UsageError(f"that stretch starts after the end of {printable(named.name)}")
    if named.signature and named.name not in txn.files:
        file_states.queue(txn, File(named.name, named.signature))
    digests += sorted(claims.whole_copies(txn, sounds))
    names = [name for digest in digests if (content := txn.contents.get(digest)) for name in content.names]
    originals = [
        recording.original for each in sounds if (recording := txn.recordings.get(each)) and recording.original
    ]
    return replace(
        old,
        names=_once(old.names, [named.name], names),
        places=list(dict.fromkeys([*old.places, *(Place(each, *(stretch or (0, ENDLESS))) for each in sounds)])),
        digests=_once(old.digests, digests),
        inodes=sorted({*old.inodes, named.inode} - {0}),
        originals=_once(old.originals, originals if kind == "withdrawal" and not stretch else []),
        version=old.version + 1,
    )


def _once(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(each for part in lists for each in part))


def reach_of(txn: Transaction, consents: list[Consent]) -> list[Reach]:
    """Every file that the consents cover, in order of name."""
    extents: dict[str, list[Extent]] = {}
    for consent in consents:
        found = [(name, [consent.stretch] if consent.stretch else WHOLE) for name in consent.names[:1]]
        found += [] if consent.stretch else [(name, WHOLE) for name in consent.names]
        for each, claim in claims.claims_of(txn, consent).items():
            found += [(name, claim) for name in txn.contents[txn.recordings[each].content].names]
        for name, claim in found:
            extents[name] = merged([*extents.get(name, []), *claim])
    return [
        Reach(printable(name), start / FRAME_RATE, None if end >= ENDLESS // 2 else end / FRAME_RATE)
        for name in sorted(extents, key=printable)
        for start, end in extents[name]
    ]


def behind(txn: Transaction, kind: ConsentKind, name: str, stretch: Extent | None = None) -> list[Consent]:
    """The consents that were made for a file or, failing those, that cover it; with `stretch`, only those there."""
    file = txn.files.get(name) or File(name, [])
    recordings = {recording.id for recording in recordings_of(txn, file.digest)}
    made, covering = list[Consent](), list[Consent]()
    for consent in (consent for consent in txn.consents.values() if consent.kind == kind):
        extents = [extent for claim in claims.claims_of(txn, consent, recordings).values() for extent in claim]
        extents += [consent.stretch or WHOLE[0]] * (name in consent.names)
        if extents and (stretch is None or (touches(*stretch, extents) and not is_whole(merged(extents)))):
            (made if name in consent.names or file.digest in consent.digests else covering).append(consent)
    return made or covering


def to_lift(txn: Transaction, kind: ConsentKind, names: list[str], stretch: Extent | None) -> list[Consent]:
    found: dict[str, Consent] = {}
    for name in names:
        if not (consents := behind(txn, kind, name, stretch)):
            raise UsageError(
                f"{'no such stretch of ' * bool(stretch)}{printable(name)} is {'' if stretch else 'not '}{STATE[kind]}"
            )
        found |= {consent.id: consent for consent in consents}
    return list(found.values())


def admit(txn: Transaction, kind: ConsentKind, named: Target) -> None:
    """Let in this one file, such as a redacted copy, under every consent that covers all of it."""
    digests, sounds = _sounds(txn, named)
    if named.digest:  # what the name held before is not what is admitted
        digests = [named.digest]
        sounds = [each for each in sounds if each not in txn.recordings or txn.recordings[each].content == named.digest]
    changed = [
        replace(
            consent,
            names=[name for name in consent.names if name != named.name],
            digests=[digest for digest in consent.digests if digest not in digests],
            admitted=_once(consent.admitted, sounds),
            version=consent.version + 1,
        )
        for consent in txn.consents.values()
        if (consent.kind, consent.stretch) == (kind, None)
        and (named.name in consent.names or _covers(txn, consent, sounds))
    ]
    if not changed:
        raise UsageError(f"{printable(named.name)} is not {STATE[kind]} as a whole")
    claims.save(txn, changed)


def _covers(txn: Transaction, consent: Consent, sounds: list[str]) -> bool:
    return any(map(is_whole, claims.claims_of(txn, consent, set(sounds)).values()))


def set_access(txn: Transaction, made: list[Consent], opened: list[str], unknown: list[str]) -> Access:
    """Where copies of one recording disagree, it is restricted."""
    wanted, free = {name for consent in made for name in consent.names}, set(opened)
    whole = (each for each in txn.consents.values() if (each.kind, each.stretch) == ("restriction", None))
    lifted = [each for each in whole if free.intersection(each.names[:1]) and wanted.isdisjoint(each.names)]
    claims.save(txn, made, lifted, time.time())
    files = filter(None, map(txn.files.get, opened))
    kept = [
        file.name for file in files if file.restricted or any(r.restricted for r in recordings_of(txn, file.digest))
    ]
    return Access(len(wanted), [printable(each.names[0]) for each in lifted], unknown, list(map(printable, kept)))
