"""Each topic's size and main recordings, counted from the speech that an audience may hear."""

import numpy as np

from zrstream.encoder.passage import voice_gap
from zrstream.index.query.audience import Audience
from zrstream.index.query.timeline import main_topics
from zrstream.index.store.records import Outline
from zrstream.index.store.transaction import Transaction

MAIN_RECORDINGS = 10
MOSTLY = 0.8
VOICES = 200  # the most passages of a topic whose voices are compared
ONE_VOICE_GAP = 0.5


def count_topics(txn: Transaction) -> None:
    """Bring the snapshot's counts up to date, after a fit or a change in who may hear what."""
    if (snapshot := txn.snapshot) is None:
        return
    restricts = any(consent.kind == "restriction" for consent in txn.consents.values())
    same = not restricts and [topic.clips for topic in snapshot.public] == [topic.clips for topic in snapshot.topics]
    snapshot.topics = _counted(Audience(txn), snapshot.topics)
    snapshot.public = snapshot.topics if same else _counted(Audience(txn, public=True), snapshot.public)
    txn.snapshots["snapshot"] = snapshot


def _counted(audience: Audience, outlines: list[Outline]) -> list[Outline]:
    recordings, rows = main_topics(audience)
    counted, total = [], rows["frames"].sum() or 1
    for outline in outlines:
        own = rows[rows["topic"] == outline.id]
        heard, which = np.unique(own["recording"], return_inverse=True)
        speech = np.bincount(which, own["frames"] * own["weight"])
        main = [recordings[n].id for n in heard[np.argsort(-speech, kind="stable")[:MAIN_RECORDINGS]]]
        alone = main and speech.max() >= MOSTLY * speech.sum()
        passages, share = own["passage"].tolist(), float(own["frames"].sum() / total)
        rests_on = "one recording" if alone else "one voice" if _is_one_voice(audience.txn, passages) else ""
        counted.append(Outline(outline.id, outline.clips, share, len(heard), main, rests_on))
    return sorted(counted, key=lambda outline: -outline.share)


def _is_one_voice(txn: Transaction, passages: list[int]) -> bool:
    if not (passages := passages[:: len(passages) // VOICES + 1]):
        return False
    voices = txn.voices.joined(passages).reshape(len(passages), -1)
    return bool(((voice_gap(voices[:, None], voices) < ONE_VOICE_GAP).mean(axis=1) >= MOSTLY).any())
