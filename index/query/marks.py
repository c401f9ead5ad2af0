"""The places where people have said that a word is, or is not."""

from dataclasses import dataclass

from zrstream.index.query.audience import Audience
from zrstream.index.query.spellings import Words
from zrstream.index.query.written import Written, word_key
from zrstream.index.store.records import printable
from zrstream.spelling.text import holds
from zrstream.timebase import FRAME_RATE


@dataclass(frozen=True)
class Mark:
    id: int  # of the decision
    text: str
    file: str
    start: float
    end: float
    wrong: bool
    channel: str = ""


def matching(words: Words, text: str) -> Written:
    """The marks of a typed word. If it was marked just so, those of words with other tone marks are not its own."""
    if (key := word_key(text)) in words.marks:
        return words.marks[key]
    return [mark for other, marks in words.marks.items() if holds(other, key) and holds(key, other) for mark in marks]


def of_word(audience: Audience, text: str) -> list[Mark]:
    return [
        Mark(
            mark.id,
            mark.text,
            printable(of.name),
            mark.start / FRAME_RATE,
            mark.end / FRAME_RATE,
            mark.wrong,
            of.channel,
        )
        for of, mark in matching(Words(audience), text)
    ]
