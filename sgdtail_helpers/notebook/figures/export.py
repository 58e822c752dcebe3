"""The files of a figure: PNG, PDF and a CSV of the plotted data."""

import csv
import io
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .layout import finalize_layout
from .series import extract_series


def get_extra_formats() -> list[str]:
    """The style's format, unless it is saved anyway."""
    return sorted({mpl.rcParams["savefig.format"]} - {"png", "pdf"})


def save_figure(fig: Figure, stem: Path, data: Mapping[str, ArrayLike] | None) -> bytes:
    """Write the files without dates or versions in them, and return the PNG."""
    finalize_layout(fig)
    pdf = io.BytesIO()
    fig.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Creator": None, "Producer": None})
    pdf_digest = sha256(pdf.getvalue()).hexdigest()  # `sgdtail check` verifies the PDF through the PNG.
    png = io.BytesIO()
    fig.savefig(png, format="png", metadata={"Software": None, "PDF": pdf_digest})
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".pdf").write_bytes(pdf.getvalue())
    stem.with_suffix(".png").write_bytes(png.getvalue())
    for suffix in get_extra_formats():
        fig.savefig(stem.with_suffix(f".{suffix}"), metadata={"Date": None} if suffix == "svg" else None)
    with stem.with_suffix(".csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            map(_escape_field, row) for row in _iterate_rows(fig, data)
        )
    return png.getvalue()


def _iterate_rows(fig: Figure, data: Mapping[str, ArrayLike] | None) -> Iterator[Any]:
    if data is not None:
        yield data.keys()
        yield from zip(*(np.asarray(column).tolist() for column in data.values()), strict=True)
        return
    yield ["panel", "series", "x", "y", "z"]
    for panel, ax in enumerate(fig.axes, 1):
        for name, points in extract_series(ax) if ax.get_label() != "<colorbar>" else []:
            yield from ([panel, name, *row, ""][:5] for row in points.tolist())


def _escape_field(value: Any) -> Any:
    """An apostrophe prevents a spreadsheet from evaluating text as a formula."""
    return (
        f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
    )
