"""Fit a figure to any size, font and background, so that nothing is covered, cut or hidden."""

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator
from matplotlib.transforms import offset_copy

_MIN_PANEL_HEIGHT = 9  # Of a panel with a legend beneath it, in units of the font size.


def finalize_layout(fig: Figure) -> None:
    """Add missing legends, and freeze the layout."""
    _replace_black_with_text_color(fig)
    axes_without_legend = [
        ax for ax in fig.axes if ax.get_legend() is None and ax.get_legend_handles_labels()[0]
    ]
    for ax in fig.axes:
        ax.title.set(text=ax.get_title().replace("$ = ", "$\N{NBSP}=\N{NBSP}"), wrap=True)
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            if axis.get_scale() == "log" and high > 100 * low:
                axis.set_minor_locator(NullLocator())  # They clutter a wide axis, and are slow to draw.
    engine = fig.get_layout_engine()
    if engine:
        engine.execute(fig)
    for ax in [] if fig.legends else axes_without_legend:
        ax.legend().set_in_layout(False)
        if engine and _is_legend_overlapping(ax):
            _move_legend_below(fig, ax)
    if engine:
        engine.execute(fig)
        fig.set_layout_engine(None)  # With any engine, even "none", each file would be drawn twice.


def _replace_black_with_text_color(fig: Figure) -> None:
    """Black curves would vanish in a dark style."""
    legends = [*fig.legends, *filter(None, map(Axes.get_legend, fig.axes))]
    plotted = [artist for ax in fig.axes for artist in ax.get_children()]
    in_legends = [artist for legend in legends for artist in legend.findobj()]
    for artist in plotted + in_legends:
        if isinstance(artist, Line2D | LineCollection) and _is_black(artist):
            artist.set_color(mpl.rcParams["text.color"])


def _is_black(artist: Line2D | LineCollection) -> bool:
    return to_rgba_array(artist.get_color()).tolist() == [[0, 0, 0, 1]]


def _is_legend_overlapping(ax: Axes) -> bool:
    legend = ax.get_legend()
    assert legend
    box = legend.get_window_extent()
    if box.width > ax.bbox.width or box.height > ax.bbox.height:
        return True
    for line in ax.lines:
        if line.get_transform() == ax.transData:  # A reference line across the axes may be covered.
            path = ax.transData.transform_path(line.get_path())
            is_joined = line.get_linestyle() != "None"
            if box.count_contains(path.vertices) or (is_joined and path.intersects_bbox(box, filled=False)):
                return True
    return False


def _move_legend_below(fig: Figure, ax: Axes) -> None:
    """In as many columns as fit. The figure grows only if the panel would become too flat for its label."""
    labels = ax.xaxis.get_tightbbox() or ax.bbox
    anchor_transform = offset_copy(ax.transAxes, fig, y=(labels.y0 - ax.bbox.y0) / fig.dpi)
    for columns in (3, 2, 1):
        legend = ax.legend(
            loc="upper right", bbox_to_anchor=(1, 0), bbox_transform=anchor_transform, ncols=columns
        )
        if legend.get_window_extent().width <= ax.bbox.width:
            break
    remaining_height = (ax.bbox.height - legend.get_window_extent().height) / fig.dpi
    label_height = ax.yaxis.label.get_window_extent().height / fig.dpi
    min_height = max(_MIN_PANEL_HEIGHT * mpl.rcParams["font.size"] / 72, label_height)
    fig.set_figheight(fig.get_figheight() + round(max(0, min_height - remaining_height), 1))
