"""The names in a figure's CSV, and what the check can and cannot see in its image."""

import csv
import io

import matplotlib as mpl
import numpy as np
import pytest
from PIL import Image, ImageChops

from sgdtail_helpers.notebook.figures.export import save_figure
from sgdtail_helpers.notebook.figures.style import apply_style, create_figure
from sgdtail_runner.check.image_comparison import compare_png

X = np.linspace(0, 1, 9)


@pytest.fixture(scope="module")
def render_curve(tmp_path_factory):
    stem = tmp_path_factory.mktemp("figures") / "curve"

    def render_curve(xlabel="$x_3$", error=0.0, **style):
        fig, ax = create_figure(1, 1, (3, 2))
        ax.plot(X, X**2 * (1 + error), **{"color": "C0", "marker": "o"} | style)
        ax.set_xlabel(xlabel)
        return save_figure(fig, stem, None)

    with mpl.rc_context():
        apply_style()
        yield render_curve


@pytest.fixture(scope="module")
def original(render_curve):
    return render_curve()


@pytest.mark.parametrize(
    "change",
    [
        {"xlabel": "$x_8$"},
        {"color": "C2"},
        {"linestyle": "--"},
        {"linewidth": 1.6},
        {"marker": "s"},
        {"alpha": 0.9},
        {"label": "a legend appears"},
    ],
    ids=str,
)
def test_image_comparison_detects_small_change(render_curve, original, change):
    assert compare_png(original, render_curve(**change))


def test_image_comparison_ignores_rounding_and_compression(render_curve, original):
    assert compare_png(original, render_curve(error=1e-8)) is None
    moved = io.BytesIO()
    ImageChops.offset(Image.open(io.BytesIO(original)), 1, 0).save(moved, "png", compress_level=1)
    assert compare_png(original, moved.getvalue()) is None


@pytest.mark.parametrize("fraction", [0, 0.5])
def test_image_comparison_rejects_truncated_file(original, fraction):
    assert "cannot be read" in compare_png(original[: int(fraction * len(original))], original)


def test_every_csv_series_has_name(tmp_path):
    fig, (left, middle, right) = create_figure(3, 1, (10, 3))
    middle.sharey(left)
    left.plot(X, np.outer(X, [1, 2]), "k-", label=["runs", None])
    left.plot(X, X, "r:", label="_guide")
    left.errorbar(X, X, 0.1, label="counts")
    left.set_ylabel("Error")
    middle.plot(X, X, "k-")
    middle.plot(X, X, "b-")
    right.plot(X, X, "k-")
    right.set_ylabel("Ratio")
    fig.colorbar(right.pcolormesh(np.eye(2)), label="Cost")
    save_figure(fig, tmp_path / "names", None)
    rows = list(csv.reader((tmp_path / "names.csv").read_text().splitlines()))[1:]
    assert list(dict.fromkeys(f"{panel} {name}" for panel, name, *_ in rows)) == [
        *["1 runs", "1 runs (2)", "1 guide", "1 counts"],
        *["2 runs", "2 Error", "3 Ratio", "3 Cost"],
    ]
    assert [text.get_text() for text in left.get_legend().get_texts()] == ["runs", "counts"]


@pytest.mark.parametrize("label", ["=1+2", "+A1", "-1-1", "@SUM(A1)", " =1"])
def test_csv_text_is_not_spreadsheet_formula(tmp_path, label):
    fig, ax = create_figure(1, 1, (2, 1))
    ax.plot([-1], [-2], label=label)
    for data, expected in [
        (None, [["panel", "series", "x", "y", "z"], ["1", f"'{label}", "-1.0", "-2.0", ""]]),
        ({label: [label], "y": [-2]}, [[f"'{label}", "y"], [f"'{label}", "-2"]]),
    ]:
        save_figure(fig, tmp_path / "text", data)
        assert list(csv.reader((tmp_path / "text.csv").read_text().splitlines())) == expected
