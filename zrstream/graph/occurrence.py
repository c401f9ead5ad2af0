"""An occurrence: one place where a term is said."""

import numpy as np
from numpy.typing import NDArray

from zrstream.span import length_of

Occurrences = NDArray[np.void]

# `fit` is about the cosine to the centre of the term's other members.
# `alone` marks a whole utterance, such as "uh-huh".
OCCURRENCE = np.dtype([("span", "<i8"), ("term", "<i4"), ("fit", "<f2"), ("alone", "?")])
SURE = 0.725
PAIR_DOUBT = 0.08  # two members have only each other to vouch for them; it is shared among any more
VOUCHED = 1.0  # the fit of an occurrence that a person has named


def confidence(occurrences: Occurrences) -> NDArray[np.float64]:
    """The fit, allowing for length: a long span is less likely to fit by chance."""
    return occurrences["fit"] + 0.06 * np.log(length_of(occurrences["span"]) / 20)


def sure(occurrences: Occurrences) -> Occurrences:
    """Those that fit their term well. Topics count every occurrence; every list of a term's places has these."""
    good = occurrences[confidence(occurrences) >= SURE]
    others = (np.bincount(good["term"])[good["term"]] - 1).clip(1)
    good = good[confidence(good) >= SURE + PAIR_DOUBT / others]
    return good[(np.bincount(good["term"])[good["term"]] > 1) | (good["fit"] >= VOUCHED)]
