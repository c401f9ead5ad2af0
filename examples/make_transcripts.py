"""Write `transcripts/` from `texts.toml` and the pauses that make.py left: python -P examples/make_transcripts.py"""

import csv
import re
import tomllib
from pathlib import Path

import numpy as np
from pympi import Eaf
from pysubs2 import SSAEvent, SSAFile

from zrstream.audio.decoder import Decoder
from zrstream.timebase import FRAME_RATE, FRAME_SAMPLES

HERE = Path(__file__).parent
VOICES = ["piper:john", "piper:ljspeech", "piper:cori", "flite:rms", "flite:slt", "flite:awb"]
ELAN, SUBTITLES = (1, 4, 7, 13), (3, 8, 9, 10)  # two on each subject. In these, no pause inside a sentence is as long
SILENCE = 1e-3

Line = tuple[int, int, str]  # in milliseconds


def lines_of(tape: Path, text: str) -> list[Line]:
    with open(tape, "rb") as file, Decoder(file) as decoder:
        samples = np.concatenate(list(decoder.blocks()))
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    loud, sentences = np.flatnonzero(np.abs(frames).max(axis=1) > SILENCE), re.split(r"(?<=\.) ", text)
    longest_pauses = np.argsort(np.diff(loud))[1 - len(sentences) :]
    runs = np.split(loud * 1000 // FRAME_RATE, np.sort(longest_pauses) + 1)
    return [(int(run[0]), int(run[-1]) + 1000 // FRAME_RATE, said) for run, said in zip(runs, sentences, strict=True)]


def write_elan(path: Path, tape: Path, lines: list[Line]) -> None:
    document = Eaf(author="zrstream")
    document.add_linked_file(tape.name, f"../{tape.name}", "audio/*")
    document.rename_tier("default", "text")
    for line in lines:
        document.add_annotation("text", *line)
    path.unlink(missing_ok=True)
    document.to_file(path)


def write_subtitles(path: Path, lines: list[Line]) -> None:
    (subtitles := SSAFile()).extend(SSAEvent(start, end, text) for start, end, text in lines)
    subtitles.save(str(path))


def main() -> None:
    subjects = tomllib.loads((HERE / "texts.toml").read_text(encoding="utf-8"))
    with open(HERE / "labels.csv", encoding="utf-8") as table:
        texts = {row["file"]: subjects[row["label"]][VOICES.index(row["voice"])] for row in csv.DictReader(table)}
    (folder := HERE / "transcripts").mkdir(exist_ok=True)
    for number in ELAN + SUBTITLES:
        lines = lines_of(tape := HERE / f"tape{number:02}.opus", texts[tape.name])
        if number in ELAN:
            write_elan(folder / f"{tape.stem}.eaf", tape, lines)
        else:
            write_subtitles(folder / f"{tape.stem}.srt", lines)


if __name__ == "__main__":
    main()
