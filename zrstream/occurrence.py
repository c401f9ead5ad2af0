"""An occurrence: one place where a term is said."""

import numpy as np
from numpy.typing import NDArray

Occurrences = NDArray[np.void]

# `fit` is the cosine to the centre of the term's other members; `alone` marks a whole utterance, such as "uh-huh".
OCCURRENCE = np.dtype([("span", "<i8"), ("term", "<i4"), ("fit", "<f2"), ("alone", "?")])
SURE_FIT = 0.75  # topics count every occurrence; users are shown those that fit this well
