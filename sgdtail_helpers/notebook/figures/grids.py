"""Grids for plots and sweeps."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...validation import validate_float, validate_integer


def log_grid(first: float, last: float, points: int) -> NDArray[np.int64]:
    """Up to `points` distinct integers from `first` to `last`, evenly spread on a log axis."""
    first = validate_float("first", first, 0, 9e18, "(]")
    last = validate_float("last", last, 0, 9e18, "(]")  # The range of int64.
    return np.unique(np.geomspace(first, last, validate_integer("points", points, 0)).round()).astype(
        np.int64
    )
