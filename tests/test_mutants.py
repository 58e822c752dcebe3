"""The tool behind ci/mutate, and the cells that it works on."""

import ast

import pytest

from sgdtail_runner.execution.discovery import find_notebooks
from tests.mutation.mutants import generate_mutants
from tests.mutation.run import build_trials, classify_mutant, read_known_survivors
from tests.support.in_process import is_formula, read_cells


def test_each_exponent_factor_and_term_is_mutated_once():
    actual = generate_mutants("def f(x, q):\n    return x ** (q - 1) / q + 2 * np.exp(-x[0])")
    assert {m.name: m.source.partition("return ")[2] for m in actual} == {
        "f: term x ** (q - 1) / q": "x ** (q - 1) / q * 1.5 + 2 * np.exp(-x[0])",
        "f: exponent q - 1": "x ** ((q - 1) * 1.5) / q + 2 * np.exp(-x[0])",
        "f: number 1": "x ** (q - 1 * 1.5) / q + 2 * np.exp(-x[0])",
        "f: factor q": "x ** (q - 1) / q ** 1.5 + 2 * np.exp(-x[0])",
        "f: number 2": "x ** (q - 1) / q + 2 * 1.5 * np.exp(-x[0])",
        "f: exponent -x[0]": "x ** (q - 1) / q + 2 * np.exp(-x[0] * 1.5)",
    }


@pytest.mark.parametrize(
    "claims, expected",
    [
        ([("1", False)], "not caught"),
        ([("1 / 0", False)], "not caught"),
        ([("2", True), ("1", False)], "by algebra alone"),
        ([("2", True), ("2", False)], "by a true value"),
    ],
)
def test_only_failed_claim_catches_mutant(claims, expected):
    (path,) = find_notebooks(["figure4"])
    setup = [cell.source for cell in read_cells(path) if cell.cell_type == "code"][:3]
    checks = [f"nb.claim('{flag}', sg.close({value}, 1), algebra={flag})" for value, flag in claims]
    assert classify_mutant([*setup, *checks, "nb.verdict()"]) == expected


@pytest.mark.parametrize("path", find_notebooks(), ids=lambda path: path.stem)
def test_formula_cells_contain_only_functions_and_survivors_exist(path):
    for cell in filter(is_formula, read_cells(path)):
        assert all(isinstance(node, ast.FunctionDef) for node in ast.parse(cell.source).body)
    assert read_known_survivors(path.stem).keys() <= {
        mutant.partition(":")[0] for mutant in build_trials(path)
    }
