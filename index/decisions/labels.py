"""People's names for topics and terms. A label is anchored to the speech that it was given for."""

import time
import unicodedata
from collections import defaultdict
from functools import cached_property

from zrstream.errors import UsageError
from zrstream.graph.occurrence import sure
from zrstream.index.decisions.membership import Membership
from zrstream.index.store.records import Label, LabelKind, Place, Placed
from zrstream.index.store.speech import extents_of, occurrences_of
from zrstream.index.store.transaction import Transaction
from zrstream.span import passage_of

MAX_CHARACTERS = 500
TERM_PLACES = 20  # the most typical occurrences stand for a term


def of(txn: Transaction, kind: LabelKind, number: int) -> Placed:
    return txn.placed[kind].get(number) or Placed()


def successor(txn: Transaction, kind: LabelKind, number: int) -> int:
    """The id that now stands for `number`, which is itself unless it has ended."""
    while 0 < number < 1 << 31 and (later := txn.successors[kind].get(number)) is not None:
        number = later
    return number


def hidden_terms(txn: Transaction) -> list[int]:
    return [number for number, label in txn.placed["term"].items() if label.hidden]


def label_key(label: str) -> str:
    """The same for labels that differ only in case, width, spacing or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def namesakes(txn: Transaction) -> list[list[int]]:
    """The groups of topics that have one name."""
    groups = defaultdict(list)
    for number, label in txn.placed["topic"].items():
        groups[label_key(label.text)].append(number)
    return [numbers for numbers in groups.values() if len(numbers) > 1]


class Labeller:
    """Labels in one transaction. One pass over the archive serves all the `terms` that it is told of."""

    def __init__(self, txn: Transaction, terms: list[int]) -> None:
        self._txn, self._terms = txn, terms
        self.sizes: dict[int, int] = {}  # of the terms that `places` has looked up

    def assign(self, kind: LabelKind, number: int, text: str | None = None, hidden: bool | None = None) -> int:
        """Set the text, the hiding or both, of an id or its successor. Returns the id that was labelled."""
        txn = self._txn
        if kind not in txn.placed:
            raise UsageError(f"the kind must be one of {', '.join(txn.placed)}, not {kind!r}")
        if hidden and kind != "term":
            raise UsageError("only a term can be hidden")
        old = of(txn, kind, current) if 0 < (current := successor(txn, kind, number)) < 1 << 31 else Placed()
        new = Placed(old.text if text is None else checked(text), old.hidden if hidden is None else hidden, old.label)
        places = self.places(kind, current)
        if not (places or old.label):
            raise UsageError(f"there is no {kind} {number}")
        if new == old:
            return current
        txn.header.revision += new.hidden != old.hidden
        if new.text or new.hidden:
            new.label = old.label or txn.next_decision()
            places = places or txn.labels[old.label].places
            size = self.sizes.get(current, 0) * (kind == "term")
            txn.labels[new.label] = Label(new.label, kind, time.time(), places, new.text, new.hidden, current, size)
            txn.placed[kind][current] = new
        else:
            txn.labels.discard(old.label)
            txn.placed[kind].discard(current)
        return current

    def places(self, kind: LabelKind, number: int) -> list[Place]:
        return (self._heard if kind == "term" else self._topics.grouped(self._txn, kind).places).get(number, [])

    @cached_property
    def _topics(self) -> Membership:
        return Membership.of_topics(self._txn)

    @cached_property
    def _heard(self) -> dict[int, list[Place]]:
        """What a person is played for each term: its surest occurrences, and the one in a summary."""
        txn, heard = self._txn, dict[int, list[Place]]()
        clips = [clip for topic in (txn.snapshot.topics if txn.snapshot else []) for clip in topic.clips]
        for term, found in occurrences_of(txn, [successor(txn, "term", term) for term in self._terms]).items():
            self.sizes[term] = len(found)
            spans = (best if len(best := sure(found)) else found)["span"][:TERM_PLACES].tolist()
            for clip in (clip for clip in clips if clip.term == term):
                there = found["span"][passage_of(found["span"]) == clip.passage]
                starts, ends = extents_of(txn, clip.passage, there) if len(there) else (there, there)
                spans += there[(starts < clip.end) & (clip.start < ends)].tolist()
            heard[term] = [
                Place(txn.passages[passage_of(span)].recording, *map(int, extents_of(txn, passage_of(span), span)))
                for span in dict.fromkeys(spans)
            ]
        return heard


def checked(text: str, what: str = "label", limit: int = MAX_CHARACTERS) -> str:
    """What a person wrote, on one line."""
    if len(text) > limit:
        raise UsageError(f"a {what} of {len(text)} characters is over the limit of {limit}")
    text = " ".join(text.split())
    if any(unicodedata.category(c) in ("Cc", "Cs") or c in "\ufffe\uffff" for c in text):
        raise UsageError(f"a {what} must be UTF-8 text without control characters")
    return text
