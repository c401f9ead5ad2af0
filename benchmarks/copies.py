"""How surely fingerprints find an excerpt, how often they find one that is not there, and how fast."""

import argparse
import io
import time
from pathlib import Path

import numpy as np
from common import samples_of, show

from zrstream.audio.clip import encode
from zrstream.audio.overlap import Finder
from zrstream.encoder.analysis import fingerprints
from zrstream.index import Archive
from zrstream.timebase import FRAME_RATE, FRAME_SAMPLES, SAMPLE_RATE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, help="of an archive with no copies in it")
    parser.add_argument("--files", type=int, default=40, help="to cut excerpts from")
    arguments, rng = parser.parse_args(), np.random.default_rng(1)
    with Archive(arguments.store) as archive, archive._store.read() as txn:
        sounds = {archive.folder / each.name: txn.fingerprints[each.id] for each in txn.recordings.values()}
    finder, hours = Finder(*sounds.values()), sum(map(len, sounds.values())) / FRAME_RATE / 3600
    finder.overlaps(next(iter(sounds.values())))
    began = time.process_time()
    chance = sum(other < n for n, sound in enumerate(sounds.values()) for other in finder.overlaps(sound))
    show(
        "all pairs",
        {"hours": hours, "pairs_found": chance, "ms_an_hour_squared": (time.process_time() - began) * 1e3 / hours**2},
    )

    found = {seconds: [] for seconds in (1, 2, 3, 5)}
    for n, path in list(enumerate(sounds))[-arguments.files :]:
        samples, speech = samples_of(path), np.flatnonzero(sounds[path])
        for seconds, results in found.items():
            at = int(rng.choice(speech[: -5 * FRAME_RATE])) * FRAME_SAMPLES + int(rng.integers(FRAME_SAMPLES))
            excerpt = fingerprints(io.BytesIO(encode(samples[at : at + seconds * SAMPLE_RATE], ".mp3", 32_000)))
            results += [n in finder.overlaps(sound) for sound in excerpt.values()]
    show("MP3 excerpts found", {f"{seconds}_s": np.mean(results) for seconds, results in found.items()})


if __name__ == "__main__":
    main()
