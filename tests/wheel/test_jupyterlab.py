"""A small notebook, edited in a real JupyterLab. Screenshots are left in build/screenshots."""

import sys

import pytest
from playwright.sync_api import expect

from sgdtail_runner.installation import CHECKOUT
from tests.support.demo_notebooks import write_notebook

PARAMETERS, SETUP, GRID, FIGURE, CLAIM, TABLE, BAR, VERDICT = range(1, 9)
CELLS = [
    "x = list(range(T))",
    'fig, ax = nb.subplots(figsize=(4, 1.5))\nax.plot(x, x, label="x")\nnb.figure(fig, "a_line", "A line.")',
    'nb.claim("One is two.", sg.close(1, 2))',
    r'nb.table({"a|b": ["<b>c</b>", "$5", "[x](a.png) www.a.example"], '
    r'"$P(|S| < x)$": [1, 2, "&lt;"]})',
    "import time\nfrom sgdtail_helpers.progress import create_progress_bar\n"
    "with create_progress_bar(8, 'Steps') as bar:\n"
    "    for _ in range(8):\n        time.sleep(0.5)\n        bar.update()",
]
PANEL = "jupyterapp.shell.currentWidget"


@pytest.fixture
def page(open_in_jupyterlab, tmp_path):
    page = open_in_jupyterlab(sys.executable, write_notebook(tmp_path, *CELLS))
    wait_for_kernel(page, "demo.ipynb")
    return page


def wait_for_kernel(page, name):
    panel = "window.jupyterapp?.shell.currentWidget"
    page.wait_for_function(
        f"{panel}?.context?.path === '{name}' && {panel}.sessionContext.session?.kernel?.status === 'idle'"
    )


def run_cells(page, *cells, source=None):
    """Run cells by their index, the first with a new source. Returns the outputs of the last."""
    if source:
        page.evaluate(f"code => {PANEL}.model.cells.get({cells[0]}).sharedModel.setSource(code)", source)
    for cell in cells:
        page.evaluate(f"{PANEL}.content.activeCellIndex = {cell}")
        page.evaluate("jupyterapp.commands.execute('notebook:run-cell')")
    return page.locator(".jp-NotebookPanel:visible .jp-Cell").nth(cells[-1]).locator(".jp-OutputArea")


def test_outputs_render_and_edited_claim_is_replaced(page):
    expect(run_cells(page, PARAMETERS, SETUP, GRID, FIGURE)).to_contain_text(
        "saved as build/figures/a_line.png"
    )
    table = run_cells(page, TABLE)
    expect(table.locator("td")).to_have_text(["<b>c</b>", "1", "$5", "2", "[x](a.png) www.a.example", "&lt;"])
    expect(table.locator("a, img")).to_have_count(0)
    expect(table.locator("th").first).to_have_text("a|b")
    expect(table.locator("th mjx-container")).to_have_count(1, timeout=60_000)

    page.evaluate(f"{PANEL}.content.activeCellIndex = {BAR}")
    page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")
    bar = page.locator(".jp-Cell").nth(BAR).locator(".jp-OutputArea")
    expect(bar).to_contain_text("Steps:", timeout=60_000)
    expect(run_cells(page, CLAIM, VERDICT)).to_contain_text("failed claims: One is two.")
    assert bar.inner_text() == "" and not bar.locator("[data-mime-type$=stderr]").count()

    reworded = 'nb.claim("One is one.", sg.close(1, 1))'
    expect(run_cells(page, CLAIM, VERDICT, source=reworded)).to_have_text(
        "In this notebook, 1 of 1 checks passed."
    )
    page.screenshot(path=CHECKOUT / "build" / "screenshots" / "outputs-in-jupyterlab.png")


def test_save_as_preserves_original_figures(page, tmp_path):
    run_cells(page, PARAMETERS, SETUP, GRID, FIGURE)
    original = (tmp_path / "build/figures/a_line.csv").read_bytes()
    page.evaluate(f"{PANEL}.context.save()")
    page.evaluate("void jupyterapp.commands.execute('docmanager:save-as')")
    page.locator(".jp-Dialog input").fill("mine.ipynb")
    page.locator(".jp-Dialog .jp-mod-accept").click()
    wait_for_kernel(page, "mine.ipynb")
    (tmp_path / "demo.ipynb").unlink()
    figure = run_cells(page, PARAMETERS, SETUP, GRID, FIGURE, source="T = 3  # steps; integer in [1, 3]")
    expect(figure).to_contain_text("saved as build/figures/mine/a_line.png")
    assert (tmp_path / "build/figures/a_line.csv").read_bytes() == original
