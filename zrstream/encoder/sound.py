"""What the analysis of a file gives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zrstream.encoder.passage import Passage


@dataclass(frozen=True)
class Sound:
    """Speech that is heard by itself: all of an ordinary file's, or that of one channel or track."""

    channel: str  # says which, to a person and to `read_spans`; empty for all of an ordinary file
    passages: list[Passage]
    fingerprint: NDArray[np.uint8]


@dataclass(frozen=True)
class Analysis:
    """All that the store needs to know of a file's audio."""

    seconds: float
    sounds: list[Sound]  # none if there is no speech
    note: str  # the damage found, or why there is no speech
