"""Where a typed word or phrase is said.

A speller imagines its sound, that is searched for as a spoken example would be, and the speller then listens to the
candidates. So the cost hardly depends on the size of the archive.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from zrstream.errors import UsageError
from zrstream.frames import Frames
from zrstream.index.query.audience import Audience
from zrstream.index.query.candidates import Fit, Rows, Taken, fits_of
from zrstream.index.query.search import MAX_GUESS, Hit, Query, guess, search, usable
from zrstream.index.store.patch_index import PatchIndex
from zrstream.matching.ranking import blended, likeness, template_of, warped
from zrstream.spelling.learning import MAX_SENTENCE_S
from zrstream.spelling.sounds import imagine
from zrstream.spelling.speller import Speller
from zrstream.spelling.spotting import spotted, word_rows
from zrstream.spelling.text import letters_of, places_in, words_of
from zrstream.timebase import FRAME_RATE

MAX_LETTERS = 200
MIN_KNOWN = 0.7  # the share of a text's letters that a speller must have seen
TYPED_ROUNDS = 2
CONTEXT_FRAMES = 10
SPELLING_WEIGHT = 0.3  # a nat for each letter, against a cosine
LEAST_HITS = 100  # so many are sought whatever the limit, since the first ranking is rough
LEAST_SCORE = -9.0

Spellers = Sequence[tuple[Speller, Container[int]]]  # each with the passages that it may read


def search_text(
    audience: Audience,
    index: PatchIndex,
    text: str,
    limit: int,
    *,
    spellers: Spellers = (),
    sentences: Sequence[tuple[Query, str]] = (),
    examples: Sequence[Query] = (),
    rejected: Sequence[Query] = (),
) -> list[Hit]:
    """Its places in the transcribed `sentences`, then guesses elsewhere. No example or rejection is a hit."""
    words = words_of(text)
    if not 0 < len(letters := letters_of(" ".join(words))) <= MAX_LETTERS:
        raise UsageError(f"type a word or a phrase, of up to {MAX_LETTERS} letters")
    taken = Taken(rows for each in (*examples, *rejected) for rows in each.own)
    written = list(
        islice((each for each in _written(audience, words, spellers, sentences) if each[1] not in taken), limit)
    )
    hits = [hit for hit, _, _ in written]
    if len(hits) == limit or not audience.txn.header.generation:
        return hits
    index.sync(audience.txn)
    told = [rows for each in (*examples, *rejected, *(query for query, _ in sentences)) for rows in each.own]
    right = usable([*examples, *(example for _, _, example in written)])
    able = [
        (speller, passages)
        for speller, passages in spellers
        if sum(letter in speller.alphabet.letters for letter, _ in letters) >= MIN_KNOWN * len(letters)
    ]
    guesses = [
        hit
        for speller, passages in able
        for hit in _guesses(audience, index, " ".join(words), limit, speller, passages, right, usable(rejected), told)
    ]
    if right and not guesses:
        guesses = search(audience, index, Query(right[0], tuple(told)), limit, list(map(Query, right[1:])), rejected)
    return [*hits, *sorted(guesses, key=lambda hit: -hit.score)][:limit]


def _written(
    audience: Audience, words: list[str], spellers: Spellers, sentences: Sequence[tuple[Query, str]]
) -> Iterator[tuple[Hit, Rows, Query]]:
    """Each place of the words in the transcripts, and its frames. Without a speller, a place is its whole sentence."""
    for sentence, text in sentences:
        if not len(sentence.frames) or not (firsts := places_in(said := words_of(text), words)):
            continue
        speller = next((each for each, passages in spellers if sentence.own[0][0] in passages), None)
        short = len(sentence.frames) <= MAX_SENTENCE_S * FRAME_RATE
        rows = word_rows(speller, sentence.frames, said) if speller and short else []
        spans = [(rows[first][0], rows[first + len(words) - 1][1]) for first in firsts] if rows else []
        for start, end in spans or [(0, len(sentence.frames))]:
            first, *others = _part(sentence.own, start, end)
            if recording := audience.recording_of(first[0]):
                opening, closing = (guess(audience.txn, recording, each, 1) for each in (first, [first, *others][-1]))
                if audience.allows(recording, opening.start * FRAME_RATE, closing.end * FRAME_RATE):
                    frames = sentence.frames[start : end if spans or len(said) == len(words) else start]
                    yield replace(opening, end=closing.end, score=1.0, confirmed=True), first, Query(frames)


def _part(own: Sequence[Rows], start: int, end: int) -> Iterator[Rows]:
    """Where some of a sentence's frames are stored."""
    for passage, first, last in own:
        if start < last - first and end > 0:
            yield passage, first + max(start, 0), min(first + end, last)
        start, end = start - (last - first), end - (last - first)


def _guesses(
    audience: Audience,
    index: PatchIndex,
    text: str,
    limit: int,
    speller: Speller,
    passages: Container[int],
    right: list[Frames],
    wrong: list[Frames],
    told: list[Rows],
) -> list[Hit]:
    """In the speech of one speller."""
    right = [imagine(speller.sounds, speller.alphabet.encode(text)[0]), *right]
    template, hits = template_of(right), []
    for _ in range(TYPED_ROUNDS):
        fits = fits_of(audience, index, template, max(limit, LEAST_HITS), told)
        if not (fits := [fit for fit in fits if fit.rows[0] in passages]):
            break
        logs, rows = _heard(audience, speller, text, fits)
        places, examples = np.stack([fit.frames for fit in fits]), warped(right, template)
        scores = likeness(places, examples, warped(wrong, template), SPELLING_WEIGHT * logs)
        template, taken = blended(examples, places, scores), Taken(told)
        best = (n for n in np.argsort(-scores, kind="stable") if scores[n] > LEAST_SCORE and taken.claim(rows[n]))
        hits = [
            guess(audience.txn, fits[n].recording, rows[n], MAX_GUESS * np.exp(scores[n] - 1))
            for n in islice(best, limit)
        ]
    return hits


def _heard(audience: Audience, speller: Speller, text: str, fits: list[Fit]) -> tuple[np.ndarray, list[Rows]]:
    """How surely the speller hears the text around each fit, and where."""
    windows, firsts = [], []
    for fit in fits:
        passage, start, end = fit.rows
        rows = audience.txn.speech.peek(passage)
        assert rows is not None
        window = rows[(first := max(0, start - CONTEXT_FRAMES)) : end + CONTEXT_FRAMES]
        if audience.closed(fit.recording) and not audience.allows(
            fit.recording, window["time"][0], window["time"][-1] + 1
        ):
            window, first = rows[start:end], start
        windows.append((window["frame"], window["time"]))
        firsts.append(first)
    logs, found = spotted(speller, text, windows)
    return logs, [(fit.rows[0], first + a, first + b) for fit, first, (a, b) in zip(fits, firsts, found, strict=True)]
