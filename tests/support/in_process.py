"""Execute a notebook's code in this process, without a kernel and without rendering figures."""

import ast
import functools
from types import SimpleNamespace
from unittest import mock

import nbformat

import sgdtail_helpers as sg
from sgdtail_helpers.notebook import notebook
from sgdtail_runner.execution.discovery import find_notebooks


def read_cells(path):
    return nbformat.read(path, 4).cells


def read_sources(name):
    return [cell.source for cell in read_cells(find_notebooks([name])[0]) if cell.cell_type == "code"]


def is_formula(cell):
    return "formula" in cell.metadata.get("tags", [])


def is_constant(name):
    """Short upper-case names, such as X and C_1, are mathematical variables."""
    return name.isupper() and len(name) > 3


def is_definition(statement):
    """Whether a statement is an import, a function, a class, or the assignment of a constant."""
    if isinstance(statement, ast.Assign):
        return all(isinstance(target, ast.Name) and is_constant(target.id) for target in statement.targets)
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)


class FailedReferenceClaim(Exception):
    """Raised by the first claim that fails, unless it is marked as algebra."""


def execute_sources(sources):
    """Execute each source in one namespace, and return that."""

    def display(*_, metadata=None, **__):
        claim = (metadata or {}).get("sgdtail", {}).get("claim", {})
        if claim.get("verdict") == "failed" and not claim.get("algebra"):
            raise FailedReferenceClaim(claim["statement"])

    namespace = {}
    with mock.patch.object(notebook, "display", display), mock.patch.object(sg.Notebook, "figure"):
        for source in sources:
            exec(source, namespace)
    return namespace


@functools.cache
def load_definitions(name):
    """The imports, functions and constants of a notebook, as attributes."""
    namespace = {"nb": mock.Mock()}
    statements = filter(is_definition, ast.parse("\n".join(read_sources(name))).body)
    exec(compile(ast.Module(list(statements), []), name, "exec"), namespace)
    return SimpleNamespace(**namespace)
