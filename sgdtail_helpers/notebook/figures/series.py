"""The points that a panel plots, grouped by label."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, PathCollection, QuadMesh
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from ...validation import Array


def extract_series(ax: Axes) -> Iterator[tuple[str, Array]]:
    """Each line, band, error bar, scatter, bar and colour mesh. A name that recurs gains (2), (3) and so on.

    A line without a label takes that of a line with the same style: in its own panel, or in one that shares
    its y axis or the figure's legend. Anything else without one is named after its colour bar or y axis.
    """
    shared = ax.figure.axes if ax.figure.legends else ax.get_shared_y_axes().get_siblings(ax)
    panels = [ax, *(panel for panel in ax.figure.axes if panel in shared)]
    labels_by_style = {
        _get_line_style(line): _get_label(line)
        for p in panels[::-1]
        for line in p.lines[::-1]
        if _get_label(line)
    }
    axis_label = next(filter(None, map(Axes.get_ylabel, panels)), "y")
    containers_by_artist = {part: group for group in ax.containers for part in group.get_children()}
    artists_by_label: dict[str, dict[int, int]] = {}
    for artist in [*ax.lines, *ax.collections, *ax.patches]:
        if parts := _extract_points(artist, ax):
            owner = containers_by_artist.get(artist, artist)
            colorbar = getattr(artist, "colorbar", None)
            name = (
                _get_label(owner)
                or labels_by_style.get(_get_line_style(owner))
                or (colorbar and colorbar.long_axis.get_label_text())
                or axis_label
            )
            numbers_by_artist = artists_by_label.setdefault(name, {})
            number = numbers_by_artist.setdefault(id(owner), len(numbers_by_artist) + 1)
            yield f"{name} ({number})" if number > 1 else name, np.vstack(parts, dtype=float)


def _get_label(artist: Any) -> str:
    """A leading underscore only keeps a label out of the legend. Automatic labels are ignored."""
    return re.sub(r"^_((child|container)\d+$|nolegend_$)?", "", artist.get_label() or "")


def _get_line_style(line: Any) -> str | None:
    return (
        f"{line.get_color()} {line.get_linestyle()} {line.get_marker()}" if isinstance(line, Line2D) else None
    )


def _extract_points(artist: Any, ax: Axes) -> list[Any]:
    """Reference lines and spans across the axes are omitted."""
    if isinstance(artist, Line2D) and artist.get_transform() == ax.transData:
        return [artist.get_xydata()]
    if isinstance(artist, Rectangle) and artist.get_data_transform() == ax.transData:
        return [artist.get_bbox().get_points()]
    if isinstance(artist, QuadMesh):
        corners = np.asarray(artist.get_coordinates())
        centres = ((corners[1:, 1:] + corners[:-1, :-1]) / 2).reshape(-1, 2)
        return [np.column_stack([centres, np.ravel(np.asarray(artist.get_array()))])]
    if isinstance(artist, PathCollection):
        return [np.asarray(artist.get_offsets())]
    return [path.vertices for path in artist.get_paths()] if isinstance(artist, Collection) else []
