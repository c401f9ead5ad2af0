"""Many arrays behind one table, so that a kernel can visit thousands of them in one call."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numba import types
from numba.np.numpy_support import carray
from numpy.typing import NDArray

from zrstream.arrays import address_of
from zrstream.kernel import kernel
from zrstream.lanes import operation

ADDRESS, LENGTH = 0, 1


class Addresses:
    """Contiguous arrays by number, which it keeps alive. Row n of `table` is an `ADDRESS` and a `LENGTH`, or zeros."""

    def __init__(self, arrays: Mapping[int, NDArray[Any]] | None = None) -> None:
        self.arrays: dict[int, NDArray[Any]] = {}
        self.table = np.zeros((0, 2), np.int64)
        self.update(arrays or {})

    def update(self, arrays: Mapping[int, NDArray[Any]]) -> None:
        self.arrays |= arrays
        self.reach(max(arrays, default=0))
        self.table[list(arrays)] = np.reshape([(address_of(each), len(each)) for each in arrays.values()], (-1, 2))

    def reach(self, number: int) -> None:
        """Let the table have a row for every number up to this."""
        if number >= len(self.table):
            self.table = np.pad(self.table, ((0, 2 * number + 1 - len(self.table)), (0, 0)))


@operation
def _pointer(_: Any, address: Any) -> Any:
    return types.voidptr(types.intp), lambda context, builder, signature, args: builder.inttoptr(
        args[0], context.get_value_type(types.voidptr)
    )


@kernel(inline="always")
def array_at(address: int, length: int, dtype: Any) -> Any:
    return carray(_pointer(address), length, dtype)
