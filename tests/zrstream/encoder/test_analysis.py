import io
import itertools
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from broadcasting import melody
from making import RATE, decode, media, mp3, speech, wav
from scipy import signal, special

from zrstream.audio import silero
from zrstream.audio.overlap import copy_offset
from zrstream.encoder import whisper
from zrstream.encoder.identity import WHISPER, projection_file
from zrstream.encoder.mel import LEVEL, log_mel
from zrstream.encoder.passage import MAX_PASSAGE_FRAMES, MIN_PASSAGE_FRAMES, voice_cuts
from zrstream.encoder.tile import VNNI
from zrstream.encoder.tiled import TiledEncoder
from zrstream.index.ingest.model import ModelSource
from zrstream.index.ingest.reading import loaded
from zrstream.lanes import has

PUBLISHED = Path(__file__).with_name("silero_vad.onnx")


def analyse(data):
    return loaded(ModelSource())(io.BytesIO(data))


def test_the_rebuilt_detector_equals_the_published_one():
    session, state, expected = onnxruntime.InferenceSession(str(PUBLISHED)), np.zeros((2, 1, 128), "f4"), []
    padded = np.pad(samples := speech(1)[: 100 * 512], (64, 0))
    for start in range(0, len(samples), 512):
        answer, state = session.run(
            None, {"input": padded[None, start : start + 576], "state": state, "sr": np.array(RATE)}
        )
        expected.append(answer[0, 0])
    assert silero.Silero()(samples) == pytest.approx(np.array(expected), abs=1e-3)


def test_a_tone_lands_in_its_mel_band():
    mel = log_mel(np.sin(2 * np.pi * 1000 * np.arange(RATE) / RATE).astype("f4"))
    assert mel.shape == (100, 80)
    assert mel[50].argmax() == 26  # 1 kHz is mel 15, and the bands are 45.25 / 81 mels apart


def slow_encoder(w, mel):
    def gelu(x):
        return x * (1 + special.erf(x / 2**0.5)) / 2

    def convolve(x, name, stride):
        x = np.pad(x, ((1, 1), (0, 0)))
        steps = [np.einsum("oik,ki->o", w[f"{name}.weight"], x[t : t + 3]) for t in range(0, len(x) - 2, stride)]
        return gelu(np.array(steps) + w[f"{name}.bias"])

    def norm(x, name=None):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"] if name else x

    def linear(x, name):
        return x @ w[f"{name}.weight"].T + w.get(f"{name}.bias", 0)

    x = convolve(convolve(mel, "conv1", 1), "conv2", 2)
    x = x + w["embed_positions.weight"][: len(x)]
    for p in (f"layers.{n}." for n in range(4)):
        q, k, v = (np.split(linear(norm(x, p + "self_attn_layer_norm"), f"{p}self_attn.{n}_proj"), 6, 1) for n in "qkv")
        heads = [special.softmax(a @ b.T / 8, axis=1) @ c for a, b, c in zip(q, k, v, strict=True)]
        x = x + linear(np.hstack(heads), p + "self_attn.out_proj")
        x = x + linear(gelu(linear(norm(x, p + "final_layer_norm"), p + "fc1")), p + "fc2")
    return norm(x)


def test_the_encoder_equals_a_slow_one_and_int8_stays_close():
    weights, samples = whisper.read_weights(ModelSource().weights()), speech(1)[RATE : 5 * RATE]
    expected = slow_encoder(weights, (log_mel(samples * LEVEL / samples.std()) + 4) / 4)
    assert whisper.Encoder(weights, None)(samples)[0] == pytest.approx(expected, abs=5e-3)
    fitted = np.load(projection_file(WHISPER))
    quantised = whisper.Encoder(weights, dict(zip(fitted["loud_layers"], fitted["loud"], strict=True)))(samples)[0]
    assert np.corrcoef((quantised - quantised.mean(0)).ravel(), (expected - expected.mean(0)).ravel())[0, 1] > 0.97


