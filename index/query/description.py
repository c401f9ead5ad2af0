"""What a catalogue can say of its items: their topics and keywords, and the subjects that similar speech was given."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zrstream.errors import UsageError
from zrstream.index.query import queries
from zrstream.index.query.audience import Asking, Audience
from zrstream.index.query.catalogue import recordings_by_name
from zrstream.index.query.classification import MAX_LABELS, features
from zrstream.index.query.spellings import Keyword, Words
from zrstream.index.query.timeline import Mixed, timeline
from zrstream.index.store.records import Place, Recording
from zrstream.timebase import FRAME_RATE
from zrstream.topics import classifier

MIN_SHARE, MIN_SECONDS = 0.1, 60  # of an item's speech: a topic or a subject needs either
MIN_CONFIDENCE, ABOVE_CHANCE = 0.5, 0.15  # of two subjects, one always has half
KEYWORDS = 10


@dataclass(frozen=True)
class Description:
    topics: list[tuple[queries.Topic, float]]  # with their shares of the speech, the largest first
    keywords: list[Keyword]  # those of the topics that are said in it
    subjects: list[tuple[str, float]]  # proposed, with their confidence; none that it was given


@dataclass(frozen=True)
class Part:
    """All of a recording's speech on one topic."""

    recording: Recording
    topic: int
    stretches: list[Mixed]

    @property
    def seconds(self) -> float:
        return sum(stretch.frames for stretch in self.stretches) / FRAME_RATE


def describe(asking: Asking, items: Sequence[tuple[Sequence[str], Sequence[str]]]) -> list[Description]:
    with asking() as audience:
        if not (topics := {topic.id: topic for topic in queries.topics(audience)}):
            raise UsageError(queries.why_no_topics(audience.txn))
        parts = [part for recording in audience.recordings() for part in _parts(audience, recording)]
        rows_of, named = defaultdict(list), recordings_by_name(audience)
        for row, part in enumerate(parts):
            rows_of[part.recording.id].append(row)
        sounds = ({each.id for file in files for each in named.get(file, [])} for files, _ in items)
        own = [sorted(row for sound in each for row in rows_of[sound]) for each in sounds]
        guesses = _guesses(audience, parts, [(rows, given) for rows, (_, given) in zip(own, items, strict=True)])
        words, found = Words(audience), []
        for rows, (_, given) in zip(own, items, strict=True):
            mine = [parts[row] for row in rows]
            main = [(topics[n], share) for n, share in _notable(mine, [part.topic for part in mine]) if n in topics]
            subjects = _subjects(mine, [guesses[row] for row in rows], given) if guesses else []
            found.append(Description(main, _said(words, mine, [topic for topic, _ in main]), subjects))
        return found


def _parts(audience: Audience, recording: Recording) -> list[Part]:
    stretches = defaultdict(list)
    for stretch in timeline(audience, recording):
        stretches[stretch.topics[0][0]].append(stretch)
    return [Part(recording, topic, own) for topic, own in stretches.items()]


def _notable(parts: list[Part], keys: list[int]) -> list[tuple[int, float]]:
    """The keys that have most of the parts' speech, or enough of it, with their shares."""
    seconds = defaultdict[int, float](float)
    for part, key in zip(parts, keys, strict=True):
        seconds[key] += part.seconds
    total, ranked = sum(seconds.values()), sorted(seconds, key=lambda key: -seconds[key])
    least = min(MIN_SECONDS, MIN_SHARE * total, max(seconds.values(), default=0))
    return [(key, round(seconds[key] / total, 2)) for key in ranked if seconds[key] >= least]


