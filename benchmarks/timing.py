"""How every ratio is timed."""

import time
from collections.abc import Callable

import numpy as np

from sgdtail_helpers.validation import Array


def measure_best_times(
    *calls: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> Array:
    """The minimum time of each call. The calls are interleaved, so that machine load affects them equally."""
    times = np.empty((repeats, len(calls)))
    for repeat, index in np.ndindex(times.shape):
        start_time = clock()
        calls[index]()
        times[repeat, index] = clock() - start_time
    return times.min(axis=0)
