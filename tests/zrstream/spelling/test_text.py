import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zrstream.spelling.alphabet import Alphabet
from zrstream.spelling.text import holds, letters_of, plain, words_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ngá idi, oyebhá! [laughs] «Tsina»…", "ngá idi oyebhá tsina"),
        ("<i>So</i> {noise} ((dog barks)) it (really) was (laughs)", "so it really was"),
        ("ngày 23/3, 40%", "ngày 23 3 40"),
        ("Hawai\u02bbi k\u2019aba\u2019 \u02bcan", "hawai'i k'aba' 'an"),
        ("he said 'don't go' twice", "he said don't go twice"),
        ("मैं जा रहा हूँ।", "मैं जा रहा हूँ"),
        ("\u200fעם\u200e so\u00adft\u00a0ខ្ញុំ\u200bទៅ", "עם soft ខ្ញុំ ទៅ"),
        ("[inaudible] ... - ' \u0301", ""),
    ],
)
def test_only_what_was_said_is_kept(text, words):
    assert words_of(text) == words_of(unicodedata.normalize("NFD", text)) == words.split()


@pytest.mark.parametrize(
    ("word", "bare"),
    [
        ("ɔ́bvɛ̂", "ɔbvɛ"),
        ("đường", "đuong"),
        ("ka3ni24", "kani"),
        ("ma²¹", "ma"),
        ("ma˥˩", "ma"),
        ("1984", "1984"),
        ("كَتَبَ", "كتب"),
        ("ไม่", "ไม"),
        ("किताब", "किताब"),
        ("한국어", "한국어"),
        ("がく", "がく"),
    ],
)
def test_tone_marks_go_and_letters_stay(word, bare):
    assert plain(word) == plain(unicodedata.normalize("NFD", word)) == bare


def test_korean_is_learned_by_its_letters():
    assert len(letters_of("한국")) == 6


@given(st.text("abɔέ\u0301\u0323 '3²किा한ไ่,[]"))
def test_an_alphabet_gives_back_its_own_words(text):
    words = " " + " ".join(words_of(text))
    alphabet = Alphabet([words])
    assert alphabet.decode(*alphabet.encode(words)) == words


@pytest.mark.parametrize(
    ("sentence", "typed", "held"),
    [
        ("Ngá idi, oyebhá.", "idi OYEBHA", True),
        ("Ngá idi", "nga\u0301", True),
        ("nga idi", "ngá", True),
        ("Ngà idi", "ngá", False),
        ("Ngá idi", "id", False),
        ("Ngá idi", "idi ngá", False),
        ("Ngá idi", "?", False),
        ("ผมกินข้าวแล้ว", "ข้าว", True),
        ("ผมกินข้าวแล้ว", "ขาว", True),
        ("ผมกินขาวแล้ว", "น้ำ", False),
    ],
)
def test_a_typed_word_is_held_with_or_without_its_marks(sentence, typed, held):
    assert holds(sentence, typed) == held
