"""From transcribed sentences to a speller."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from zrstream.errors import UsageError
from zrstream.frames import Frames
from zrstream.spelling.alphabet import SPACE, Alphabet
from zrstream.spelling.augment import BATCH_FRAMES, Example
from zrstream.spelling.ctc import MAX_FRAMES, occupancy
from zrstream.spelling.network import Layers, hear, new_layers
from zrstream.spelling.sounds import learn_sounds
from zrstream.spelling.speller import Speller
from zrstream.spelling.text import letters_of, words_of
from zrstream.spelling.training import train
from zrstream.timebase import FRAME_RATE

MIN_SPEECH_S = 30
MAX_TEXT = 300_000  # characters, or about five hours. Of more, an even sample is learned from
MAX_LETTERS = 350  # Ethiopic has about 300 in use
FEW_LETTERS, MIN_USES = 120, 6  # with more letters than the first, each must be used so often on average
EPOCHS, MAX_STEPS = 40, 3400
TRIAL = 0.25  # the share of the steps after which the sentences are judged
MISFIT = 0.55  # a sentence is left out if its loss is so many nats a frame above the usual one


def learn(sentences: Sequence[tuple[Frames, str]]) -> Speller:
    """The same sentences, in the same order, give the same speller."""
    sample = sentences[:: sum(len(text) for _, text in sentences) // MAX_TEXT + 1]
    said = [(frames, text) for frames, written in sample if (text := " ".join(words_of(written)))]
    texts = [text for _, text in said]
    alphabet, rng = Alphabet(texts), np.random.default_rng(0)
    _check_letters((letters := len(alphabet.letters)) - SPACE - 1, len(letters_of("".join(texts))))
    examples = [Example(frames, *alphabet.encode(f" {text} ")) for frames, text in said]
    examples = [each for each in examples if len(each.letters) < len(each.frames) <= MAX_FRAMES]
    if (frames := sum(len(each.frames) for each in examples)) < MIN_SPEECH_S * FRAME_RATE:
        raise UsageError(
            f"{frames // FRAME_RATE} s of transcribed speech is too little to learn spelling from: it takes "
            f"{MIN_SPEECH_S} s, in sentences of up to {MAX_FRAMES // FRAME_RATE} s, and ten minutes to do well"
        )
    layers, steps = new_layers(letters + len(alphabet.marks), rng), min(MAX_STEPS, EPOCHS * frames // BATCH_FRAMES)
    with threadpool_limits(1):
        train(layers, examples, letters, round(TRIAL * steps), rng)
        examples = fitting(layers, examples, letters)
        train(layers, examples, letters, round((1 - TRIAL) * steps), rng)
        sounds = learn_sounds(layers, examples, letters)
    return Speller.from_bytes(Speller(texts, layers, sounds).to_bytes())  # rounded as the store will have it


def fitting(layers: Layers, examples: list[Example], letters: int) -> list[Example]:
    """Without the sentences whose text is plainly not what is said, as where their times have slipped."""
    logs = [occupancy(hear(layers, each.frames, letters)[0], each.letters[1:-1])[1] for each in examples]
    losses = -np.array(logs) / [len(each.frames) for each in examples]
    limit = np.median(losses) + MISFIT
    return [each for each, loss in zip(examples, losses, strict=True) if loss <= limit]


def _check_letters(letters: int, uses: int) -> None:
    if letters > MAX_LETTERS or (letters > FEW_LETTERS and uses < MIN_USES * letters):
        raise UsageError(
            f"this script has too many letters to learn: the transcripts use {letters} different ones. "
            "Give a tier in an alphabet, such as a romanisation"
        )
