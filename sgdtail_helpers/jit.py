"""Compilation with numba.

numba invalidates a cached function only when that function's own file changes. So no compiled function
calls one in another file.
"""

import functools
import pickle
from collections.abc import Callable
from typing import Any

import numba


def compile_cached(**options: Any) -> Callable[[Any], Any]:
    """Compile on first use, without the GIL. The cache is optional: its I/O errors are not propagated."""

    def decorate(function: Any) -> Any:
        uncached = numba.njit(function, nogil=True, **options)
        try:
            dispatcher = numba.njit(function, nogil=True, cache=True, **options)
        except RuntimeError:  # numba found no writable cache directory.
            return uncached

        @functools.wraps(function)
        def call_compiled(*arguments: Any) -> Any:
            nonlocal dispatcher
            try:
                try:
                    return dispatcher(*arguments)
                except EOFError, pickle.UnpicklingError:  # A cache file is corrupt.
                    dispatcher.recompile()  # This clears the function's cache.
                    return dispatcher(*arguments)
            except OSError:  # For example, a full disk quota.
                dispatcher = uncached
                return dispatcher(*arguments)

        return call_compiled

    return decorate
