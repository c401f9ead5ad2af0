"""Fit the voice vector, and write a new acoustic model: python tools/fit_voice.py VOICES BASE.npz FOLDER

VOICES holds `audio/` and `clips.tsv` (file, language, voice). The shipped model was fitted on a sample of Mozilla
Common Voice 6.1 (CC0), in which 1,144 voices have enough speech. BASE.npz gives the frames, which stay as they are.

Each half of a voice's speech is heard in two random rooms. A linear discriminant keeps the directions of an early
encoder layer in which the halves agree, though their words differ, and in which the rooms make least difference.
"""

import csv
import hashlib
import io
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import scipy.linalg
from huggingface_hub import hf_hub_download
from rooms import in_a_room

from zrstream.arrays import Doubles, Floats, Ints, Samples
from zrstream.audio.decoder import Decoder
from zrstream.audio.silero import Silero
from zrstream.audio.speech import WINDOW_FRAMES, Window, Windows, speech_mask
from zrstream.encoder.whisper import WIDTH, Encoder, read_weights

CLIPS, MIN_FRAMES = 5, 200  # of one voice
ROOMS = 2
VOICE_DIMENSIONS = 24
RIDGE = 0.3  # real rooms differ in more ways than these random ones
SPREAD = 0.68  # of voices around their mean, at which the distances in `passage.py` hold for this model too
LENGTH_STEP = 12  # frames


def samples_of(path: Path) -> Samples:
    with open(path, "rb") as file, Decoder(file) as decoder:
        samples = np.concatenate(list(decoder.blocks()))
    return samples * np.float32(0.05 / (samples.std() + 1e-9))


def speech_by_voice(folder: Path) -> dict[tuple[str, str], Window]:
    """Up to two windows of each voice, by language and voice."""
    paths, clips = {path.stem: path for path in (folder / "audio").rglob("*.*")}, defaultdict(list)
    with open(folder / "clips.tsv", encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
            clips[row["language"], row["voice"]].append(paths[row["file"]])
    judge, speech = partial(speech_mask, Silero()), {}
    for voice, own in clips.items():
        packer = Windows(judge)
        windows = [*packer.add(np.concatenate([samples_of(path) for path in own[:CLIPS]])), *packer.finish()][:2]
        if sum(map(len, windows)) >= MIN_FRAMES:
            speech[voice] = sum(windows[1:], windows[0])
    return speech


def discriminant(means: Doubles, lengths: Ints, languages: list[str]) -> Floats:
    """The projection, from mean states of voices × halves × rooms × `WIDTH`."""
    rooms = (means[:, :, 0] - means[:, :, 1]).reshape(-1, WIDTH) / np.sqrt(2)
    halves = means.mean(axis=2) - means.mean(axis=(0, 1, 2))
    # The halves also share their length, which the position code betrays, and their language.
    bumps = np.exp(
        -0.5 * ((lengths[:, None] - np.arange(MIN_FRAMES // 2, WINDOW_FRAMES, LENGTH_STEP)) / LENGTH_STEP) ** 2
    )
    by_length = bumps @ np.linalg.solve(bumps.T @ bumps + 0.01 * np.eye(bumps.shape[1]), bumps.T @ halves.mean(axis=1))
    halves -= by_length[:, None]
    for language in sorted(set(languages)):
        own = np.array(languages) == language
        halves[own] -= halves[own].mean(axis=(0, 1))
    shared = halves[:, 0].T @ halves[:, 1] / len(halves)
    between, within = (shared + shared.T) / 2, rooms.T @ rooms / len(rooms) + by_length.T @ by_length / len(by_length)
    axes = scipy.linalg.eigh(between, within + RIDGE * np.trace(within) / WIDTH * np.eye(WIDTH))[1]
    best = axes[:, : -VOICE_DIMENSIONS - 1 : -1]
    return (best * SPREAD / np.sqrt(np.trace(best.T @ between @ best))).astype(np.float32)


def main(voices: Path, base: Path, folder: Path) -> None:
    fitted, rng = dict(np.load(base)), np.random.default_rng(0)
    weights = read_weights(Path(hf_hub_download("openai/whisper-tiny", "model.safetensors")))
    encoder = Encoder(weights, dict(zip(fitted["loud_layers"], fitted["loud"], strict=True)))
    speech = speech_by_voice(voices)
    talk = [window.samples.ravel() for window in speech.values()]

    def heard(half: Window) -> list[Floats]:
        return [encoder(in_a_room(half.samples.ravel(), talk, rng))[1][half.speech].mean(axis=0) for _ in range(ROOMS)]

    lengths = np.array([len(window) // 2 for window in speech.values()])
    means = [[heard(window[:n]), heard(window[n : 2 * n])] for window, n in zip(speech.values(), lengths, strict=True)]
    fitted.pop("voice_scale", None)
    fitted["voice_matrix"] = discriminant(np.array(means, np.float64), lengths, [language for language, _ in speech])
    np.savez(packed := io.BytesIO(), **fitted)
    path = folder / f"{hashlib.sha256(packed.getvalue()).hexdigest()[:12]}.npz"
    path.write_bytes(packed.getvalue())
    print(f"{path}: {len(speech)} voices")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
