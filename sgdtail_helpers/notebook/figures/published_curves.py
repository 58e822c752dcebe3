"""Points read from the paper's figures. docs/verdicts.md says how, and derives their error `dy`."""

from __future__ import annotations

import csv
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ...validation import Array, reject_unknown_names
from ..claims.comparisons import Comparison, close


def published(curve: str) -> tuple[Array, Array]:
    """About 25 points (x, y) of a curve in Lou, Zhu and Wu (2022, CC-BY 4.0), from the PDF's vector drawing.

    The curves are fig1_solid, fig1_dashed, fig2_red, fig2_blue, fig2_black, fig3_left, fig3_right and fig4.
    """
    x, y, _ = _read_curve(curve)
    return x, y


def matches_published(curve: str, x: ArrayLike, y: ArrayLike, up_to: float = np.inf) -> Comparison:
    """The points (x, y), on the paper's grid, pass through the published points of `curve` up to `up_to`.

    The tolerance is the most that the rounding of the PDF's coordinates can cause.
    """
    points = _read_curve(curve)
    x_read, y_read, dy = points[:, points[0] <= up_to]
    nearest = [np.abs(np.asarray(x) - point).argmin() for point in x_read]
    return close(np.asarray(y)[nearest], y_read, atol=dy)


def plot_published(ax: Axes, *curves: str) -> None:
    """Overlay the published points of `curves` on a plot, as circles."""
    points = np.hstack([published(curve) for curve in curves])
    ax.plot(*points, "o", color="0.35", fillstyle="none", markeredgewidth=0.7, label="read from the paper")


def _read_curve(curve: str) -> Array:
    rows = list(csv.reader(Path(__file__).with_suffix(".csv").read_text().splitlines()[1:]))
    reject_unknown_names("curve", [curve], (row[0] for row in rows))
    return np.array([row[1:] for row in rows if row[0] == curve], dtype=float).T
