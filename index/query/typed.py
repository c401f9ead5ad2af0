"""Where a typed word or phrase is said.

A speller imagines its sound, that is searched for as a spoken example would be, and the speller then listens to the
candidates alone. So the cost hardly depends on the size of the archive.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from zrstream.arrays import Floats
from zrstream.errors import UsageError
from zrstream.frames import Frames
from zrstream.index.query.audience import Audience
from zrstream.index.query.candidates import Fit, Rows, Taken, fits_of, may_hear
from zrstream.index.query.search import Hit, Query, guesses, hit_at, search, usable
from zrstream.index.store.patch_index import PatchIndex
from zrstream.matching.ranking import blended, likeness, template_of, warped
from zrstream.spelling.sounds import imagine
from zrstream.spelling.speller import Speller
from zrstream.spelling.spotting import spotted, word_rows
from zrstream.spelling.text import letters_of, places_in, words_of
from zrstream.timebase import FRAME_RATE

MAX_LETTERS = 150  # the chance of more could be too small for a float
MIN_KNOWN = 0.7  # the share of a text's letters that a speller must have seen
TYPED_ROUNDS = 2
LEAST_SOUGHT = 200  # hits, whatever the limit, since an imagined sound ranks its candidates roughly
CONTEXT_FRAMES = 10
HEARD_WEIGHT = 6.0  # the best hits count as so many examples, since the speller has heard them too
# The speller's log chance of the text, for each letter: its weight against a cosine, what is usual, and the least.
SPELLING_WEIGHT, USUAL_LOG, LEAST_LOG = 0.2, -1.0, -3.5

Spellers = Sequence[tuple[Speller, Container[int]]]  # each with the passages that it may read


@dataclass(frozen=True)
class _Sought:
    text: str
    right: list[Frames]
    wrong: list[Frames]
    told: list[Rows]  # where there is nothing to guess
    limit: int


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
    if not 0 < len(letters := letters_of(text := " ".join(words_of(text)))) <= MAX_LETTERS:
        raise UsageError(f"type a word or a phrase, of up to {MAX_LETTERS} letters")
    marked = [rows for each in (*examples, *rejected) for rows in each.own]
    written = list(islice(_written(audience, text.split(), spellers, sentences, Taken(marked)), limit))
    hits = [hit for hit, _ in written]
    if len(hits) == limit:
        return hits
    index.sync(audience.txn)
    right = usable([*examples, *(example for _, example in written)])
    told = [*marked, *(rows for sentence, _ in sentences for rows in sentence.own)]
    able = [pair for pair in spellers if len(pair[0].alphabet.encode(text)[0]) >= MIN_KNOWN * len(letters)]
    if right and not able:
        first, *others = map(Query, right)
        return hits + search(audience, index, replace(first, own=tuple(told)), limit - len(hits), others, rejected)
    sought = _Sought(text, right, usable(rejected), told, limit)
    ranked = [each for speller, passages in able for each in _ranked(audience, index, sought, speller, passages)]
    return hits + guesses(audience.txn, ranked, told, limit - len(hits))


def _written(
    audience: Audience, typed: list[str], spellers: Spellers, sentences: Sequence[tuple[Query, str]], marked: Taken
) -> Iterator[tuple[Hit, Query]]:
    """Each place of the words in the transcripts, and its frames. Without a speller, a place is its whole sentence."""
    for sentence, text in (pair for pair in sentences if len(pair[0].frames)):
        words, firsts = places_in(text, typed)
        speller = next((each for each, passages in spellers if sentence.own[0][0] in passages), None)
        rows = word_rows(speller, sentence.frames, words) if speller and firsts else []
        whole = [(0, len(sentence.frames))] if firsts else []
        for start, end in [(rows[n][0], rows[n + len(typed) - 1][1]) for n in firsts] if rows else whole:
            parts = list(_parts(sentence.own, start, end))
            if parts[0] not in marked and (recording := audience.recording_of(parts[0][0])):
                first, last = (hit_at(audience.txn, recording, parts[n], 1.0) for n in (0, -1))
                if audience.allows(recording, first.start * FRAME_RATE, last.end * FRAME_RATE):
                    exact = rows or len(words) == len(typed)
                    yield (
                        replace(first, end=last.end, confirmed=True),
                        Query(sentence.frames[start : end if exact else 0]),
                    )


def _parts(own: Sequence[Rows], start: int, end: int) -> Iterator[Rows]:
    """Where some of a sentence's frames are stored."""
    for passage, first, last in own:
        if start < last - first and end > 0:
            yield passage, first + max(start, 0), min(first + end, last)
        start, end = start - (last - first), end - (last - first)


def _ranked(
    audience: Audience, index: PatchIndex, sought: _Sought, speller: Speller, passages: Container[int]
) -> list[tuple[Fit, float]]:
    """The likely places in the speech of one speller, each with its `likeness`."""
    right = [imagine(speller.sounds, speller.alphabet.encode(sought.text)[0]), *sought.right]
    template = template_of(right)
    examples, wrong, ranked = warped(right, template), warped(sought.wrong, template), []
    for _ in range(TYPED_ROUNDS):
        fits = fits_of(audience, index, template, max(sought.limit, LEAST_SOUGHT), sought.told)
        if not (fits := [fit for fit in fits if fit.rows[0] in passages]):
            break
        logs, fits = _heard(audience, speller, sought.text, fits)
        places = np.stack([fit.frames for fit in fits])
        scores = likeness(places, examples, wrong, SPELLING_WEIGHT * (logs - USUAL_LOG), HEARD_WEIGHT)
        template = blended(examples, places, scores, HEARD_WEIGHT)
        ranked = [(fits[n], float(scores[n])) for n in np.flatnonzero(logs >= LEAST_LOG)]
    return ranked


def _heard(audience: Audience, speller: Speller, text: str, fits: list[Fit]) -> tuple[Floats, list[Fit]]:
    """How surely the speller hears the text around each fit; and the fits, moved to where it hears it."""
    windows, firsts, speech = [], [], audience.txn.speech.scattered(fit.rows[0] for fit in fits)
    for fit, rows in zip(fits, speech, strict=True):
        assert rows is not None
        _, start, end = fit.rows
        first = max(0, start - CONTEXT_FRAMES)
        window = rows[first : end + CONTEXT_FRAMES]
        if not may_hear(audience, fit.recording, window["time"]):
            window, first = rows[start:end], start
        windows.append((window["frame"], window["time"]))
        firsts.append(first)
    logs, found = spotted(speller, text, windows)
    moved = zip(fits, firsts, found, strict=True)
    return logs, [replace(fit, rows=(fit.rows[0], first + start, first + end)) for fit, first, (start, end) in moved]
