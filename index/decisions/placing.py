"""Finding, among newly published topics and terms, the one that each label was given for."""

from collections import Counter

import numpy as np
from msgspec.structs import replace

from zrstream.arrays import Ints
from zrstream.graph.occurrence import OCCURRENCE, SURE, VOUCHED, Occurrences, confidence, sure
from zrstream.index.decisions import anchors
from zrstream.index.decisions.membership import Membership
from zrstream.index.store.records import Label, LabelKind, Line, Place, Placed
from zrstream.index.store.speech import rows_in
from zrstream.index.store.transaction import Transaction
from zrstream.span import length_of, pack, passage_of, position_of, run_of, spans_touch

MIN_SHARE = 1 / 3  # of a label's speech, for a topic to take it
LOYALTY = 2.0  # a label leaves its topic only for one that suits it this much better
SAME_PLACE = 0.6  # intersection over union
SAME_WORD = 0.7  # the same, for a term to be the word that was marked
MAX_GROWTH = 2  # another term, larger than this many times the labelled one, may be of another word
FIRM = SURE + 0.06  # unless what was heard fits it this well
MIN_WORD_FRAMES, MAX_WORD_FRAMES = 8, 255


def place_topic_labels(txn: Transaction) -> None:
    """Each topic, and each group of them, takes the label whose speech it is most like. The rest wait."""
    if labels := [label for label in txn.labels.values() if label.kind != "term"]:
        topics = Membership.of_topics(txn)
        for kind in {label.kind for label in labels}:
            _place(txn, kind, [label for label in labels if label.kind == kind], topics.grouped(txn, kind))


def _place(txn: Transaction, kind: LabelKind, labels: list[Label], topics: Membership) -> None:
    offers = []
    for label in labels:
        shared = topics.shared(anchors.resolved(txn, label.places))
        was_placed = (txn.placed[kind].get(label.number) or Placed()).label == label.id
        if not shared and was_placed and label.number in topics.sizes:  # the topic has outlived that speech
            offers.append((0.0, label.id, label.number))
        for topic, frames in shared.items():
            loyalty = LOYALTY if was_placed and topic == label.number else 1.0
            if loyalty * frames >= MIN_SHARE * shared.total():
                offers.append((-loyalty * frames**2 / shared.total() / topics.sizes[topic], label.id, topic))
    txn.placed[kind].clear()
    waiting = {label.id: label for label in labels}
    for _, label_id, topic in sorted(offers):
        if label_id in waiting and topic not in txn.placed[kind]:
            _put(txn, waiting.pop(label_id), topic)


def place_term_labels(txn: Transaction, sizes: Ints) -> None:
    """A label goes to the term that holds what was heard. Failing that, those places become a term of their own.

    `sizes` count each id's occurrences.
    """

    def is_free(term: int) -> bool:
        return not sizes[term : term + 1].any() and term not in txn.placed["term"]

    txn.placed["term"].clear()
    for label in [label for label in txn.labels.values() if label.kind == "term"]:
        if not (spans := spans_of(txn, label.places)):
            continue
        if (term := _term_of(txn, label, spans, sizes)) is None:
            if not is_free(term := label.number):
                term, txn.header.next_term = txn.header.next_term, txn.header.next_term + 1
            _found_term(txn, term, spans)
        elif is_free(label.number) and term != label.number:
            txn.successors["term"][label.number] = term
        if label.text:
            _vouch(txn, term, spans)
        _put(txn, label, term)


def spans_of(txn: Transaction, places: list[Place]) -> list[int]:
    """The spans of those words that are still heard."""
    spans = []
    for place in anchors.resolved(txn, places):
        for passage, start, end in rows_in(txn, txn.recordings[place.sound], (place.start, place.end)):
            blanks = [run_of(passage, *blank) for blank in txn.blanks.get(passage) or []]
            if max(MIN_WORD_FRAMES, (place.end - place.start) / 2) <= end - start <= MAX_WORD_FRAMES:
                spans += [] if spans_touch(span := pack(passage, start, end), blanks) else [int(span)]
    return list(dict.fromkeys(spans))


def _term_of(txn: Transaction, label: Label, spans: list[int], sizes: Ints) -> int | None:
    votes, weight = Counter[int](), dict[int, float]()
    for span in spans:
        found = _occurrences_at(txn, span, SAME_PLACE)
        for term, sureness in dict(zip(found["term"].tolist(), confidence(found).tolist(), strict=True)).items():
            votes[term], weight[term] = votes[term] + 1, weight.get(term, 0) + sureness
    if 2 * votes[label.number] > len(spans) and label.number not in txn.placed["term"]:
        return label.number
    for term, count in votes.most_common():
        alike = sizes[term : term + 1].sum() <= MAX_GROWTH * label.size or weight[term] >= FIRM * count
        if 2 * count > len(spans) and alike and term not in txn.placed["term"]:
            return term
    return None


def _occurrences_at(txn: Transaction, span: int, agreement: float) -> Occurrences:
    if (found := txn.occurrences.get(passage_of(span))) is None:
        return np.zeros(0, OCCURRENCE)
    starts, lengths, start = position_of(found["span"]), length_of(found["span"]), position_of(span)
    shared = np.minimum(starts + lengths, start + length_of(span)) - np.maximum(starts, start)
    return found[shared >= agreement * (lengths + length_of(span) - shared)]


def _vouch(txn: Transaction, term: int, spans: list[int]) -> None:
    """The places that a person named must not all be left out of the term's lists as doubtful."""
    there = np.concatenate([_occurrences_at(txn, span, SAME_PLACE) for span in spans])
    if len(sure(own := there[there["term"] == term])):
        return
    for passage in set(passage_of(own["span"]).tolist()):
        found = txn.occurrences[passage].copy()
        found["fit"][(found["term"] == term) & np.isin(found["span"], own["span"])] = VOUCHED
        txn.occurrences[passage] = found


def place_marks(txn: Transaction) -> None:
    for sound, old in list(txn.lines["marks"].items()):
        if (new := [placed_mark(txn, sound, mark) for mark in old]) != old:
            txn.lines["marks"][sound] = new


def placed_mark(txn: Transaction, sound: str, mark: Line) -> Line:
    """With the terms that are surely said there."""
    there = (_occurrences_at(txn, span, SAME_WORD) for span in spans_of(txn, [Place(sound, mark.start, mark.end)]))
    terms = {term for found in there for term in found["term"][confidence(found) >= SURE].tolist()}
    return replace(mark, terms=tuple(sorted(terms)))


def _found_term(txn: Transaction, term: int, spans: list[int]) -> None:
    txn.successors["term"].discard(term)
    for span in spans:
        old, new = txn.occurrences.get(passage_of(span)), np.array([(span, term, VOUCHED, False)], OCCURRENCE)
        txn.occurrences[passage_of(span)] = new if old is None else np.insert(old, old["span"].searchsorted(span), new)


def _put(txn: Transaction, label: Label, number: int) -> None:
    txn.placed[label.kind][number] = Placed(label.text, label.hidden, label.id)
    if label.number != number:
        label.number = number
        txn.labels[label.id] = label
