"""What people have decided, and where each decision now stands."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from zrstream.extent import ENDLESS
from zrstream.index.decisions import anchors, labels
from zrstream.index.query.audience import Audience
from zrstream.index.query.written import placed, written
from zrstream.index.store.records import LINE_KINDS, Correction, Label, Line, LineKind, Place, Transcript, printable
from zrstream.index.store.transaction import Transaction
from zrstream.timebase import FRAME_RATE

NO_PLACE = "no place"


@dataclass(frozen=True)
class Decision:
    id: int | str
    time: int
    kind: str
    text: str
    place: str  # the topic or term that has a label; NO_PLACE; or "in force"
    file: str  # the first that it is anchored to
    start: float | str
    end: float | str


def decisions(txn: Transaction) -> list[Decision]:
    """The earliest first."""
    places = _places(txn)
    made: list[Label | Correction] = [*txn.labels.values(), *txn.corrections.values()]
    found = [_described(txn, each, places.get(each.id, NO_PLACE)) for each in made]
    for consent in txn.consents.values():
        name = printable(consent.names[0]) if consent.names else ""
        found.append(
            Decision(consent.id, round(consent.time), consent.kind, "", "in force", name, *_seconds(consent.stretch))
        )
    return sorted([*found, *_lines(txn)], key=lambda decision: decision.time)


def _lines(txn: Transaction) -> Iterator[Decision]:
    """Each transcript, by its file's name and its first sentence; each typed sentence; each mark."""
    files = {each.id: each for each in txn.transcripts.values()}
    for kind in LINE_KINDS:
        first = {line.id: (of, line) for of, line in reversed(written(Audience(txn), kind))}
        for number, line in sorted({line.id: line for own in txn.lines[kind].values() for line in own}.items()):
            decision = _unplaced_line(kind, line, files.get(number))
            if number in first:
                of, there = first[number]
                start, end = _seconds((there.start, there.end))
                decision = replace(decision, place="in force", file=printable(of.name), start=start, end=end)
            yield decision


def _unplaced_line(kind: LineKind, line: Line, file: Transcript | None) -> Decision:
    what = "sentence" if kind == "sentences" else "wrong word" if line.wrong else "word"
    time, what, text = (file.time, "transcript", printable(file.source)) if file else (line.time, what, line.text)
    return Decision(line.id, round(time), what, text, NO_PLACE, "", "", "")


def _lost_lines(txn: Transaction) -> Iterator[Decision]:
    """Those whose speech is heard nowhere. A transcript is one if that is so of all that it has for a recording."""
    for kind in LINE_KINDS:
        lost: dict[int, Line] = {}
        for sound in (each for each in txn.lines[kind].keys() if each in txn.relations):  # noqa: SIM118
            heard = {line.id for _, own in placed(Audience(txn), sound, kind) for line in own}
            lost |= {line.id: line for line in txn.lines[kind][sound] if line.id not in heard}
        files = {each.id: each for each in txn.transcripts.values()} if lost else {}
        yield from (_unplaced_line(kind, line, files.get(number)) for number, line in sorted(lost.items()))


def unplaced(txn: Transaction) -> list[Decision]:
    """The decisions that nothing has at present. A name that another label gives its topic has a place."""
    places = _places(txn)
    homeless: list[Label | Correction] = [txn.labels[each] for each in sorted({*txn.labels.keys()} - {*places})]
    homeless += [txn.corrections[each] for each in sorted({*txn.corrections.keys()} - {*places})]
    given = {labels.label_key(label.text) for label in txn.placed["topic"].values() if label.label in places}
    return [
        _described(txn, each, NO_PLACE)
        for each in homeless
        if not (isinstance(each, Label) and each.kind == "topic" and labels.label_key(each.text) in given)
    ] + list(_lost_lines(txn))


def _places(txn: Transaction) -> dict[int, str]:
    snapshot = txn.snapshot
    current = {topic.id for topic in snapshot.topics if topic.recordings} if snapshot else set()
    places = {label.label: f"topic {number}" for number, label in txn.placed["topic"].items() if number in current}
    for group in (each for each in (snapshot.groups if snapshot else []) if current.intersection(each.topics)):
        places[labels.of(txn, group.kind, group.id).label] = f"{group.kind} {group.id}"
    places |= {label.label: f"term {number}" for number, label in txn.placed["term"].items()}
    return places | dict.fromkeys(snapshot.corrections if snapshot else [], "in force")


def _described(txn: Transaction, decision: Label | Correction, place: str) -> Decision:
    anchored: list[Place] = decision.places if isinstance(decision, Label) else decision.first
    kind, text = str(decision.kind), ""
    if isinstance(decision, Label):
        kind, text = "hidden term" if decision.hidden else f"{decision.kind} label", decision.text
    first = next((found for each in anchored for found in anchors.resolved(txn, [each])), None)
    name = printable(txn.recordings[first.sound].name) if first else ""
    return Decision(
        decision.id,
        round(decision.time),
        kind,
        text,
        place,
        name,
        *_seconds((first.start, first.end) if first else None),
    )


def _seconds(extent: tuple[int, int] | None) -> tuple[float | str, float | str]:
    start, end = extent or (ENDLESS, ENDLESS)
    return "" if start >= ENDLESS else start / FRAME_RATE, "" if end >= ENDLESS else end / FRAME_RATE
