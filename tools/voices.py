"""Synthetic voices for the scripts that fit the projection and make the examples.

Needs the `tools` extra, and Debian's espeak-ng, flite, festival and the festvox packages of the voices used.
"""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperConfig, PiperVoice
from scipy import signal

from zrstream.audio.decoder import Decoder
from zrstream.timebase import SAMPLE_RATE

PIPER = {
    "cori": "en/en_GB/cori/high/en_GB-cori-high",
    "john": "en/en_US/john/medium/en_US-john-medium",
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
}


def speak(text: str, voice: str, language: str = "en-us") -> NDArray[np.float32]:
    """16 kHz samples of `text`, in a voice such as piper:cori, espeak:f2, flite:slt or festival:czech_ph."""
    engine, name = voice.split(":")
    if engine == "piper":
        (model := _piper(name)).config.espeak_voice = language
        samples = np.concatenate([chunk.audio_float_array for chunk in model.synthesize(text)])
        return signal.resample_poly(samples, SAMPLE_RATE, model.config.sample_rate).astype(np.float32)
    command = {
        "espeak": ["espeak-ng", "-v", f"{language}+{name}", "-w"],
        "flite": ["flite", "-voice", name, "-f", "/dev/stdin", "-o"],
        "festival": ["text2wave", "-eval", f"(voice_{name})", "-o"],
    }[engine]
    with tempfile.NamedTemporaryFile(suffix=".wav") as output:
        subprocess.run([*command, output.name], input=text.encode(), check=True, capture_output=True)
        with open(output.name, "rb") as file, Decoder(file) as decoder:
            return np.concatenate(list(decoder.blocks()))


@cache
def _piper(name: str) -> PiperVoice:
    model, config = (hf_hub_download("rhasspy/piper-voices", PIPER[name] + end) for end in (".onnx", ".onnx.json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    settings = PiperConfig.from_dict(json.loads(Path(config).read_text(encoding="utf-8")))
    return PiperVoice(onnxruntime.InferenceSession(model, options), settings)
