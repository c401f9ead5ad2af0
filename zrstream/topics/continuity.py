"""Which cuts are changes of subject, and which only end a part of one story.

Any long talk has places that few of its words cross. Only the rest of the archive shows whether the two sides have as
little in common as unrelated stretches.
"""

import numpy as np
from scipy.special import expit, logit

from zrstream.arrays import Doubles, Floats, Ints, Mask
from zrstream.frames import unit_length
from zrstream.topics.ties import centred

# The mean and the spread of `bonds`, across a change of subject and inside one.
CHANGE, CONTINUING = (-0.1, 0.7), (1.6, 1.2)
# A cut is likelier to be a change where the others of its recording are. The archive's rate counts as so many of them.
ARCHIVE_CUTS, RATES, ROUNDS = 1.5, (0.25, 0.9), 10


def bonds(alike: Floats, recordings: Ints) -> Doubles:
    """For each stretch but the last: its tie to the next, and how far the two are like the same other recordings."""
    ties = centred(alike)
    profiles = unit_length(ties * (recordings[:, None] != recordings))
    return np.diagonal(ties + centred(profiles @ profiles.T), 1).astype(np.float64) / 2


def are_changes(bond: Doubles, recordings: Ints) -> Mask:
    """For cuts, given their bonds and the recordings that they are in."""
    evidence = _log_density(bond.clip(-1), *CHANGE) - _log_density(bond.clip(-1), *CONTINUING)
    chances, others = expit(evidence), np.bincount(recordings)[recordings] - 1
    for _ in range(ROUNDS if len(bond) else 0):
        own = np.bincount(recordings, chances)[recordings] - chances
        rate = (own + ARCHIVE_CUTS * chances.mean().clip(*RATES)) / (others + ARCHIVE_CUTS)
        chances = expit(evidence + logit(rate))
    return chances > 0.5


def _log_density(x: Doubles, mean: float, spread: float) -> Doubles:
    return -(((x - mean) / spread) ** 2) / 2 - np.log(spread)
