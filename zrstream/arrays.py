"""Names for the kinds of array that pass between the stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Times = NDArray[np.int32]  # numbers of frames on a recording's timeline
Samples = NDArray[np.float32]  # of sound


def address_of(raw: Any) -> int:
    """Of the first byte of a contiguous array or buffer."""
    return int(np.frombuffer(raw, np.uint8).ctypes.data)
