"""Anonymous groups of passages that seem to share a voice."""

import numpy as np
from scipy.cluster.hierarchy import average, fcluster
from scipy.spatial.distance import pdist

from zrstream.arrays import Floats, Ints

SURE_DISTANCE = 0.5  # the mean between two groups that are joined; two voices seldom come so close


def voice_groups(voices: Floats) -> Ints:
    """A group for each voice vector. One voice may well be in several."""
    return fcluster(average(pdist(voices)), SURE_DISTANCE, "distance") if len(voices) > 1 else np.ones(len(voices), int)
