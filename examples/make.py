"""Speak `texts.toml` in synthetic voices: PYTHONPATH=tools python examples/make.py"""

import csv
import random
import re
import tomllib
from pathlib import Path

import numpy as np
from voices import speak

from zrstream.audio.clip import encode
from zrstream.timebase import SAMPLE_RATE

HERE = Path(__file__).parent
VOICES = ["piper:john", "piper:ljspeech", "piper:cori", "flite:rms", "flite:slt", "flite:awb"]


def main() -> None:
    subjects = tomllib.loads((HERE / "texts.toml").read_text(encoding="utf-8"))
    talks = [(subject, *talk) for subject, texts in subjects.items() for talk in zip(VOICES, texts, strict=True)]
    random.Random(0).shuffle(talks)
    pause = np.zeros(SAMPLE_RATE * 2 // 5, np.float32)
    with open(HERE / "labels.csv", "w", encoding="utf-8", newline="") as table:
        writer = csv.writer(table, lineterminator="\n")
        writer.writerow(["file", "label", "voice"])
        for number, (subject, voice, text) in enumerate(talks, 1):
            sentences = [speak(sentence, voice) for sentence in re.split(r"(?<=\.) ", text)]
            samples = np.concatenate([part for sentence in sentences for part in (pause, sentence)] + [pause])
            (HERE / f"tape{number:02}.opus").write_bytes(encode(0.7 * samples / np.abs(samples).max(), ".opus", 24_000))
            writer.writerow([f"tape{number:02}.opus", subject, voice])


if __name__ == "__main__":
    main()
