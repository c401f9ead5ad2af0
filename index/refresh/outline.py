"""Each topic's size and main recordings, counted from the speech that an audience may hear."""

from collections import Counter, defaultdict

from zrstream.encoder.passage import voice_gap
from zrstream.index.query.audience import Audience
from zrstream.index.query.timeline import stretches_of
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
    frames: dict[int, float] = defaultdict(float)
    speech: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    passages = defaultdict(list)
    for passage in audience.txn.mixtures.keys():  # noqa: SIM118
        for stretch in stretches_of(audience, passage, main_only=True):
            (topic, weight), recording = stretch.topics[0], stretch.recording.id
            frames[topic] += stretch.frames
            speech[topic][recording] += stretch.frames * weight
            passages[topic].append(passage)
    counted, total = [], sum(frames.values()) or 1
    for topic, clips in ((outline.id, outline.clips) for outline in outlines):
        main = Counter(speech[topic]).most_common(MAIN_RECORDINGS)
        alone = main and main[0][1] >= MOSTLY * sum(speech[topic].values())
        rests_on = "one recording" if alone else "one voice" if _is_one_voice(audience.txn, passages[topic]) else ""
        counted.append(
            Outline(topic, clips, frames[topic] / total, len(speech[topic]), [each for each, _ in main], rests_on)
        )
    return sorted(counted, key=lambda outline: -outline.share)


def _is_one_voice(txn: Transaction, passages: list[int]) -> bool:
    if not (passages := passages[:: len(passages) // VOICES + 1]):
        return False
    voices = txn.voices.joined(passages).reshape(len(passages), -1)
    return bool(((voice_gap(voices[:, None], voices) < ONE_VOICE_GAP).mean(axis=1) >= MOSTLY).any())
