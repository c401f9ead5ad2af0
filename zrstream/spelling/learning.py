"""From transcribed sentences to a speller."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from zrstream.errors import UsageError
from zrstream.frames import Frames, as_floats
from zrstream.spelling.alphabet import Alphabet
from zrstream.spelling.network import new_layers
from zrstream.spelling.sounds import learn_sounds
from zrstream.spelling.speller import GAIN, Speller
from zrstream.spelling.text import letters_of, words_of
from zrstream.spelling.training import BATCH_FRAMES, Example, train
from zrstream.timebase import FRAME_RATE

MIN_SPEECH_S = 30
MAX_SENTENCE_S = 60
MAX_LETTERS = 350  # Ethiopic has about 300 in use
FEW_LETTERS, MIN_USES = 120, 6  # more letters than the first need the second, on average
EPOCHS, MAX_STEPS = 30, 5000


def learn(sentences: Sequence[tuple[Frames, str]]) -> Speller:
    """The same sentences, in the same order, give the same speller."""
    said = [(frames, text) for frames, written in sentences if (text := " ".join(words_of(written)))]
    texts = [text for _, text in said]
    alphabet, rng = Alphabet(texts), np.random.default_rng(0)
    _check_letters(len(alphabet.letters) - 2, len(letters_of("".join(texts))))
    examples = [
        Example(as_floats(frames) * GAIN, *alphabet.encode(f" {text} "))
        for frames, text in said
        if len(letters_of(text)) + 2 < len(frames) <= MAX_SENTENCE_S * FRAME_RATE
    ]
    if (frames := sum(len(each.vectors) for each in examples)) < MIN_SPEECH_S * FRAME_RATE:
        raise UsageError(
            f"{frames // FRAME_RATE} s of transcribed speech is too little to learn spelling from: it takes "
            f"{MIN_SPEECH_S} s, in sentences of up to {MAX_SENTENCE_S} s, and ten minutes to do well"
        )
    layers = new_layers(len(alphabet.letters) + len(alphabet.marks), rng)
    with threadpool_limits(1):
        train(layers, examples, len(alphabet.letters), min(MAX_STEPS, EPOCHS * frames // BATCH_FRAMES), rng)
        sounds = learn_sounds(layers, examples, len(alphabet.letters))
    return Speller.from_bytes(Speller(texts, layers, sounds).to_bytes())


def _check_letters(letters: int, uses: int) -> None:
    if letters > MAX_LETTERS or (letters > FEW_LETTERS and uses < MIN_USES * letters):
        raise UsageError(
            f"this script has too many letters to learn from so little speech: the transcripts use {letters}. "
            "Give a tier in an alphabet, such as a romanisation"
        )
