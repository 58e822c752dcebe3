"""What the report makes of Markdown. tests/wheel/test_browser.py tests its pages."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgdtail_helpers.notebook.markdown import format_table
from sgdtail_helpers.paper import READING_ORDER
from sgdtail_runner.execution.discovery import get_suite_notebooks
from sgdtail_runner.report.markup import Renderer
from tests.support.demo_notebooks import run_command, write_notebook

RENDERER = Renderer({"other": "other.html"})
DETAILS = "<details><summary>Solution</summary>"


def test_solution_is_collapsed_with_formulas_and_code():
    rendered = RENDERER.render_blocks(
        f"Why?\n\n{DETAILS}\n\nAs $x^2$:\n\n```python\nimport a\n```\n\n</details>\n\nNext." * 2
    )
    solutions = re.findall(f"{DETAILS}(.*?)</details>", rendered, re.DOTALL)
    assert len(solutions) == 2
    assert all(
        "<msup>" in solution and ">import</span>" in solution and "Next" not in solution
        for solution in solutions
    )


@pytest.mark.parametrize(
    "markdown",
    [
        "</details>",
        DETAILS,
        f"`{DETAILS}`\n\n`</details>`",
        f"```\n{DETAILS}\n\n</details>\n```",
        "<details open><summary>Solution</summary>\n\nx\n\n</details>",
    ],
)
def test_other_details_tags_are_escaped(markdown):
    rendered = RENDERER.render_blocks(markdown)
    assert "details" in rendered and "<details" not in rendered and "</details" not in rendered


PIECES = [
    "<script>",
    "&lt;script>",
    "</details>",
    DETAILS,
    "\n\n",
    "`",
    "$",
    r"\text{",
    "}",
    "```python\n",
    "- ",
    "|",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_html_is_escaped(markdown):
    assert "<script" not in RENDERER.render_blocks(markdown)


def test_entities_and_links_render():
    assert RENDERER.render_line("a &lt; b < c, `$x$ <b>`") == "a &lt; b &lt; c, <code>$x$ &lt;b&gt;</code>"
    assert RENDERER.render_line("[a](other.ipynb#Part) [b](../docs/api.md)") == '<a href="other.html">a</a> b'


def test_user_text_is_escaped_on_every_page(tmp_path):
    markup = r"<script>a</script> $\text{<script>b</script>}$ $\href{javascript:c}{x}$ $\frac{$"
    claim = f"nb.claim({markup!r}, sg.close(1, 2), where='Figure 1, <script>')\nprint('<script>')"
    path = write_notebook(
        tmp_path, claim, "raise ValueError('<script>')", text=f"# {markup}", name="<script>"
    )
    assert run_command(path, "--out", tmp_path / "build") == 1
    pages = [page.read_bytes() for page in tmp_path.glob("build/report/*.html")]
    assert len(pages) == 4
    assert sum(b"&lt;script&gt;" in page for page in pages) == 3  # The gallery is empty.
    for page in pages:
        assert b"<script" not in page and b'href="javascript' not in page


def test_reading_order_lists_existing_notebooks():
    assert [path.stem for path in get_suite_notebooks()][: len(READING_ORDER)] == READING_ORDER


@pytest.mark.parametrize(
    "text",
    ["![x](a.png)", "[x](https://a.example)", "<https://a.example>", "**x** _y_", "a_b|c", "`x", "\\*"],
)
def test_table_cell_renders_as_its_text(text):
    rendered = RENDERER.render_blocks(format_table({text: [text]}))
    assert [html.unescape(cell) for cell in re.findall(r"<t[hd] [^>]*>(.*?)</t[hd]>", rendered)] == [text] * 2


@pytest.mark.parametrize("environment", ["aligned", "align", "align*", "split"])
@pytest.mark.parametrize("template", ["$$\n{}\n$$", "$${}$$", "So\n$$\n{}\n$$\nthen", "{}"])
def test_aligned_equations_render_as_table(environment, template):
    latex = f"\\begin{{{environment}}}\na &= b \\\\\nc &= d\n\\end{{{environment}}}"
    rendered = RENDERER.render_blocks(template.format(latex))
    assert rendered.count("<mtr") == 2 and rendered.count('<mtd columnalign="left"') == 2
    assert "&amp;" not in rendered and "$" not in rendered
