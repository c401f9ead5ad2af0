"""What withdrawals and restrictions cover, and bringing the store into line with that."""

from collections.abc import Iterable

import numpy as np

from zrstream.extent import Extent, merged, touches, without
from zrstream.index.decisions import anchors, unlearning
from zrstream.index.ingest import erase, file_states
from zrstream.index.ingest.file_states import WHOLE, is_whole
from zrstream.index.store.ledger import sounds_of
from zrstream.index.store.records import Consent, Place, Recording, Relation
from zrstream.index.store.transaction import Transaction

STRAY_FRAMES = 10  # an excerpt with no more speech than this outside a stretch is a copy of that stretch


def claims_of(txn: Transaction, consent: Consent, only: set[str] | None = None) -> dict[str, list[Extent]]:
    """The extents that it covers in each recording, or in each of `only`."""

    def related(sound: str) -> dict[str, Relation]:
        relations = txn.relations.get(sound) or {}
        return {each: r for each, r in relations.items() if (only is None or each in only) and each in txn.recordings}

    claims: dict[str, list[Extent]] = {}
    for place in consent.places:
        for recording, relation in related(place.sound).items():
            claims[recording] = merged([*claims.get(recording, []), *_claim(txn, consent, place, recording, relation)])
    for sound in consent.originals:
        copies = [each for each, relation in related(sound).items() if relation.within and relation.holds]
        claims |= {
            each: WHOLE for each in (sound, *copies) if each in txn.recordings and (only is None or each in only)
        }
    admitted = {each for sound in consent.admitted for each, relation in related(sound).items() if relation.same}
    return {recording: extents for recording, extents in claims.items() if extents and recording not in admitted}


def _claim(txn: Transaction, consent: Consent, place: Place, recording: str, relation: Relation) -> list[Extent]:
    if consent.stretch is None:
        goes_whole = consent.kind == "withdrawal" and relation.holds and relation.substantial
        return WHOLE if relation.within or goes_whole else anchors.projected(place, relation)
    extents = [(place.start, place.end)] if recording == place.sound else anchors.projected(place, relation)
    speech = np.flatnonzero(txn.fingerprints[recording])
    outside = np.count_nonzero(~touches(speech, speech + 1, extents))
    return WHOLE if extents and not relation.holds and outside <= STRAY_FRAMES else extents


def whole_copies(txn: Transaction, sounds: Iterable[str]) -> set[str]:
    """The digests of the contents that hold nothing but these sounds, each whole."""
    relations = (item for sound in sounds for item in (txn.relations.get(sound) or {}).items())
    copies = {each for each, relation in relations if relation.within and relation.holds and each in txn.recordings}
    digests = {txn.recordings[each].content for each in copies}
    return {digest for digest in digests if copies.issuperset(txn.contents[digest].recordings)}


def reach(txn: Transaction, consents: Iterable[Consent]) -> set[str]:
    """The recordings that these may have a say in."""
    sounds = {sound for consent in consents for sound in sounds_of(consent)}
    return {each for sound in sounds for each in (sound, *(txn.relations.get(sound) or {})) if each in txn.recordings}


def covered(txn: Transaction, recordings: set[str]) -> dict[tuple[str, str], list[Extent]]:
    """By recording and kind, what all consents together cover."""
    total: dict[tuple[str, str], list[Extent]] = {}
    for consent in txn.consents.values():
        for recording, extents in claims_of(txn, consent, recordings).items():
            total[recording, consent.kind] = merged([*total.get((recording, consent.kind), []), *extents])
    return total


def enforce(txn: Transaction, recordings: set[str]) -> None:
    """Erase what is now withdrawn in these recordings, and queue what no longer is."""
    total, changed, restricted = covered(txn, recordings), {}, set()
    for each in sorted(recordings):  # all are marked first, or the copies of one that goes would be queued
        recording = txn.recordings[each]
        now = total.get((each, "withdrawal"), []), total.get((each, "restriction"), [])
        if now != (recording.withdrawn, recording.restricted):
            changed[each] = without(now[0], recording.withdrawn)
            restricted |= {each} if without(now[1], recording.restricted) else set()
            recording.withdrawn, recording.restricted = now
            txn.recordings[each] = recording
    for each, newly_withdrawn in changed.items():
        recording = txn.recordings[each]
        if newly_withdrawn:
            _withdraw(txn, recording)
        file_states.save_recording(txn, recording)
    if restricted:
        unlearning.restrict(txn, restricted)
    if withdrawn := {each for each, newly_withdrawn in changed.items() if newly_withdrawn}:
        unlearning.withdraw(txn, withdrawn)


def _withdraw(txn: Transaction, recording: Recording) -> None:
    had_speech, erasures = bool(recording.passages), txn.header.erasures
    erase.erase_speech(txn, recording, recording.withdrawn)
    if is_whole(recording.withdrawn) or (had_speech and not recording.passages):
        erase.part_from_copies(txn, recording)
    txn.header.unpurged |= txn.header.erasures != erasures
    txn.header.unswept = True


def _withdraw_from_replaced(txn: Transaction, withdrawals: list[Consent]) -> None:
    """What was written for audio that has since been edited or replaced goes as it would with that audio."""
    gone = sorted(set[str]().union(*(table.keys() for table in txn.lines.values())) - {*txn.recordings.keys()})
    for consent in withdrawals if gone else []:
        for place in consent.places:
            for sound, relation in anchors.compared(txn, place.sound, gone).items():
                if sound not in consent.admitted:
                    whole = is_whole(_claim(txn, consent, place, sound, relation))
                    unlearning.withdraw_replaced(txn, sound, anchors.projected(place, relation), whole)


def mark_names(txn: Transaction, names: Iterable[str]) -> None:
    """Record in each of these files whether its very name is withdrawn or restricted."""
    held = {
        (name, consent.kind) for consent in txn.consents.values() if consent.stretch is None for name in consent.names
    }
    for name in names:
        now = (name, "withdrawal") in held, (name, "restriction") in held
        if (file := txn.files.get(name)) is None or now == (file.withdrawn, file.restricted):
            continue
        file.withdrawn, file.restricted = now
        file_states.save_file(txn, file)
        if file.digest:
            file_states.save_content(txn, txn.contents[file.digest])
        elif not (file.present or any(now)):
            file_states.drop_file(txn, name)


def save(txn: Transaction, consents: list[Consent], lifted: list[Consent] | None = None, when: float = 0.0) -> None:
    """Store new or changed consents, lift others, and bring the store into line."""
    lifted = lifted or []
    old = [known for consent in consents if (known := txn.consents.get(consent.id))]
    for consent in consents:
        txn.consents[consent.id] = consent
    for consent in lifted:
        txn.consents.discard(consent.id)
        txn.lifted[consent.id], txn.header.unswept = when, True
    txn.header.consents += 1
    anchors.follow(txn, (sound for consent in consents for sound in sounds_of(consent)))
    enforce(txn, reach(txn, everything := consents + old + lifted))
    if withdrawals := [consent for consent in consents if consent.kind == "withdrawal"]:
        _withdraw_from_replaced(txn, withdrawals)
        unlearning.withdraw(txn, set())
    mark_names(txn, dict.fromkeys(name for consent in everything for name in consent.names))
