"""One spelling for a term: the run of words on which the drafts of its places agree best."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from zrstream.frames import Frames
from zrstream.spelling.text import plain

if TYPE_CHECKING:
    from zrstream.spelling.speller import Speller

COVER_POWER = 1.5  # a phrase that fills the term is worth more than a word of it that more places have
LEAST_COVER = 0.5  # words that fill less of a term are not its name
NEW_WORD = 0.76  # drafts agree on their own errors, so a word that no transcript holds is less sure
DOUBT = 2  # places that are taken to disagree, since a few may agree by chance
PARTICLE_LETTERS, PARTICLE_SHARE = 3, 0.005  # a word so short, and so common in the transcripts, names nothing
REMEMBERED_SPELLERS = 4

Place = tuple[Frames, int, int]  # frames with context, and the term's first row and the one past its last
Draft = list[tuple[str, int, int]]


@dataclass(frozen=True)
class Name:
    text: str
    confidence: float  # from 0 to 1: about the share of the places that say it
    places: list[int]  # the indices of those


def name(speller: Speller, places: Sequence[Place]) -> Name:
    return agreed([(speller.draft(frames), start, end) for frames, start, end in places], word_shares(speller))


@lru_cache(REMEMBERED_SPELLERS)
def word_shares(speller: Speller) -> dict[str, float]:
    counts = Counter(plain(word) for text in speller.texts for word in text.split())
    total = counts.total()
    return {word: count / total for word, count in counts.items()}


def agreed(drafts: Sequence[tuple[Draft, int, int]], known: dict[str, float]) -> Name:
    """`known` has each word's share of the transcripts. Tone marks have no say, and are then taken by vote."""
    votes = defaultdict[str, dict[int, tuple[str, float]]](dict)
    for number, draft in enumerate(drafts):
        for text, cover in _runs(*draft):
            votes[" ".join(map(plain, text.split()))][number] = text, cover

    def is_particle(word: str) -> bool:
        return len(word) <= PARTICLE_LETTERS and known.get(word, 0) >= PARTICLE_SHARE

    def trust(key: str) -> float:
        return len(votes[key]) / (len(drafts) + DOUBT) * (1 if all(word in known for word in key.split()) else NEW_WORD)

    def cover_of(key: str) -> float:
        return sum(cover for _, cover in votes[key].values()) / len(votes[key])

    telling = [key for key in votes if not (is_particle(key.split()[0]) or is_particle(key.split()[-1]))]
    if not (best := max(telling or votes, key=lambda key: trust(key) * cover_of(key) ** COVER_POWER, default="")):
        return Name("", 0.0, [])
    written = Counter(text for text, _ in votes[best].values()).most_common(1)[0][0]
    return Name(written, trust(best) * bool(telling and cover_of(best) >= LEAST_COVER), list(votes[best]))


def _runs(draft: Draft, start: int, end: int) -> Iterator[tuple[str, float]]:
    """Each run of the words that lie at a term, and the share of it that they fill."""
    shared = ((word, min(last, end) - max(first, start), last - first) for word, first, last in draft)
    inside = [(word, frames) for word, frames, length in shared if 2 * frames >= min(length, end - start)]
    for first in range(len(inside)):
        for last in range(first + 1, len(inside) + 1):
            words, frames = zip(*inside[first:last], strict=True)
            yield " ".join(words), sum(frames) / (end - start)
