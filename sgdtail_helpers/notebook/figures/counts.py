"""Counts of simulated runs, plotted with binomial confidence intervals."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import stats


def plot_counts(ax: Axes, x: ArrayLike, counts: ArrayLike, runs: int, **style: Any) -> None:
    """Plot the fraction of runs at each x, with Clopper and Pearson's 95% intervals. Zeros are omitted."""
    is_positive = np.asarray(counts) > 0
    k = np.asarray(counts)[is_positive]
    fraction = k / runs
    # binomtest finds these limits by a search, whose last digits depend on SciPy's version.
    low = stats.beta.ppf(0.025, k, runs - k + 1)
    high = np.where(k < runs, stats.beta.isf(0.025, k + 1, runs - k), 1)
    bars = [fraction - low, high - fraction]
    style = {"fmt": "o", "fillstyle": "none", "label": f"{runs:,} runs, 95% intervals"} | style
    ax.errorbar(np.asarray(x)[is_positive], fraction, bars, **style)
