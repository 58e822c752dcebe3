import doctest
import json
import re

import nbformat
import pytest
from nbformat import v4

import sgdtail_helpers as sg
from sgdtail_runner.execution.discovery import find_notebooks
from sgdtail_runner.installation import CHECKOUT
from sgdtail_runner.results.result import Result
from tests.support.demo_notebooks import run_command

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", [p for p in PAGES if ">>>" in p.read_text()], ids=lambda p: p.name)
def test_documented_examples_run(page):
    text = page.read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_extending_guide_forms_runnable_notebook(tmp_path):
    guide = (CHECKOUT / "docs" / "extending.md").read_text()
    cells = [v4.new_code_cell(code) for code in re.findall(r"```py\n(.*?)\n```", guide, re.DOTALL)]
    cells[1].metadata.tags = ["parameters"]
    nbformat.write(v4.new_notebook(cells=cells), tmp_path / "my_notebook.ipynb")
    assert run_command(tmp_path / "my_notebook.ipynb", "--out", tmp_path / "out") == 0
    claims = json.loads((tmp_path / "out" / "claims.json").read_text())
    assert sorted(claim["verdict"] for claim in claims) == ["differs", "replicated", "replicated"]


def test_package_docstring_example_runs():
    assert doctest.testmod(sg) == (0, 2)


def test_every_public_name_is_documented():
    reference = (CHECKOUT / "docs" / "api.md").read_text()
    assert [name for name in sg.__all__ if not (getattr(sg, name) and f"`{name}" in reference)] == []


@pytest.mark.parametrize("path", PAGES + find_notebooks(), ids=lambda p: p.name)
def test_relative_links_resolve(path):
    links = re.findall(r"\]\((?!http)([\w./]+\.\w+)", path.read_text())
    assert [link for link in links if not (path.parent / link).exists()] == []


def test_figure_names_are_unique():
    results = [Result.load(path) for path in find_notebooks()]
    names = [figure["name"] for result in results for figure in result.figures]
    assert len(names) == len(set(names))
