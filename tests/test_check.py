"""The replication check must fail for each kind of corruption of a temporary checkout."""

import shutil

import nbformat
import pytest

import sgdtail_helpers as sg
from sgdtail_runner.installation import CHECKOUT
from tests.support.demo_notebooks import call_sgdtail, write_notebook
from tests.support.in_process import FailedReferenceClaim, execute_sources, read_sources

FIGURES = """
for name, power in [("line", 1), ("cubic", 3)]:
    fig, ax = nb.subplots(figsize=(3, 2))
    ax.plot(range(T), [t**power for t in range(T)], "r-", label=name)
    ax.set_xlabel("Step")
    nb.figure(fig, name, "A curve.")
"""
CLAIM = 'nb.claim("Twice five is ten.", sg.close(2 * T, 10))'


@pytest.fixture(scope="module")
def refreshed(tmp_path_factory):
    """A checkout with the real helpers and one small notebook."""
    root = tmp_path_factory.mktemp("checkout")
    for package in ("sgdtail_helpers", "sgdtail_runner"):
        shutil.copytree(CHECKOUT / package, root / package, ignore=shutil.ignore_patterns("*.nb[ic]"))
    for name in ("notebooks", "figures", "docs"):
        (root / name).mkdir()
    (root / "README.md").write_text("# Demo\n")
    write_notebook(root / "notebooks", FIGURES, 'nb.say(f"T is {T}.")', CLAIM)
    process = call_sgdtail("refresh", cwd=root)
    assert process.returncode == 0, process.stderr
    return root


@pytest.fixture
def checkout(refreshed, tmp_path):
    return shutil.copytree(refreshed, tmp_path / "copy")


def read_contents(root):
    return {p: p.read_bytes() for p in root.rglob("*") if p.is_file() and "__pycache__" not in p.parts}


def replace_text(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def edit_cells(root, change):
    path = root / "notebooks" / "demo.ipynb"
    notebook = nbformat.read(path, 4)
    change(notebook.cells)
    nbformat.write(notebook, path)


def assert_check_fails(root, *messages):
    process = call_sgdtail("check", cwd=root)
    assert process.returncode == 1, process.stderr
    assert [message for message in messages if message not in process.stderr] == [], process.stderr


def test_unmodified_checkout_passes_and_is_unchanged(checkout):
    before = read_contents(checkout)
    process = call_sgdtail("check", cwd=checkout)
    assert process.returncode == 0, process.stderr
    assert read_contents(checkout) == before


def test_figure2_detects_weight_error_of_1e_minus_3(monkeypatch):
    weights = sg.weights
    monkeypatch.setattr(sg, "weights", lambda *arguments: 1.001 * weights(*arguments))
    with pytest.raises(FailedReferenceClaim, match="On one path"):
        execute_sources(read_sources("figure2"))


def test_figure2_detects_tail_error_of_1e_minus_4(monkeypatch):
    sf = sg.WeightedSum.sf
    monkeypatch.setattr(sg.WeightedSum, "sf", lambda self, x: 1.0001 * sf(self, x))
    with pytest.raises(FailedReferenceClaim, match="mpmath"):
        execute_sources(read_sources("figure2"))


def test_corrupt_files_fail_and_refresh_restores_them(checkout):
    figures, before = checkout / "figures", read_contents(checkout)
    replace_text(figures / "cubic.csv", "2.0,8.0", "2.0,8.000001")
    shutil.copy(figures / "cubic.png", figures / "line.png")
    (figures / "cubic.pdf").write_bytes(b"")
    replace_text(checkout / "notebooks" / "demo.ipynb", "T is 5.", "T is 6.")
    assert_check_fails(
        checkout, "cubic.csv is stale: line 4", "line.png is stale", "cubic.pdf is stale", "nbval rejects"
    )
    assert call_sgdtail("refresh", cwd=checkout).returncode == 0
    assert read_contents(checkout) == before


def test_raising_notebook_fails_and_is_not_refreshed(checkout):
    edit_cells(checkout, lambda cells: cells.insert(0, nbformat.v4.new_code_cell("1 / 0")))
    assert_check_fails(checkout, "ZeroDivisionError")
    before = read_contents(checkout)
    assert call_sgdtail("refresh", cwd=checkout).returncode == 1
    assert read_contents(checkout) == before


def test_outdated_notebook_pages_and_figures_fail(checkout):
    figures = checkout / "figures"

    def damage(cells):
        cells[-1].update(execution_count=None, outputs=[])
        cells[1].source = cells[1].source + "\nimport matplotlib\nmatplotlib.rcParams['axes.grid'] = True"

    edit_cells(checkout, damage)
    replace_text(checkout / "README.md", "<!-- verdicts -->\n", "<!-- verdicts -->\nAll is well. ")
    replace_text(checkout / "docs" / "claims.md", "Twice five", "Thrice five")
    replace_text(checkout / "docs" / "differences.md", "# ", "# Not ")
    shutil.copy(figures / "line.pdf", figures / "cubic.pdf")
    (figures / "line.pdf").rename(figures / "stray.pdf")
    pages = [f"{page}.md does not match" for page in ("README", "claims", "differences")]
    files = ["line.pdf is missing", "cubic.pdf is stale", "stray.pdf is made by no notebook"]
    assert_check_fails(
        checkout, "has not been run", "cell 4: the stored image is stale", "line.png is stale", *pages, *files
    )


def test_nbval_marker_fails(checkout):
    edit_cells(checkout, lambda cells: cells[-1].metadata.update(tags=["nbval-ignore-output"]))
    assert_check_fails(checkout, "nbval marker")
