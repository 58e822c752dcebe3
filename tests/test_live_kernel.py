"""Cells executed out of order in a live kernel."""

import pytest

from tests.support.cell_independence import assert_cells_are_independent
from tests.support.live_kernel import extract_text, start_kernel

CELLS = {
    "imports": "import sgdtail_helpers as sg",
    "parameters": "T = 1e1  # steps; integer in [1, 1e6]\nnu = 3  # tail; in (2, 9]",
    "setup": 'nb = sg.Notebook("demo", globals())\nfigure2 = nb.section("Figure 2")',
    "say": 'nb.say(f"T = {T}, nu = {nu}")',
    "claim": 'figure2.claim("The tail index is below 5.", sg.at_most(nu, 5))',
    "verdict": 'nb.conclude("Figure 2", tested="a", untested="b")\nnb.verdict()',
}
FIGURE = 'fig, ax = nb.subplots(figsize=(2, 2))\nax.plot(range(T), "r-")\nnb.figure(fig, "line", "A line.")'
PASSED = "1 of 1 checks passed"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def execute(directory):
    with start_kernel(directory) as execute:
        yield execute


class Lab:
    """The notebook above, executed once. `lab("a b", b=code)` edits cell b, and then executes a and b."""

    def __init__(self, execute, has_cell_ids=True):
        self.execute = execute
        self.has_cell_ids = has_cell_ids
        self.cells = dict(CELLS)
        assert PASSED in self()

    def __call__(self, order=None, **edits):
        self.cells |= edits
        names = order.split() if order else list(edits or self.cells)
        outputs = [self.execute(name if self.has_cell_ids else None, self.cells[name]) for name in names]
        return "\n".join(filter(None, map(extract_text, outputs)))

    def edit_cell(self, name, old, new):
        assert old in self.cells[name]
        return self(**{name: self.cells[name].replace(old, new)})


@pytest.fixture
def lab(execute):
    return Lab(execute)


@pytest.mark.parametrize("name", ["00_start_here", "figure2"])
def test_cell_output_is_independent_of_other_globals(name, tmp_path):
    assert_cells_are_independent(name, tmp_path)


def test_assignment_to_parameter_persists(lab):
    assert lab("mine say", mine="nu = 4") == "T = 10, nu = 4"


@pytest.mark.parametrize("has_cell_ids", [True, False])
@pytest.mark.parametrize("nu", [4, 8])
def test_verdict_rejects_mixed_parameters_and_names_failures(execute, has_cell_ids, nu):
    lab = Lab(execute, has_cell_ids)
    lab("mine claim", mine=f"nu = {nu}")
    output = lab("mine verdict", mine="nu = 3")
    assert "a claim was made after nu changed from 3.0" in output and "holds as printed" not in output
    assert ("This claim failed: The tail index is below 5." in output) == (nu == 8)
    assert PASSED in lab(" ".join(CELLS))


def test_figure_in_parameter_loop_is_allowed(lab):
    output = lab("sweep verdict", sweep=f"for T in 4, 5:\n    {'; '.join(FIGURE.splitlines())}")
    assert output.count("saved as") == 2 and PASSED in output


def test_rerun_cell_replaces_its_claims(lab):
    lab(mine='for x in 9, 1:\n    nb.claim("Small.", sg.at_most(x, 2))')
    assert "2 of 3 checks passed, 1 failed.\nfailed claims: Small." in lab("verdict")
    lab(mine='nb.claim("One is one.", sg.close(1, 1))')
    assert "2 of 2 checks passed" in lab("parameters claim verdict")
    del lab.cells["mine"]  # The kernel is not notified, as in VS Code.
    assert PASSED in lab()