def _said(words: Words, parts: list[Part], topics: list[queries.Topic]) -> list[Keyword]:
    """The best keyword of each topic, then the next of each, that is heard in the parts."""
    audience, ranked = words.audience, [each for topic in topics for each in enumerate(topic.keywords)]
    wanted, heard = [term for _, keyword in ranked for term in words.namesakes(keyword.term)], set[int]()
    for passage in {passage for part in parts for passage in part.recording.passages if wanted}:
        if (found := audience.txn.occurrences.get(passage)) is not None:
            found = found[np.isin(found["term"], wanted)]
            heard.update(found["term"][audience.hears(passage, found["span"])].tolist())
    said = (each for _, each in sorted(ranked, key=lambda each: each[0]) if heard & {*words.namesakes(each.term)})
    return words.keywords(each.term for each in said)[:KEYWORDS]


def _guesses(
    audience: Audience, parts: list[Part], items: list[tuple[list[int], Sequence[str]]]
) -> list[tuple[str, float]]:
    """A subject and its confidence for each part, 0 if it is low; nothing without two subjects to learn from."""
    examples = _examples(parts, [(rows, given) for rows, given in items if rows and given])
    subjects = [subject for subject, _ in Counter(examples.values()).most_common(MAX_LABELS)]
    if len(subjects) < 2:
        return []
    numbers, spans = {subject: n for n, subject in enumerate(subjects)}, defaultdict[str, list[tuple[int, ...]]](list)
    for row, part in enumerate(parts):
        spans[part.recording.id] += [(stretch.start, stretch.end, row) for stretch in part.stretches]

    def row_at(place: Place) -> int:
        middle = (place.start + place.end) // 2
        return next((row for start, end, row in spans[place.sound] if start <= middle < end), -1)

    classes = np.array([numbers.get(examples.get(row, ""), -1) for row in range(len(parts))])
    rows = features(audience.txn, [part.stretches for part in parts], row_at)
    guessed = classifier.predict(classifier.condensed(rows, classes), classes)
    least = max(MIN_CONFIDENCE, 1 / len(subjects) + ABOVE_CHANCE)
    chances = np.where(guessed.confidences >= least, guessed.confidences, 0).tolist()
    return [(subjects[n], chance) for n, chance in zip(guessed.classes, chances, strict=True)]


def _examples(parts: list[Part], items: list[tuple[list[int], Sequence[str]]]) -> dict[int, str]:
    """The parts that stand for a subject. A catalogue does not say which part of a tape is on which of its subjects.

    So each subject takes the part whose topic goes with it most across the catalogue, and the other parts take a
    subject only if it is their topic's likeliest.
    """
    together, of_topic, of_subject = defaultdict[tuple[int, str], float](float), Counter[int](), Counter[str]()
    for rows, given in items:
        total = sum(parts[row].seconds for row in rows)
        of_subject.update(given)
        of_topic.update({parts[row].topic for row in rows})
        for row, subject in ((row, subject) for row in rows for subject in given):
            together[parts[row].topic, subject] += min(1.0, len(given) * parts[row].seconds / total)
    ties = {
        (topic, subject): n * n / (of_topic[topic] * of_subject[subject]) for (topic, subject), n in together.items()
    }
    likeliest = dict(sorted(ties, key=ties.__getitem__))
    examples: dict[int, str] = {}
    for rows, given in items:
        examples |= {row: subject for row in rows if (subject := likeliest[parts[row].topic]) in given}
        for subject in (subject for subject in given if subject not in map(examples.get, rows)):
            if free := [row for row in rows if row not in examples]:
                examples[max(free, key=lambda row: ties[parts[row].topic, subject] * parts[row].seconds)] = subject
    return examples


def _subjects(parts: list[Part], guesses: list[tuple[str, float]], given: Sequence[str]) -> list[tuple[str, float]]:
    names = list(dict.fromkeys(subject for subject, _ in guesses))
    ranked = (names[n] for n, _ in _notable(parts, [names.index(subject) for subject, _ in guesses]))
    chances = {name: max(chance for subject, chance in guesses if subject == name) for name in ranked}
    return [(name, round(chance, 2)) for name, chance in chances.items() if name not in given and chance]
