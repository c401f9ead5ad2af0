"""Extending a user's labels to the other recordings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from zrstream.errors import UsageError
from zrstream.index.query import queries
from zrstream.index.query.audience import Audience
from zrstream.index.query.catalogue import match_labels, too_few
from zrstream.index.query.timeline import Mixed, shares, timeline
from zrstream.index.refresh.inventory import Inventory
from zrstream.index.refresh.stretches import Stretches
from zrstream.index.store.database import Store
from zrstream.index.store.records import Place
from zrstream.index.store.transaction import Transaction
from zrstream.topics import classifier
from zrstream.topics.bag import Sparse, bags_of_terms, count, weigh

MAX_LABELS = 200


@dataclass(frozen=True)
class Guess:
    file: str
    label: str
    confidence: float  # an estimate of the chance that the label is right


@dataclass(frozen=True)
class Classification:
    guesses: list[Guess]  # in order of name
    accuracy: float | None  # in cross-validation; None if there are too few labelled recordings to tell
    tested: int  # the recordings that it rests on
    labels: dict[str, int]  # how many recordings were given each
    skipped: dict[str, str]  # why each of these names was of no use


def classify(store: Store, given: Mapping[str, str], public: bool = False) -> Classification:
    with store.read() as txn:
        if not queries.topics(audience := Audience(txn, public)):
            raise UsageError(queries.why_no_topics(txn))
        matched = match_labels(audience, given)
    sounds, rows = recording_features(store)
    row_of = {sound: row for row, sound in enumerate(sounds)}
    known = {row_of[sound]: label for sound, label in matched.labels.items() if sound in row_of}
    labels, numbers = np.unique(np.array(list(known.values()), object), return_inverse=True)
    if len(labels) < 2:
        raise too_few(matched, "recordings with two different labels")
    if len(labels) > MAX_LABELS:
        raise UsageError(f"there are {len(labels)} different labels; the limit is {MAX_LABELS}")
    classes = np.full(len(sounds), -1)
    classes[list(known)] = numbers
    prediction, guesses = classifier.predict(classifier.condensed(rows, classes), classes), []
    for name, sound in sorted(matched.sources.items()):
        if name in matched.named:
            continue
        if sound in matched.labels:  # a copy of a labelled recording
            guesses.append(Guess(name, matched.labels[sound], 1.0))
        elif (row := row_of.get(sound)) is not None:
            guesses.append(Guess(name, labels[prediction.classes[row]], round(float(prediction.confidences[row]), 4)))
    tested = len(prediction.held_out)
    accuracy = float(prediction.held_out.mean()) if tested else None
    return Classification(guesses, accuracy, tested, matched.counts(), matched.skipped)


def recording_features(store: Store) -> tuple[list[str], Sparse]:
    """The ids of the recordings that have a term or a topic, and a row for each."""
    with store.read() as txn:
        recordings = (audience := Audience(txn)).recordings()
        row_of = {recording.id: row for row, recording in enumerate(recordings)}
        rows = features(txn, [timeline(audience, each) for each in recordings], lambda at: row_of.get(at.sound, -1))
    kept = np.flatnonzero(np.diff(rows.indptr))
    return [recordings[row].id for row in kept], rows[kept]


def features(txn: Transaction, groups: list[list[Mixed]], row_at: Callable[[Place], int]) -> Sparse:
    """A row for each group of stretches: its topics, and the terms of the places that are in it. -1 is in none."""
    stretches = Stretches.of(txn, inventory := Inventory.of(txn))
    topics = [dict(shares(group)) for group in groups]
    ids = sorted(set().union(*topics))
    mixtures = np.array([[weights.get(topic, 0.0) for topic in ids] for weights in topics])
    bags = bags_of_terms(inventory.evidence()[0], stretches.starts, stretches.sizes)
    owners = np.array([row_at(place) for place in stretches.places])
    members = count(owners[owners >= 0], np.flatnonzero(owners >= 0), (len(groups), len(owners)))
    return classifier.features(weigh(members @ bags.counts, bags.weights), mixtures)
