"""The acoustic model: the interface, and whisper-tiny behind it with the projection that ships."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from safetensors import SafetensorError

from zrstream.arrays import Floats
from zrstream.encoder.identity import WHISPER, projection_file
from zrstream.encoder.tile import SUITED
from zrstream.encoder.tiled import TiledEncoder
from zrstream.encoder.whisper import CPU, WIDTH, Encoder, Weights, read_weights
from zrstream.errors import ModelError


@dataclass(frozen=True)
class Encoding:
    """What a model hears in one window."""

    phonetic: Floats  # frames × DIMENSIONS; what is said, around a mean of zero
    voice: Floats  # frames × any; averaged over time, who says it. Two speakers lie about 1 apart


class AcousticModel(Protocol):
    def encode(self, samples: Floats) -> Encoding:
        """Encode up to a window of 16 kHz samples, a whole number of frames long."""


class WhisperModel:
    """The whisper-tiny encoder, projected onto the directions in which voices agree."""

    def __init__(self, weights_file: Path, provider: str = CPU, identity: str = WHISPER) -> None:
        with projection_file(identity).open("rb") as file:
            fitted = dict(np.load(file))
        weights = checked_weights(weights_file)
        loud = dict(zip(fitted["loud_layers"], fitted["loud"], strict=True))
        self._encoder = TiledEncoder(weights) if provider == CPU and SUITED else Encoder(weights, loud, provider)
        self._matrix, self._position_means = fitted["matrix"], fitted["position_means"]
        # Each model scales its own voice vectors. The first one has no discriminant, and so also hears the room.
        self._voice = (
            fitted["voice_matrix"]
            if "voice_matrix" in fitted
            else fitted["voice_scale"] * np.eye(WIDTH, dtype=np.float32)
        )

    def encode(self, samples: Floats) -> Encoding:
        last, early = self._encoder(samples)
        return Encoding(last @ self._matrix - self._position_means[: len(last)], early @ self._voice)


def checked_weights(path: Path) -> Weights:
    """The encoder's weights, provided that they are those that the projection was fitted to."""
    try:
        weights = read_weights(path)
    except (OSError, SafetensorError) as error:
        raise ModelError(f"cannot read the model {path}: {error}") from error
    with projection_file(WHISPER).open("rb") as file:
        if weights_digest(weights) != str(np.load(file)["weights_digest"]):
            raise ModelError(f"{path} does not hold the weights of openai/whisper-tiny")
    return weights


def weights_digest(weights: Weights) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(weights[name].data)
    return digest.hexdigest()
