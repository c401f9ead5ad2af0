"""Extending a user's labels to the other recordings."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from zrstream.errors import UsageError
from zrstream.index.query import queries
from zrstream.index.query.catalogue import match_labels, too_few
from zrstream.index.refresh.inventory import Inventory
from zrstream.index.store.database import Store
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
    accuracy: float | None  # in cross-validation; None if no label has two recordings
    tested: int  # the recordings that it rests on
    labels: dict[str, int]  # how many recordings were given each
    skipped: dict[str, str]  # why each of these names was of no use


def classify(store: Store, given: Mapping[str, str]) -> Classification:
    with store.read() as txn:
        if not queries.topics(txn):
            raise UsageError(queries.why_no_topics(txn))
        matched = match_labels(txn, given)
    digests, rows = recording_features(store)
    row_of = {digest: row for row, digest in enumerate(digests)}
    known = {row_of[digest]: label for digest, label in matched.labels.items() if digest in row_of}
    labels, numbers = np.unique(np.array(list(known.values()), object), return_inverse=True)
    if len(labels) < 2:
        raise too_few(matched, "recordings with two different labels")
    if len(labels) > MAX_LABELS:
        raise UsageError(f"there are {len(labels)} different labels; the limit is {MAX_LABELS}")
    classes = np.full(len(digests), -1)
    classes[list(known)] = numbers
    prediction, guesses = classifier.predict(rows, classes), []
    for name, digest in sorted(matched.sources.items()):
        if name in matched.named:
            continue
        if digest in matched.labels:  # a copy of a labelled recording
            guesses.append(Guess(name, matched.labels[digest], 1.0))
        elif (row := row_of.get(digest)) is not None:
            guesses.append(Guess(name, labels[prediction.classes[row]], round(float(prediction.confidences[row]), 4)))
    tested = len(prediction.held_out)
    accuracy = float(prediction.held_out.mean()) if tested else None
    return Classification(guesses, accuracy, tested, matched.counts(), matched.skipped)


def recording_features(store: Store) -> tuple[list[str], Sparse]:
    """The digests of the recordings that have a term or a topic, and a row for each."""
    with store.read() as txn:
        inventory, recordings = Inventory.of(txn), queries.indexed(txn)
        topics = [dict(queries.recording_topics(txn, recording)) for recording in recordings]
    ids = sorted(set().union(*topics))
    mixtures = np.array([[weights.get(topic, 0.0) for topic in ids] for weights in topics])
    bags = bags_of_terms(inventory.evidence()[0], inventory.passages, inventory.sizes)
    row_of = {recording.digest: row for row, recording in enumerate(recordings)}
    owners = np.array([row_of[info.digest] for info in inventory.infos.values()])
    members = count(owners, np.arange(len(owners)), (len(recordings), len(owners)))
    rows = classifier.features(weigh(members @ bags.counts, bags.weights), mixtures)
    kept = np.flatnonzero(np.diff(rows.indptr))
    return [recordings[row].digest for row in kept], rows[kept]
