"""A recording's topics, terms and sentences as tiers: spans in order that never overlap."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from zrstream.errors import UsageError
from zrstream.extent import touches
from zrstream.graph.occurrence import Occurrences
from zrstream.index.decisions import labels
from zrstream.index.decisions.lines import original_of
from zrstream.index.ingest.file_states import recordings_of
from zrstream.index.query import queries
from zrstream.index.query.audience import Asking, Audience
from zrstream.index.query.hearing import sources_for
from zrstream.index.query.long_tables import listed
from zrstream.index.query.names import Names
from zrstream.index.query.sentences import Sentence, sentences
from zrstream.index.query.spellings import Words, as_guess
from zrstream.index.query.timeline import timeline
from zrstream.index.store.records import Recording, printable
from zrstream.span import pack
from zrstream.timebase import FRAME_RATE

Tier = list[tuple[float, float, str]]  # start, end and text

JOINED_S = 30  # stretches of one topic with less than this between them are one span
KEYWORDS = 3  # in place of the name of a topic that has none


@dataclass(frozen=True)
class Annotation:
    media: Path
    seconds: float
    topics: Tier
    terms: Tier
    transcript: Tier = field(default_factory=list)  # what people wrote
    draft: Tier = field(default_factory=list)  # guesses at the other utterances


def annotations(
    asking: Asking, names: list[str], unnamed: bool, text: bool
) -> dict[tuple[str, str], Callable[[], Annotation]]:
    with asking() as audience:
        recordings, words = _annotated(audience, names), Words(audience)
        found = listed(words)
        found = found[~np.isin(found["term"], labels.hidden_terms(audience.txn))]
        if not unnamed:
            found = found[np.isin(found["term"], [term for terms in words.named.values() for term in terms])]
        texts = {term: words.texts(term) for term in np.unique(found["term"]).tolist()}
        titles = {topic.id: _title(topic) for topic in queries.topics(audience)}
    spans = found["span"].copy()

    def make(sound: str) -> Annotation:
        with asking() as audience:
            if (recording := audience.txn.recordings.get(sound)) is None or not audience.knows(recording):
                raise UsageError("a recording was withdrawn or replaced meanwhile: export again")
            passages = original_of(audience.txn, recording)[0].passages
            edges = np.searchsorted(spans, [[pack(each, 0, 0), pack(each + 1, 0, 0)] for each in passages])
            terms = [span for start, stop in edges for span in _terms(audience, recording, found[start:stop], texts)]
            said = sentences(audience, recording, blank=False) if text else []
            sources = sources_for(audience, recording)
            return Annotation(
                sources[0].path if sources else Path(audience.txn.header.folder, recording.name),
                recording.seconds,
                _topics(audience, recording, titles),
                terms,
                *(_in_turn([each for each in said if each.guessed == guessed]) for guessed in (False, True)),
            )

    return {(name, recording.channel): partial(make, recording.id) for name, recording in recordings}


def _annotated(audience: Audience, names: list[str]) -> list[tuple[str, Recording]]:
    """With their names: the recordings of the named files, which may be copies, or else all that are not."""
    found, finder = [], Names(audience)
    for file in map(finder.find, names):
        own = filter(audience.knows, recordings_of(audience.txn, file.digest))
        if not (heard := [each for each in own if original_of(audience.txn, each)[0].passages]) or file.withdrawn:
            raise UsageError(f"{printable(file.name)} has nothing to export: it is {file.state} ({file.reason})")
        found += [(file.name, each) for each in heard]
    return found or [(each.name, each) for each in audience.recordings()]


def _title(topic: queries.Topic) -> str:
    keywords = ", ".join(map(str, topic.keywords[:KEYWORDS]))
    return f"topic {topic.id}: {keywords}" if keywords else f"topic {topic.id}"


def _topics(audience: Audience, recording: Recording, titles: dict[int, str]) -> Tier:
    tier, closed = Tier(), audience.closed(recording)
    for stretch in map(queries.stretch_of, timeline(audience, recording)):
        topic = stretch.topic
        text = labels.of(audience.txn, "topic", topic).text or titles.get(topic, f"topic {topic}")
        joined = tier and tier[-1][2] == text and stretch.start - tier[-1][1] < JOINED_S
        joined = joined and not touches(round(tier[-1][1] * FRAME_RATE), round(stretch.start * FRAME_RATE), closed)
        tier.append((tier.pop()[0] if joined else stretch.start, stretch.end, text))
    return tier


def _terms(
    audience: Audience, recording: Recording, occurrences: Occurrences, texts: dict[int, tuple[str, str]]
) -> Tier:
    """Of one passage. Where terms overlap, one with a label wins, and then the better fit."""
    options, offset = [], original_of(audience.txn, recording)[1]
    for _, rows, starts, ends in audience.locate(occurrences["span"]):
        starts, ends = starts - offset, ends - offset
        own = (starts >= 0) & (ends <= recording.frames) & audience.allows(recording, starts, ends)
        for (_, term, fit, _), start, end in zip(
            occurrences[rows[own]].tolist(), starts[own].tolist(), ends[own].tolist(), strict=True
        ):
            label, spelling = texts[term]
            text = label or f"term {term}" + f": {as_guess(spelling)}" * bool(spelling)
            options.append((not label, -fit, start, end, text))
    taken, tier = set[int](), []
    for *_, start, end, text in sorted(options):
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            tier.append((start / FRAME_RATE, end / FRAME_RATE, text))
    return sorted(tier)


def _in_turn(said: list[Sentence]) -> Tier:
    """Sentences that overlap, as two speakers' may, become one span."""
    tier = Tier()
    for each in said:
        if tier and each.start < tier[-1][1]:
            start, end, text = tier.pop()
            tier.append((start, max(end, each.end), f"{text} / {each.text}"))
        else:
            tier.append((each.start, each.end, each.text))
    return tier
