"""Which of a passage's candidates are worth reading from the disk, where each patch has very many close neighbours."""

import numpy as np

from zrstream.arrays import Ints, Mask
from zrstream.matching.patch import PATCH_FRAMES, STEP_FRAMES
from zrstream.span import Spans, position_of


def shortlisted(centres: Ints, candidates: Spans, nearest: int) -> Mask:
    """Each patch's `nearest` neighbours, and those that lie on one diagonal with a neighbour of a nearby patch.

    `centres` rise, and the candidates of each are in order of likeness.
    """
    kept = np.arange(len(centres)) - np.searchsorted(centres, centres) < nearest
    if kept.all():
        return kept
    order = np.argsort(candidates, kind="stable")
    here, there = np.diff(centres[order]), np.diff(position_of(candidates[order]))
    pairs = np.flatnonzero((here > 0) & (here < PATCH_FRAMES) & (np.abs(there - here) <= STEP_FRAMES))
    kept[order[pairs]] = kept[order[pairs + 1]] = True
    return kept
