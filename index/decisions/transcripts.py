"""A transcript's file as one decision, and how it stands to other files for the same speech."""

import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from zrstream.errors import UsageError
from zrstream.index.decisions import lines
from zrstream.index.store.disk import exists
from zrstream.index.store.records import Line, Place, Transcript, printable
from zrstream.index.store.transaction import Transaction
from zrstream.spelling.text import plain, words_of

ALIKE = 0.4  # a corrected sentence shares more of its triples of letters with the old one; a translation, fewer

Key = tuple[int, int, str]  # a sentence's start, end and text


@dataclass(frozen=True)
class Receipt:
    """What became of a transcript."""

    id: int  # of the decision; 0 if other transcripts had all of it
    new: bool  # that source had given nothing before
    sentences: int
    repeated: int  # of those, the ones that another transcript has word for word
    left_out: int = 0  # sentences that are withdrawn, or past the end of their recording


class RivalError(UsageError):
    """Another transcript says something else for the same speech."""

    def __init__(self, rival: Transcript) -> None:
        super().__init__(
            f"it gives other words for the same speech than {printable(rival.source)}, as a translation would. "
            f"If this one holds what was said, `zrstream undo {rival.id}` first"
        )
        self.rival = rival


def replace(txn: Transaction, source: str, sentences: Iterable[tuple[Place, str]], whole: bool) -> Receipt:
    """Make these the sentences of a transcript. Unless they are the `whole` of it, other recordings' stay.

    A sentence that another has word for word stays with that one, unless its file is gone, as after renaming.
    """
    now, given = time.time(), defaultdict[str, dict[Key, float]](dict)
    for place, text in sentences:
        given[place.sound][place.start, place.end, text] = now
    known, total, losers = txn.transcripts.get(source), sum(map(len, given.values())), set[int]()
    number = known.id if known else txn.next_decision()
    files = cache(lambda: {each.id: each for each in txn.transcripts.values()})
    stands = cache(lambda other: other not in files() or _is_there(txn, files()[other]))
    sounds = list(dict.fromkeys([*given, *(known.sounds if known else [])]))
    for sound in sounds if whole else list(given):
        own, old, kept = given.get(sound, {}), txn.lines["sentences"].get(sound) or [], []
        others = [line for line in old if line.id != number and not line.alone and stands(line.id)]
        if (rival := _rival(list(own), others)) is not None:
            raise RivalError(files()[rival])
        for line in old:
            key = line.start, line.end, line.text
            if line.id == number:
                own |= {key: line.time} if key in own else {}  # an unchanged sentence stays under later ones
            elif key in own and not stands(line.id):
                losers.add(line.id)
            else:
                own.pop(key, None)
                kept.append(line)
        if {*(new := kept + [Line(number, when, *key) for key, when in own.items()])} != {*old}:
            lines.save(txn, "sentences", sound, new)
    txn.transcripts[source] = Transcript(number, now, source, list(given) if whole else sounds)
    repeated = total - sum(map(len, given.values()))
    lines.drop_empty_transcripts(txn, losers | ({number} if repeated == total else set()))
    return Receipt(number * (source in txn.transcripts), known is None, total, repeated)


def _is_there(txn: Transaction, transcript: Transcript) -> bool:
    try:
        return exists(Path(txn.header.folder, transcript.source))
    except OSError:
        return True


def _rival(own: list[Key], others: list[Line]) -> int | None:
    """The transcript that gives unlike words for most of these sentences."""
    others = sorted(others, key=lambda line: line.start)
    starts, longest = [line.start for line in others], max((line.end - line.start for line in others), default=0)
    unlike = Counter[int]()
    for start, end, text in own if others else []:
        near = (line for line in others[bisect_left(starts, start - longest) : bisect_left(starts, end)])
        if under := [(min(end, line.end) - max(start, line.start), line) for line in near if start < line.end]:
            ours, theirs = _triples(text), _triples(" ".join(line.text for _, line in under))
            if 2 * sum(frames for frames, _ in under) > end - start and len(ours & theirs) < ALIKE * len(ours):
                unlike[max(under, key=lambda each: each[0])[1].id] += 1
    return unlike.most_common(1)[0][0] if 2 * unlike.total() > len(own) else None


def _triples(text: str) -> set[str]:
    letters = "".join(map(plain, words_of(text)))
    return {letters[first : first + 3] for first in range(len(letters) - 2)}
