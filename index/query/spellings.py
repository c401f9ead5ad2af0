"""How each term is written: as a person named or confirmed it, or else as a speller guesses."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zrstream.graph.occurrence import Occurrences
from zrstream.index.decisions import labels
from zrstream.index.query.audience import Audience
from zrstream.index.query.spellers import Spellers
from zrstream.index.query.written import Written, core_of, word_key, written
from zrstream.index.store.speech import rows_in
from zrstream.span import Spans, core_runs, run_of, spans_touch
from zrstream.spelling.text import plain

GUESS = "?"  # follows a guess wherever it stands among what people wrote


def as_guess(spelling: str) -> str:
    return spelling and spelling + GUESS


@dataclass(frozen=True)
class Keyword:
    term: int
    text: str
    guessed: bool

    def __str__(self) -> str:
        return as_guess(self.text) if self.guessed else self.text


class Words:
    """The terms' names and spellings, as one audience may know them."""

    def __init__(self, audience: Audience) -> None:
        self.audience, self._txn, self.spellers = audience, audience.txn, Spellers(audience)

    @cached_property
    def marks(self) -> dict[str, Written]:
        """By `word_key`."""
        found = defaultdict[str, Written](list)
        for recording, mark in written(self.audience, "marks"):
            found[word_key(mark.text)].append((recording, mark))
        return dict(found)

    @cached_property
    def _confirmed(self) -> dict[int, str]:
        """For each term, the word that more of its places are marked as than not."""
        votes = defaultdict[int, Counter[str]](Counter)
        for key, mark in ((key, mark) for key, marks in self.marks.items() for _, mark in marks):
            for term in mark.terms:
                votes[term][key] += -1 if mark.wrong else 1
        texts = {key: mark.text for key, marks in self.marks.items() for _, mark in marks if not mark.wrong}
        return {term: texts[own.most_common(1)[0][0]] for term, own in votes.items() if +own}

    @cached_property
    def _labels(self) -> dict[int, str]:
        return self._confirmed | {term: label.text for term, label in self._txn.placed["term"].items() if label.text}

    @cached_property
    def named(self) -> dict[str, list[int]]:
        """The terms that people have given each word, by `label_key`, the oldest first."""
        found = defaultdict(list)
        for term in sorted(self._labels.keys() - labels.hidden_terms(self._txn)):
            found[labels.label_key(self._labels[term])].append(term)
        return dict(found)

    @cached_property
    def _groups(self) -> dict[int, list[int]]:
        return {term: terms for terms in self.named.values() for term in terms}

    def label(self, term: int) -> str:
        """What a person called it, or confirmed it to be."""
        return self._labels.get(term, "")

    def namesakes(self, term: int) -> list[int]:
        """The terms that show as one with it, itself included."""
        return self._groups.get(term, [term])

    def head(self, term: int) -> int:
        return self.namesakes(term)[0]

    def places(self, term: int, parts: list[Occurrences]) -> Occurrences:
        """The occurrences of a term and its namesakes as its own: each place once, none that was rejected."""
        found, marks = np.concatenate(parts), self.marks.get(word_key(self.label(term)), [])
        wrong = [
            run_of(*rows)
            for recording, mark in marks
            for rows in rows_in(self._txn, recording, core_of(mark.start, mark.end))
            if mark.wrong
        ]
        found = found[~spans_touch(found["span"], wrong)]
        if parts[1:]:
            found = found[np.argsort(-found["fit"], kind="stable")]
            found = found[_apart(found["span"])]
        found["term"] = term
        return found

    def spelling(self, term: int) -> str:
        """The stored guess, unless somebody has rejected it."""
        guess = self.spellers.orthography.spellings.get(term)
        if guess is None:
            return ""
        marks = (mark for key in (guess.text, plain(guess.text)) for _, mark in self.marks.get(key, []))
        rejected = any(mark.wrong and term in mark.terms for mark in marks)
        return "" if rejected else guess.text

    def texts(self, term: int) -> tuple[str, str]:
        """Its label, or else its spelling."""
        return (label, "") if (label := self.label(term)) else ("", self.spelling(term))

    def keywords(self, terms: Iterable[int]) -> list[Keyword]:
        """Of those of the terms that have a name or a guess, one for each word. A name wins over a guess."""
        options = [
            Keyword(term, label or self.spelling(term), not label)
            for term, label in ((term, self.label(term)) for term in terms)
        ]
        return distinct_keywords([each for each in options if not (each.guessed and each.text in self._hidden)])

    @cached_property
    def _hidden(self) -> set[str]:
        """How the hidden terms are spelt: another term may be the same word."""
        return {self.spelling(term) for term in labels.hidden_terms(self._txn)}


def distinct_keywords(options: list[Keyword]) -> list[Keyword]:
    """A guess gives way to a name or an earlier guess that holds its words, or that it holds, tone marks aside."""
    found: dict[str, Keyword] = {}
    taken = [f" {plain(word_key(each.text))} " for each in options if not each.guessed]
    for each in (each for each in options if each.text):
        if each.guessed:
            if any((own := f" {plain(each.text)} ") in other or other in own for other in taken):
                continue
            taken.append(f" {plain(each.text)} ")
        found.setdefault(labels.label_key(each.text), each)
    return list(found.values())


def _apart(spans: Spans) -> list[int]:
    """The indices of those whose middles no earlier one's touches."""
    taken, kept = set[int](), []
    for n, run in enumerate(core_runs(spans)):
        if taken.isdisjoint(range(*run)):
            taken.update(range(*run))
            kept.append(n)
    return kept
