"""An occurrence: one place where a term is said."""

import numpy as np
from numpy.typing import NDArray

from zrstream.groups import taken
from zrstream.span import length_of

Occurrences = NDArray[np.void]

# `fit` is about the cosine to the centre of the term's other members.
# `alone` marks a whole utterance, such as "uh-huh".
OCCURRENCE = np.dtype([("span", "<i8"), ("term", "<i4"), ("fit", "<f2"), ("alone", "?")])
SURE = 0.738
SURE_IN_PAIR = 0.79  # two members have only each other to vouch for them
VOUCHED = 1.0  # the fit of an occurrence that a person has named


def confidence(occurrences: Occurrences) -> NDArray[np.float64]:
    """The fit, allowing for length: a long span is less likely to fit by chance."""
    return occurrences["fit"] + 0.06 * np.log(length_of(occurrences["span"]) / 20)


def sure(occurrences: Occurrences) -> Occurrences:
    """Those that fit their term well. Topics count every occurrence; every list of a term's places has these."""
    good = taken(occurrences, confidence(occurrences) >= SURE)
    good = taken(good, (np.bincount(good["term"])[good["term"]] > 2) | (confidence(good) >= SURE_IN_PAIR))
    return taken(good, (np.bincount(good["term"])[good["term"]] > 1) | (good["fit"] >= VOUCHED))
