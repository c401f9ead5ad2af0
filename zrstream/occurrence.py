"""An occurrence: one place where a term is said."""

import numpy as np
from numpy.typing import NDArray

Occurrences = NDArray[np.void]

# `fit` is the cosine to the centre of the term's other members; `alone` marks a whole utterance, such as "uh-huh".
OCCURRENCE = np.dtype([("span", "<i8"), ("term", "<i4"), ("fit", "<f2"), ("alone", "?")])
SURE_FIT = 0.745
SURE_PAIR_FIT = 0.785  # two members have only each other to vouch for them


def sure(occurrences: Occurrences) -> Occurrences:
    """Those that fit their term well. Topics count every occurrence; users are shown these."""
    good = occurrences[occurrences["fit"] >= SURE_FIT]
    good = good[(np.bincount(good["term"])[good["term"]] > 2) | (good["fit"] >= SURE_PAIR_FIT)]
    return good[np.bincount(good["term"])[good["term"]] > 1]
