"""The live check that no cell of a notebook depends on another cell's variables."""

import ast

from sgdtail_helpers.notebook.parameters.parsing import parse_parameters
from tests.support.in_process import is_definition, read_sources
from tests.support.live_kernel import start_kernel


def assert_cells_are_independent(name, directory):
    """After Run All, overwrite every variable before each cell, in reverse order, and compare its outputs."""
    sources = read_sources(name)
    statements = [statement for source in sources[3:] for statement in ast.parse(source).body]
    nodes = [node for statement in statements if not is_definition(statement) for node in ast.walk(statement)]
    variables = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    variables |= {"w", "x", "noise", "sigma", "step", "rng", "R", "K", "X", "c", "mu"}
    variables -= parse_parameters(sources[1]).keys()

    with start_kernel(directory) as execute:

        def run_cell(index):
            outputs = execute(f"cell-{index}", sources[index], allow_stdin=False)
            assert [output["traceback"] for output in outputs if "traceback" in output] == []
            data = [output["data"] for output in outputs if isinstance(output.get("data"), dict)]
            return [
                [each.get(key) for key in ("text/markdown", "image/png")]
                for each in data
                if "text/plain" in each or "text/markdown" in each
            ]

        expected = [run_cell(index) for index in range(len(sources))]
        assert "checks passed" in expected[-1][-1][0]
        for index in reversed(range(3, len(sources))):
            execute(None, " = ".join([*sorted(variables), "None"]))
            assert run_cell(index) == expected[index], sources[index]
