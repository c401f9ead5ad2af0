"""Compiling the inner loops with numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[F], F]:
    """`numba.njit`, serial and without the GIL. Its code is kept on disk where there is a folder with room for it."""

    def decorate(function: F) -> F:
        compiled: Any = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # no folder is writable
            compiled._cache = _OptionalCache(function)
        return cast(F, compiled)

    return decorate


class _OptionalCache(FunctionCache):
    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)