@pytest.mark.skipif(not (VNNI or has("avx2")), reason="needs AVX2")
def test_the_tiled_encoder_stays_close_at_any_length():
    weights = whisper.read_weights(ModelSource().weights())
    exact, tiled = whisper.Encoder(weights, None), TiledEncoder(weights)
    for frames in 13, 31, 32, 33, 500:
        samples = speech(1)[RATE : RATE + frames * 320]
        for found, expected in zip(tiled(samples), exact(samples)[:2], strict=True):
            assert found.shape == expected.shape
            assert np.linalg.norm(found - expected) < (0.15 if VNNI else 0.2) * np.linalg.norm(expected)
    assert np.isfinite(tiled(np.zeros(RATE, "f4"))).all()


@pytest.mark.parametrize("gain", [1, 0.01])
def test_speech_is_found_at_its_times_at_any_level(gain):
    (passage,) = analyse(wav(np.pad(speech(1), (70 * RATE, 5 * RATE)) * gain)).sounds[0].passages
    assert passage.times[0] / 50 == pytest.approx(70.5, abs=0.3)
    assert passage.times[-1] / 50 == pytest.approx(70 + len(speech(1)) / RATE - 0.6, abs=0.4)
    assert len(passage) > 0.7 * len(speech(1)) / 320


def test_spare_cores_that_come_and_go_change_nothing():
    data, spare = wav(np.concatenate([speech(1), speech(2), speech(3)])), itertools.cycle([1, 1, 1, 0, 3, 3, 3])
    (alone,), (helped,) = (
        analyse(data).sounds,
        loaded(ModelSource())(io.BytesIO(data), spare_cores=spare.__next__).sounds,
    )
    assert np.array_equal(alone.fingerprint, helped.fingerprint)
    assert [p.frames.tobytes() for p in alone.passages] == [p.frames.tobytes() for p in helped.passages]


NOT_SPEECH = {
    "silence": lambda: wav(np.zeros(20 * RATE)),
    "no samples": lambda: wav(np.zeros(0)),
    "a fifth of a second": lambda: wav(speech(1)[RATE : RATE + RATE // 5]),
    "tone": lambda: wav(0.5 * np.sin(np.arange(20 * RATE) * 2 * np.pi * 1000 / RATE)),
    "hum": lambda: wav(0.3 * signal.sawtooth(np.arange(20 * RATE) * 2 * np.pi * 50 / RATE)),
    "hiss": lambda: wav(np.random.default_rng(0).normal(0, 0.05, 20 * RATE)),
    "music": lambda: wav(melody()),
    "silent video": lambda: media(None, "mp4", None, video=True),
    "not numbers": lambda: media(np.full(RATE, np.nan, "f4"), "wav", "pcm_f32le"),
}


@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_what_is_not_speech_gets_a_reason(kind):
    analysis = analyse(NOT_SPEECH[kind]())
    assert analysis.sounds == []
    assert ("no sound track" if "video" in kind else "no speech") in analysis.note


def test_the_fingerprint_knows_copies_from_other_readings():
    original = analyse(wav(speech(1))).sounds[0].fingerprint

    def is_copy(data):
        return copy_offset(analyse(data).sounds[0].fingerprint, original) is not None

    assert is_copy(mp3(speech(1), 8000))
    assert is_copy(wav(decode(mp3(speech(1)))[0][5 * RATE + 160 : 20 * RATE] * 0.2))
    assert not is_copy(wav(signal.resample_poly(speech(1), 100, 103)))
    assert not is_copy(wav(speech(2)))
    assert not is_copy(wav(np.concatenate([speech(1), speech(2)[: 9 * RATE]])))


def test_passages_end_where_the_voice_changes_and_keep_their_bounds():
    rng = np.random.default_rng(0)
    voices = np.repeat(rng.normal(0, 0.1, (3, 50)), [9, 14, 70], axis=0) + rng.normal(0, 0.05, (93, 50))
    cuts = voice_cuts(voices, np.full(93, 400))
    assert cuts[:3] == [0, 9, 23] and cuts[-1] == 93
    assert all(MIN_PASSAGE_FRAMES <= 400 * size <= MAX_PASSAGE_FRAMES for size in np.diff(cuts))
