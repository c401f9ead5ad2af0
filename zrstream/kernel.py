"""Compiling the inner loops with numba."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys


def kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """`numba.njit`, serial and without the GIL. Its code is kept on disk where there is a folder with room for it."""

    def decorate(function: F) -> F:
        compiled: Any = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # no folder is writable
            compiled._cache = _OptionalCache(function)
        return cast(F, compiled)

    return decorate


@cache
def _sources() -> str:
    """A digest of the modules that a kernel may call or take a constant from."""
    root = Path(__file__).parent
    return hashlib.sha256(
        b"".join(map(Path.read_bytes, sorted([*root.glob("*.py"), *root.glob("*/*.py")])))
    ).hexdigest()


class _OptionalCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        """numba only notices a change to the kernel's own file, and would keep old code through an upgrade."""
        super().__init__(function)
        index: Any = vars(self)["_cache_file"]
        index._source_stamp = index._source_stamp, _sources()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first import its whole compiler and some of SciPy, which code that is ready does not need."""
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)
