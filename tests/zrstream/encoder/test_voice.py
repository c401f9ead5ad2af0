import csv
import hashlib

import numpy as np
from making import EXAMPLES, RATE, speech
from scipy import signal

from zrstream.encoder.acoustic import WhisperModel
from zrstream.encoder.identity import WHISPER, projection_file
from zrstream.index.ingest.model import ModelSource

FIRST = "whisper-tiny/ebb2fc002914"


def roughened(samples, rng):
    room = rng.normal(size=RATE // 2) * np.geomspace(0.02, 2e-5, RATE // 2)
    room[0] = 1
    heard = signal.fftconvolve(samples, room)[: len(samples)]
    return (heard + 0.3 * heard.std() * rng.normal(size=len(heard))).astype("f4")


def test_every_model_is_named_after_its_file():
    for identity in FIRST, WHISPER:
        assert hashlib.sha256(projection_file(identity).read_bytes()).hexdigest()[:12] == identity[-12:]


def test_the_voice_vector_hears_the_room_less_than_the_first_one_did():
    with open(EXAMPLES / "labels.csv", encoding="utf-8") as labels:
        tapes = {row["voice"]: int(row["file"][4:6]) for row in csv.DictReader(labels)}
    rng, clean = np.random.default_rng(0), [speech(number)[: 10 * RATE] for number in tapes.values()]
    takes = [(samples, roughened(samples, rng)) for samples in clean]
    moved = {}
    for identity in FIRST, WHISPER:
        model = WhisperModel(ModelSource().weights(), identity=identity)
        voices = np.array([[model.encode(take).voice.mean(0) for take in pair] for pair in takes])
        moved[identity] = np.linalg.norm(voices[:, 0] - voices[:, 1]) / np.linalg.norm(
            voices[:, 0] - voices[:, 0].mean(0)
        )
    assert moved[WHISPER] < 0.7 * moved[FIRST]
