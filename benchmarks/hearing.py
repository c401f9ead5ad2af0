"""How much of the speech in some recordings is still heard over music, or 25 dB under another speaker.

Prints, for each case, the lowest, the median and the highest share over the recordings.
"""

import argparse
import io
from pathlib import Path

import numpy as np
from common import samples_of, show

from zrstream.arrays import Mask, Samples
from zrstream.audio.clip import encode
from zrstream.encoder.analysis import fingerprints
from zrstream.timebase import FRAME_RATE, FRAME_SAMPLES, SAMPLE_RATE

SECONDS, TURN_S, LEVEL = 60, 2, 0.03


def excerpt(path: Path) -> Samples:
    samples = np.resize(samples_of(path), SECONDS * SAMPLE_RATE)
    return samples * (LEVEL / samples.std())


def heard(samples: Samples) -> Mask:
    speech = np.zeros(SECONDS * FRAME_RATE, bool)
    for prints in fingerprints(io.BytesIO(encode(samples.astype(np.float32), ".wav"))).values():
        speech[: len(prints)] |= prints > 0
    return speech


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of recordings")
    parser.add_argument("music", type=Path, help="a folder of Ogg files")
    parser.add_argument("--count", type=int, default=12)
    arguments = parser.parse_args()
    paths = sorted(path for path in arguments.speech.rglob("*") if path.is_file())
    voices = [excerpt(path) for path in paths[:: max(1, len(paths) // arguments.count)][: arguments.count]]
    tunes = [excerpt(path) for path in sorted(arguments.music.glob("*.ogg"))]
    own_turn = np.arange(SECONDS * SAMPLE_RATE) // (TURN_S * SAMPLE_RATE) % 2 == 0
    shares: dict[str, list[float]] = {}
    for n, voice in enumerate(voices):
        other, tune, clear = voices[n - 1], tunes[n % len(tunes)], heard(voice)
        for under_db in (20, 10, 0):
            found = heard(voice + tune * 10 ** (-under_db / 20))
            shares.setdefault(f"music {under_db} dB under", []).append(found[clear].mean())
        equal = heard(np.where(own_turn, voice, other)) & own_turn[::FRAME_SAMPLES]
        found = heard(np.where(own_turn, voice * 10 ** (-25 / 20), other))
        shares.setdefault("speaker 25 dB under", []).append(found[equal].mean())
    for case, values in shares.items():
        show(case, dict(zip(("lowest", "median", "highest"), np.quantile(values, [0, 0.5, 1]), strict=True)))


if __name__ == "__main__":
    main()
