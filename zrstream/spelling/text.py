"""Written text as words, and words as letters with their tone marks. It is light to import."""

import re
import unicodedata
from functools import cache, lru_cache

REMEMBERED_WORDS = 1 << 16
# What a transcriber adds that nobody said. Round brackets hold speech as often as notes, so they only count doubled.
_NOTE = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>|\(\([^()]*\)\)|\((?:laugh|cough|inaudible|unintelligible)\w*\)")
# An apostrophe is a letter in many orthographies, and keyboards give it in many shapes.
_APOSTROPHES = str.maketrans(dict.fromkeys("`\u00b4\u2018\u2019\u02bb\u02bc\ua78c", "'"))
_QUOTED = re.compile(r"(?<![\w'])'(?=\w)((?:[^']|(?<=\w)'(?=\w))*)'(?![\w'])")
_SPACES = "\u200b"  # zero width: Khmer and Thai part their words with it
# Accents; Hebrew and Arabic points; Thai and Lao tones; tone letters; raised digits.
_TONES = (
    "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u0652\u0670"
    "\u0e48-\u0e4b\u0ec8-\u0ecb\u02c6-\u02cf\u02e5-\u02eb\ua700-\ua71f\u00b2\u00b3\u00b9\u2070\u2074-\u2079"
)
# Thai, Lao, Burmese, Khmer, kana and Chinese characters.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_TONE = re.compile(f"[{_TONES}]")
_LETTER = re.compile(f"([^\\W\\d{_TONES}])([{_TONES}0-9]*)|([^{_TONES}])([{_TONES}]*)")  # digits after a letter: ma3


def words_of(text: str) -> list[str]:
    """The words that were said: in NFC and lower case, without punctuation and notes such as `[laughs]`."""
    said = _NOTE.sub(" ", unicodedata.normalize("NFC", text.lower().translate(_APOSTROPHES)))
    spaced = "".join(map(_kept, _QUOTED.sub(r" \1 ", said)))
    return [unicodedata.normalize("NFC", word) for word in spaced.split() if any(map(str.isalnum, plain(word)))]


@cache
def _kept(character: str) -> str:
    kind = unicodedata.category(character)
    if kind[0] in "LMN" or character == "'" or _TONE.match(character):
        return character
    return "" if kind == "Cf" and character not in _SPACES else " "


def letters_of(text: str) -> list[tuple[str, str]]:
    """Each letter or space, and the marks on it. A Korean syllable comes apart into its letters."""
    return [(a or b, on_a or on_b) for a, on_a, b, on_b in _LETTER.findall(unicodedata.normalize("NFD", text))]


@lru_cache(REMEMBERED_WORDS)
def plain(word: str) -> str:
    """Without tone marks and other accents. The vowel signs of Indic scripts stay."""
    return unicodedata.normalize("NFC", "".join(letter for letter, _ in letters_of(word)))


def matches(typed: str, written: str) -> bool:
    """Whether two words are the same. One without marks stands for the word with any."""
    return typed == written or plain(typed) == written or typed == plain(written)


def places_in(sentence: str, typed: list[str]) -> tuple[list[str], list[int]]:
    """A sentence's words, and the number of the first wherever they are the typed ones.

    In a script that writes no spaces between words, a typed word is cut out of what surrounds it.
    """
    words = words_of(sentence)
    for word in filter(_UNSPACED.match, typed):
        pattern = f"[{_TONES}]*".join([*map(re.escape, word), ""]) if word == plain(word) else re.escape(word)
        words = re.sub(pattern, r" \g<0> ", " ".join(words)).split()
    starts = range(len(words) - len(typed) + 1) if typed else ()
    return words, [at for at in starts if all(map(matches, typed, words[at : at + len(typed)], strict=True))]


def holds(sentence: str, typed: str) -> bool:
    return bool(places_in(sentence, words_of(typed))[1])
