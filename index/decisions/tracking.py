"""Keeping withdrawals and restrictions with their files, as those grow, change and move."""

from msgspec.structs import replace

from zrstream.extent import ENDLESS
from zrstream.index.decisions import claims
from zrstream.index.store.records import Consent, Content, File, Place, Relation
from zrstream.index.store.transaction import Transaction


def track(txn: Transaction, name: str, inode: int, content: Content, fresh: list[str]) -> None:
    """`name` now holds `content`. `fresh` are those of its recordings whose sound the store did not have before."""
    changed = []
    for old in list(txn.consents.values()):
        consent = _with_version(txn, old, name, inode, content, fresh)
        if name in consent.names or content.digest in consent.digests:
            consent = replace(consent, names=_moved_names(txn, consent, name))
        if consent != old:
            changed.append(replace(consent, version=consent.version + 1))
    if changed:
        claims.save(txn, changed)
    claims.mark_names(txn, [name])


def _with_version(
    txn: Transaction, consent: Consent, name: str, inode: int, content: Content, fresh: list[str]
) -> Consent:
    """With this content among its own, if it is a version of the file that was named, or a whole copy."""

    def heard(sound: str) -> dict[str, Relation]:
        relations = txn.relations.get(sound) or {}
        return {each: relations[each] for each in content.recordings if each in relations}

    if any(relation.same for sound in consent.admitted for relation in heard(sound).values()):
        return consent
    shared = [(place, *item) for place in consent.places for item in heard(place.sound).items()]
    known = content.digest in consent.digests
    own = known or (bool(shared) and content.digest in claims.whole_copies(txn, (place.sound for place, *_ in shared)))
    if name in consent.names:
        named = bool(shared) or name in _moved_names(txn, consent, name)
    else:
        named = inode in consent.inodes and (not consent.places or any(relation.holds for *_, relation in shared))
    sounds = []
    if known:  # these bytes were not read before, or they are now heard in another way, as channel by channel
        whole = {each for _, each, relation in shared if relation.within}
        sounds = [each for each in content.recordings if each not in whole]
    elif named and not consent.places:  # it was named before it could be read: it is whatever it turns out to be
        sounds = content.recordings
    elif named and not shared:  # for a stretch, this may be another take, in which only the times can find it
        sounds = fresh if consent.stretch else []
    elif named:
        sounds = [each for place, each, relation in shared if each in fresh and _extends(txn, consent, place, relation)]
    if not (own or sounds):
        return consent
    places = [*consent.places, *(Place(each, *(consent.stretch or (0, ENDLESS))) for each in sounds)]
    digests = [*consent.digests, content.digest]
    return replace(consent, places=list(dict.fromkeys(places)), digests=list(dict.fromkeys(digests)))


def _extends(txn: Transaction, consent: Consent, place: Place, relation: Relation) -> bool:
    """Whether a new version may hold speech that is meant, and that the place's fingerprint cannot find."""
    if relation.same or consent.stretch is None:
        return not relation.same
    return relation.holds and place.end > len(txn.fingerprints[place.sound]) and abs(relation.overlaps[-1][2]) <= 1


def _moved_names(txn: Transaction, consent: Consent, just_read: str) -> list[str]:
    """A name that has lost the file gives way to one that has gained it."""

    def is_settled(file: File) -> bool:
        return file.name == just_read or not (file.queued or file.error)

    def is_lost(file: File | None) -> bool:
        return file is None or not file.present or (is_settled(file) and file.digest not in consent.digests)

    contents = (content for digest in consent.digests if (content := txn.contents.get(digest)))
    holders = (txn.files[name] for content in contents for name in content.names if name not in consent.names)
    gained = [file.name for file in holders if file.present and is_settled(file)]
    return [gained.pop(0) if gained and is_lost(txn.files.get(name)) else name for name in consent.names]
