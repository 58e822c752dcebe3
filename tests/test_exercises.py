"""Each solution needs only its notebook's definitions, and prints what its comments say."""

import re

import pytest

from sgdtail_runner.execution.discovery import get_suite_notebooks
from tests.support.in_process import load_definitions, read_cells


def read_solutions(path):
    text = "".join(cell.source for cell in read_cells(path) if cell.source.startswith("## Solutions"))
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize(
    "path", list(filter(read_solutions, get_suite_notebooks())), ids=lambda path: path.stem
)
def test_solution_prints_documented_output(path, capsys):
    definitions = vars(load_definitions(path.stem))
    for code in read_solutions(path):
        exec(code, dict(definitions))
        expected = re.findall(r"(?m)^print\(.*\)  # (.*)", code)
        assert expected and capsys.readouterr().out.splitlines() == expected
        assert max(map(len, code.splitlines())) <= 88
