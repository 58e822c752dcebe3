"""The Matplotlib style of the suite, and new figures in it."""

import io
import os
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.figure import Figure

STYLE_DIRECTORY = Path(__file__).parents[2]
_DPI = 200
_GENERIC_FAMILIES = ["serif", "sans-serif", "sans serif", "sans", "cursive", "fantasy", "monospace"]
_MIN_PANEL_WIDTH = 22  # For a title and labels, in units of the font size.


class _InlineFigure(Figure):
    """It is displayed as the last expression of a cell, although it is not registered with pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue(), get_display_size(self)


def read_style(override: Path | str | None) -> dict[Any, Any]:
    """The suite's style, updated with the settings in the file `override`."""
    style: dict[Any, Any] = {}
    for path in filter(None, [STYLE_DIRECTORY / "notebook.mplstyle", override]):
        style.update(mpl.rc_params_from_file(str(path), use_default_template=False))
    style.pop("backend", None)
    # Matplotlib skips a missing family too, but logs a warning for every text that it draws.
    style["font.family"] = list(filter(_is_font_installed, style["font.family"])) or style["font.family"]
    return style


def _is_font_installed(family: str) -> bool:
    return family.lower() in {*_GENERIC_FAMILIES, *map(str.lower, font_manager.get_font_names())}


def apply_style() -> None:
    """Apply the suite's style and that of `sgdtail run --style` to every setting that has its default."""
    style = read_style(os.environ.get("SGDTAIL_STYLE"))
    mpl.rcParams.update({key: style[key] for key in style if mpl.rcParams[key] == mpl.rcParamsDefault[key]})


def create_figure(
    panels: int, rows: int, figsize: tuple[float, float] | None, **options: Any
) -> tuple[Figure, Any]:
    """The figure has the style's width. Panels that would be too narrow in a row are stacked."""
    width, height = mpl.rcParams["figure.figsize"]
    if not figsize and rows == 1 and 72 * width / panels < _MIN_PANEL_WIDTH * mpl.rcParams["font.size"]:
        rows, panels = panels, 1
    fig = _InlineFigure(figsize or (width, height * rows), dpi=_DPI, layout="constrained")
    return fig, fig.subplots(rows, panels, **options)


def get_display_size(fig: Figure) -> dict[str, int]:
    return {"width": round(min(110 * fig.get_figwidth(), 900))}
