"""On a made-up language, in which each letter has a sound of its own and a high tone colours it."""

import unicodedata

import numpy as np
import pytest

from zrstream.errors import UsageError
from zrstream.frames import DIMENSIONS, as_floats, quantise
from zrstream.matching.dtw import align
from zrstream.spelling import learning
from zrstream.spelling.augment import Example
from zrstream.spelling.learning import fitting, learn
from zrstream.spelling.sounds import imagine
from zrstream.spelling.speller import Speller
from zrstream.spelling.spotting import spotted, word_rows
from zrstream.spelling.text import letters_of

SYLLABLES = [consonant + vowel for consonant in "kmŋtд" for vowel in ("a", "á", "ɔ", "ɔ́", "i")]
SOUNDS = dict(zip(" kmŋtдaɔi\u0301", np.random.default_rng(0).normal(size=(10, DIMENSIONS)), strict=True))
LETTER_FRAMES = 4


def say(text, seed=0):
    sounds = [SOUNDS[letter] + 0.8 * bool(marks) * SOUNDS["\u0301"] for letter, marks in letters_of(text)]
    vectors = np.repeat(sounds, LETTER_FRAMES, axis=0)
    return quantise((vectors + np.random.default_rng(seed).normal(0, 0.7, vectors.shape)).astype(np.float32))


def sentences(count, seed=1):
    rng = np.random.default_rng(seed)
    texts = [" ".join("".join(rng.choice(SYLLABLES, rng.integers(1, 4))) for _ in range(4)) for _ in range(count)]
    return [(say(text, number), text) for number, text in enumerate(texts)]


@pytest.fixture(scope="module")
def speller():
    odd = [(say("ka"), "[laughs]"), (say("ka")[:0], "ka"), (say("ka"), "ka mi ta ŋa"), (say("ka " * 300), "ka")]
    return learn([*sentences(40), *odd])


def test_new_words_are_drafted_with_their_tones_and_rows(speller):
    for frames, text in sentences(5, seed=2):
        words, starts, ends = zip(*speller.draft(frames), strict=True)
        lengths = np.array([len(letters_of(word)) + 1 for word in text.split()]) * LETTER_FRAMES
        assert list(words) == text.split()
        assert starts == pytest.approx(np.cumsum(lengths) - lengths, abs=LETTER_FRAMES)
        assert ends == pytest.approx(np.cumsum(lengths) - LETTER_FRAMES, abs=LETTER_FRAMES)


def test_any_length_of_speech_can_be_drafted(speller):
    assert speller.draft(say("ka")[:0]) == []
    assert all(end <= length for length in (1, 2, 3) for *_, end in speller.draft(say("ka")[:length]))
    assert speller.draft(np.zeros((3, DIMENSIONS), np.int8)) == []


def test_a_stored_speller_is_the_same(speller):
    frames, _ = sentences(1, seed=3)[0]
    assert Speller.from_bytes(speller.to_bytes()).draft(frames) == speller.draft(frames)


def test_capitals_punctuation_notes_and_nfd_change_nothing(monkeypatch):
    monkeypatch.setattr(learning, "MAX_STEPS", 8)
    typed = [(frames, unicodedata.normalize("NFD", f"[cough] “{text.title()}!”")) for frames, text in sentences(25)]
    assert learn(typed).to_bytes() == learn(sentences(25)).to_bytes()


def test_one_long_sentence_is_enough_and_of_many_a_sample_is_taken(monkeypatch):
    monkeypatch.setattr(learning, "MAX_STEPS", 4)
    monkeypatch.setattr(learning, "MAX_TEXT", 1000)
    assert learn([(say(text := " ".join(["kami"] * 80)), text)]).texts == [text]
    assert learn(sentences(120)).texts == [text for _, text in sentences(120)[::3]]


def test_a_sentence_under_another_text_is_left_out(speller):
    frames, texts = zip(*sentences(9, seed=4), strict=True)
    examples = [
        Example(a, *speller.alphabet.encode(f" {b} ")) for a, b in zip(frames, [texts[1], *texts[1:]], strict=True)
    ]
    kept = fitting(speller.layers, examples, len(speller.alphabet.letters))
    assert len(kept) > 6 and not any(each is examples[0] for each in kept)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "0 s of transcribed speech is too little"),
        (sentences(5), "too little"),
        ([(say("ka" * 500), "ka" * 500)], "sentences of up to 60 s"),
        ([(say("ka" * 9), "".join(map(chr, range(n, n + 9)))) for n in range(0x4E00, 0x4F00, 5)], "too many letters"),
    ],
)
def test_what_cannot_be_learned_is_refused(given, message):
    with pytest.raises(UsageError, match=message):
        learn(given)


def test_a_word_is_spotted_only_whole_and_best_with_its_own_tones(speller):
    windows = [say(text) for text in ("mi táŋɔ ka", "mi taŋɔ́ ka", "mitáŋɔka", "mi дimi ka")]
    windows = [(frames, np.arange(len(frames))) for frames in windows]
    (exact, toned, inside, other), rows = spotted(speller, "táŋɔ", windows)
    assert exact > max(toned, inside) and min(toned, inside) > other
    assert rows[0] == pytest.approx((12, 28), abs=2)
    assert min(spotted(speller, "taŋɔ", windows)[0][:2]) > max(toned, inside)


def test_the_words_of_a_sentence_get_their_rows(speller):
    rows = word_rows(speller, say("mi táŋɔ ka"), ["mi", "táŋɔ", "ka"])
    assert np.array(rows) == pytest.approx(np.array([(0, 10), (10, 30), (30, 40)]), abs=2)
    assert word_rows(speller, say("mi"), ["mi", "táŋɔ", "kami"]) == word_rows(speller, say("mi"), ["xyz"]) == []


def test_an_imagined_word_sounds_like_the_word(speller):
    imagined = as_floats(imagine(speller.sounds, speller.alphabet.encode("ŋɔkiдa")[0]))
    same, other = (align(imagined @ as_floats(say(text)).T)[0] for text in ("mi ŋɔkiдa mi", "mi kaŋiдɔ mi"))
    assert same > 0.6 > other