@pytest.mark.parametrize(
    "cell, values",
    [
        ("T = 10**5  # steps; integer in [1, 1e6]\nnu = 7 / 2  # tail; in (2, 9]", "100000 3.5"),
        ("T = 20\nnu = 50", "20 50"),
        ("import math\nT = 20\nnu = math.sqrt(9)  # tail; in (2, 9]\nname = 'mine'\nn = 2 * T", "20 3.0"),
        ("# Parameters\nT = 2e1  # steps; integer in [1, 99]\nnu = 50  # tail; in (2, 99]", "20 50.0"),
    ],
)
def test_parameters_come_from_executed_cell(lab, cell, values):
    assert lab("parameters setup mine", parameters=cell, mine="print(T, nu)") == values


def test_injected_cell_overrides_on_rerun(lab):
    for _ in range(2):
        shown = lab("parameters injected setup say", injected="# Parameters\nT = 4\n")
        assert shown == "T = 4, nu = 3.0"


def test_invalid_value_gives_one_line_error(lab):
    lab.edit_cell("parameters", "nu = 3", "nu = 1")
    assert lab("setup") == "nu must be a number in (2, 9]; got 1"
    lab.edit_cell("parameters", "nu = 1", "nu = 4")
    assert PASSED in lab()


@pytest.mark.parametrize("hint", ["os.environ['JPY_SESSION_NAME']", "__vsc_ipynb_file__"])
def test_copy_saves_figures_in_subdirectory(lab, directory, hint):
    assert "saved as build/figures/line.png" in lab(figure=FIGURE)
    original = (directory / "build/figures/line.csv").read_bytes()
    lab(rename=f"import os\n{hint} = {str(directory / 'my copy.ipynb')!r}")
    lab.edit_cell("parameters", "1e1", "5")
    assert "saved as build/figures/my copy/line.png" in lab()
    lab(rename=f"del {hint}")
    assert (directory / "build/figures/line.csv").read_bytes() == original
    assert len((directory / "build/figures/my copy/line.csv").read_text().splitlines()) == 1 + 5


def test_renamed_notebook_preserves_original_figures(lab, directory):
    """Its kernel still has the old name."""
    (directory / "demo.ipynb").touch()
    lab(name=f"import os\nos.environ['JPY_SESSION_NAME'] = {str(directory / 'demo.ipynb')!r}")
    assert "saved as build/figures/line.png" in lab("setup figure", figure=FIGURE)
    (directory / "demo.ipynb").rename(directory / "mine.ipynb")
    assert "saved as build/figures/renamed/line.png" in lab("figure")
    lab(name="del os.environ['JPY_SESSION_NAME']")


def test_figure_as_last_expression_is_displayed(lab, execute):
    (output,) = execute("own", "fig, ax = nb.subplots()\nax.plot([0, 1])\nfig")
    assert "image/png" in output["data"]


def test_table_text_is_escaped(lab):
    shown = lab(table=r"""nb.table({"a|b": ["<b>\n&lt;", "$5", "`x|y`", r"$|x| < \|y\|$"]})""")
    assert shown.splitlines() == [
        "| a&#124;b |",
        "| --: |",
        "| &#60;b> &#38;lt; |",
        "| &#36;5 |",
        r"| `x\|y` |",
        r"| $\vert x\vert  < \Vert y\Vert $ |",
    ]


BAR = """
from sgdtail_helpers.progress import create_progress_bar
with create_progress_bar(2, "Steps") as bar:
    bar.start_t -= 3  # As if the call had been running for three seconds.
    bar.last_print_t -= 3
    bar.update()
"""


def test_progress_bar_output_is_cleared(execute):
    outputs = execute("bar", BAR)
    assert any("Steps:  50%" in output["data"].get("text/plain", "") for output in outputs)
    assert len({output["transient"]["display_id"] for output in outputs}) == 1
    assert outputs[-1]["data"] == {}


def test_progress_bar_is_disabled_when_not_interactive(execute, capsys):
    code = "from sgdtail_helpers.progress import create_progress_bar; "
    code += "print(create_progress_bar(2, 'Steps').disable)"
    assert extract_text(execute("bar", code, allow_stdin=False)) == "True"
    exec(code)
    assert capsys.readouterr() == ("True\n", "")
