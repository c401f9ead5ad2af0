"""The letters and marks of one orthography, as numbers."""

import unicodedata
from collections.abc import Iterable

import numpy as np

from zrstream.arrays import Ints
from zrstream.spelling.text import letters_of

BLANK, SPACE = 0, 1  # the first two letters: nothing new is said, and a word ends


class Alphabet:
    def __init__(self, texts: Iterable[str]) -> None:
        pairs = set(letters_of(" " + " ".join({word for text in texts for word in text.split()})))
        self.letters = ["", " ", *sorted({letter for letter, _ in pairs} - {" "})]
        self.marks = sorted({"", *(marks for _, marks in pairs)})
        self._letters = {letter: number for number, letter in enumerate(self.letters)}
        self._marks = {marks: number for number, marks in enumerate(self.marks)}
        self.takes = np.zeros((len(self.letters), len(self.marks)), bool)  # which marks each letter was seen with
        for letter, marks in pairs:
            self.takes[self._letters[letter], self._marks[marks]] = True

    def encode(self, text: str) -> tuple[Ints, Ints]:
        """The numbers of the letters and of their marks. Unknown letters are left out, and unknown marks are none."""
        known = [(self._letters[a], self._marks.get(b, 0)) for a, b in letters_of(text) if a in self._letters]
        letters, marks = np.array(known, np.int64).reshape(-1, 2).T.copy()
        return letters, marks

    def decode(self, letters: Ints, marks: Ints) -> str:
        return unicodedata.normalize(
            "NFC", "".join(self.letters[a] + self.marks[b] for a, b in zip(letters, marks, strict=True))
        )
