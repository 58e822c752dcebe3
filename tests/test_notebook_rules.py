"""Static rules for every notebook. docs/extending.md states them."""

import ast
import builtins
import dis
import re
from types import CodeType

import pytest

from sgdtail_helpers.notebook.parameters.parsing import parse_parameters
from sgdtail_runner.execution.discovery import get_suite_notebooks
from tests.support.in_process import is_definition, read_cells, read_sources

NOTEBOOKS = get_suite_notebooks()
SETUP = ["import sgdtail_helpers as sg", "T = 5", 'nb = sg.Notebook("a", globals())']


def iterate_global_accesses(code):
    """Each global name that `code` or its nested code accesses, in order, with whether that is a write."""
    for instruction in dis.get_instructions(code):
        if isinstance(instruction.argval, CodeType):
            yield from ((name, False) for name in find_nested_reads(instruction.argval))
        elif instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL", "STORE_NAME", "STORE_GLOBAL"):
            yield instruction.argval, instruction.opname.startswith("STORE")


def find_nested_reads(code):
    """A class body binds local names, and reads __name__."""
    is_class = any(name == "__qualname__" for name, _ in iterate_global_accesses(code))
    accesses = iterate_global_accesses(code)
    return {name for name, is_write in accesses if not (is_class and (is_write or name.startswith("__")))}


def find_violations(sources):
    """Each access that would let an output depend on anything but the current parameters."""
    parameters = set(parse_parameters(sources[1]))
    definitions = set(dir(builtins)) - {"_"}  # doctest adds that name.
    for index, source in enumerate(sources):
        variables = set()
        for statement in ast.parse(source).body if index != 1 else []:
            is_setup = index == 2 and re.match(r"\w+ = (sg\.Notebook|nb\.section)\(", ast.unparse(statement))
            is_shared = is_definition(statement) or is_setup
            code = compile(ast.Module([statement], []), "cell", "exec")
            for name, is_write in iterate_global_accesses(code):
                if is_write:
                    if name in parameters | definitions:
                        yield f"cell {index} rebinds {name}"
                    (definitions if is_shared else variables).add(name)
                elif name not in (definitions if is_shared else definitions | parameters | variables):
                    yield f"cell {index} reads {name}"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_cells_share_no_state(path):
    assert list(find_violations(read_sources(path.stem))) == []


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["x = T", "print(x)"], "cell 4 reads x"),
        (["X = 1", "X += 1"], "cell 4 reads X"),
        (["x = T", "print([x for _ in 'a'], lambda: 1)"], "cell 4 reads x"),
        (["def compute():\n    return T"], "cell 3 reads T"),
        (["x = 1\ndef compute():\n    return [lambda: x]"], "cell 3 reads x"),
        (["def compute(n=T):\n    return n"], "cell 3 reads T"),
        (["GRID = range(T)"], "cell 3 reads T"),
        (["GRID = 1", "GRID = 2"], "cell 4 rebinds GRID"),
        (["for T in 1, 2:\n    pass"], "cell 3 rebinds T"),
    ],
)
def test_shared_state_is_detected(cells, expected):
    assert list(find_violations([*SETUP, *cells])) == [expected]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_formulas_render_on_github(path):
    """GitHub's Markdown rejects this macro."""
    assert [cell.source for cell in read_cells(path) if r"\operatorname" in cell.source] == []
