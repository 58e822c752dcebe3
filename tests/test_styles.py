"""The precedence of style settings, and that the paper's figures fit a narrow column or a large font."""

import itertools
from unittest import mock

import matplotlib as mpl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import same_color
from PIL import Image

import sgdtail_helpers as sg
from sgdtail_helpers.notebook.figures.layout import finalize_layout
from sgdtail_helpers.notebook.figures.style import STYLE_DIRECTORY, read_style
from sgdtail_runner.execution.discovery import find_notebooks
from sgdtail_runner.execution.style_validation import validate_style
from tests.support.demo_notebooks import DRAW, read_files, run_command, write_notebook
from tests.support.in_process import read_cells

JOURNAL = STYLE_DIRECTORY / "journal.mplstyle"


@pytest.fixture(autouse=True)
def default_settings():
    with mpl.rc_context():
        mpl.rcdefaults()
        yield


@pytest.mark.parametrize("before", [True, False])
def test_notebook_settings_override_suite_style(before):
    settings = {"font.size": 20, "figure.figsize": [4, 3], "font.family": "serif"}
    mpl.rcParams.update(settings if before else {})
    nb = sg.Notebook("demo", {})
    mpl.rcParams.update({} if before else settings)
    fig, ax = nb.subplots()
    ax.plot([0, 1], label="line")
    title = ax.set_title("Title")
    assert fig.get_size_inches().tolist() == [4, 3] and title.get_fontfamily() == ["serif"]
    assert title.get_fontsize() == 20 and ax.legend().get_texts()[0].get_fontsize() > 16
    assert not ax.spines["top"].get_visible()  # The rest of our style stays.


def test_run_style_applies_and_saves_extra_format(tmp_path):
    (tmp_path / "mine.mplstyle").write_text("savefig.dpi: 50\nsavefig.format: svg\n")
    path = write_notebook(tmp_path, DRAW)
    assert run_command(path, "--style", tmp_path / "mine.mplstyle", "--out", tmp_path / "out") == 0
    assert Image.open(tmp_path / "out/figures/line.png").size == (100, 75)
    for directory in ("figures", "report/figures/demo"):
        assert read_files(tmp_path / "out" / directory).keys() == {
            "line.png",
            "line.pdf",
            "line.csv",
            "line.svg",
        }
    assert run_command(path, "--style", "journal", "--out", tmp_path / "out") == 0
    assert "line.svg" not in read_files(tmp_path / "out/figures")


@pytest.mark.parametrize(
    "content, message",
    [
        (None, "no style file"),
        (b"font.sise: 3", "font.sise"),
        (b"font.size: big", "font.size"),
        (b"savefig.format: docx", "docx"),
        ("font.size: 3".encode("utf-16"), "UTF-8"),
        ("font.size: 3".encode("utf-8-sig"), "byte order mark"),
        (b"font.family: Times New Romann", "Times New Romann"),
        (b"text.usetex: True\ntext.latex.preamble: \\usepackage{nonesuch}", "latex"),
    ],
)
def test_invalid_style_is_rejected_before_execution(tmp_path, capsys, content, message):
    if content:
        (tmp_path / "mine.mplstyle").write_bytes(content)
    assert run_command("figure4", "--style", tmp_path / "mine.mplstyle", "--out", tmp_path / "out") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not (tmp_path / "out").exists()


def test_legend_below_leaves_space_for_axis_label():
    mpl.style.use(JOURNAL)
    fig, ax = sg.Notebook("demo", {}).subplots()
    for height in range(6):
        ax.plot([0, 1], [height, height], label=f"a curve with a long name, at {height}")
    label = ax.set_ylabel("Probability of missing by more than $x$")
    finalize_layout(fig)
    FigureCanvasAgg(fig).draw()
    assert ax.get_legend().get_window_extent().y1 < ax.bbox.y0
    assert label.get_window_extent().y1 <= fig.bbox.y1


@pytest.mark.parametrize("own_legend", [False, True])
def test_black_curves_are_visible_in_dark_style(own_legend):
    mpl.style.use("dark_background")
    fig, ax = sg.Notebook("demo", {}).subplots()
    ax.plot([0, 1], "k-", label="curve")
    points, _, (bars,) = ax.errorbar([0, 1], [1, 0], 0.1, fmt="ko")
    (red,) = ax.plot([1, 1], "r-")
    mixed = ax.vlines([0, 1], 0, 1, colors=["k", "b"])
    if own_legend:
        ax.legend()
    finalize_layout(fig)
    for artist in ax.lines[0], points, bars, *ax.get_legend().legend_handles:
        assert same_color(artist.get_color(), "white")
    assert same_color(points.get_markerfacecolor(), "white") and same_color(red.get_color(), "red")
    assert same_color(mixed.get_color(), ["k", "b"])


@pytest.mark.parametrize("name", ["figure1", "figure2", "figure3", "figure4"])
@pytest.mark.parametrize("style", [[JOURNAL], [{"font.size": 20}], [JOURNAL, {"font.size": 16}]])
def test_paper_figures_have_no_overlap_or_clipping(name, style):
    drawn = {}
    mpl.style.use(style)
    namespace = {}
    with mock.patch.object(sg.Notebook, "figure", lambda _, fig, name, *__: drawn.update({name: fig})):
        for cell in read_cells(find_notebooks([name])[0]):
            if cell.cell_type == "code" and f"{name}_published" not in drawn:
                exec(cell.source, namespace)
    for fig in drawn[name], drawn[f"{name}_published"]:
        finalize_layout(fig)
        FigureCanvasAgg(fig).draw()
        boxes = []
        for ax in fig.axes:
            legend = ax.get_legend().get_window_extent()
            boxes += [legend, ax.title.get_window_extent(), ax.xaxis.label.get_window_extent()]
            boxes.append(ax.yaxis.label.get_window_extent())
            for line in ax.lines:
                points = ax.transData.transform(line.get_xydata())
                assert not any(legend.contains(*point) and ax.bbox.contains(*point) for point in points)
        assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
        assert all(fig.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())


def test_missing_font_falls_back_to_next_family(tmp_path):
    (tmp_path / "mine.mplstyle").write_text("font.family: No Such Font, DejaVu Sans")
    assert read_style(validate_style(str(tmp_path / "mine.mplstyle")))["font.family"] == ["DejaVu Sans"]
