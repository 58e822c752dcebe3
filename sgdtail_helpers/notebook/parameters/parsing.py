"""Parsing of a notebook's parameters cell, without executing it.

A parameter is a line `name = value  # meaning; in [low, high]`. Before `in` may stand `integer`, or for a
list of 1 to 20 values, `integers` or `numbers`. The type is not taken from the value, which users edit. A
bound is arithmetic, or the name of an earlier parameter. A number without such a comment has no range.
"""

import ast
import json
import math
import re
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...validation import InputError, reject_unknown_names
from .declaration import Parameter, parse_number

_RANGE_COMMENT = re.compile(
    r"# *(.+); *(integers? |numbers? |) *in *([\[(])(.+?), *(.+?)([\])])(?:$|\.?\s|[.;,])"
)
_PAPERMILL_CELL = re.compile(r"# Parameters\n[^#]+")
_SAFE_BUILTINS = {function.__name__: function for function in (int, float, round, list, range)}


def read_tagged_cells(path: Path, tag: str) -> list[str]:
    """The source of each code cell that has `tag`."""
    try:
        cells = json.loads(path.read_bytes())["cells"]
        fields = [(c["cell_type"], c["metadata"].get("tags", []), "".join(c["source"])) for c in cells]
        return [source for cell_type, tags, source in fields if cell_type == "code" and tag in tags]
    except ValueError, KeyError, TypeError, AttributeError:
        raise InputError(f"{path} is not a notebook") from None


def read_parameters(path: Path) -> dict[str, Parameter]:
    """The parameters that the notebook at `path` declares."""
    if len(sources := read_tagged_cells(path, "parameters")) != 1:
        raise InputError(f"{path.name} must have 1 code cell tagged 'parameters'; got {len(sources)}")
    try:
        return parse_parameters(sources[0])
    except SyntaxError as error:
        raise InputError(f"{path.name}, line {error.lineno} of the parameters: {error.msg}") from None


def find_declared_parameters(history: list[str]) -> dict[str, Parameter]:
    """The parameters of the last cell in `history` that declares a range or assigns every known parameter."""
    declared: dict[str, Parameter] = {}
    for source in history:
        with suppress(SyntaxError):
            cell = parse_parameters(source)
            if _PAPERMILL_CELL.fullmatch(source):
                if declared and source is history[-1]:  # Papermill only warns of a misspelling.
                    reject_unknown_names("parameter", re.findall(r"(?m)^(\w+) =", source), declared)
            elif any(p.brackets for p in cell.values()) or (declared and cell.keys() >= declared.keys()):
                is_addition = (
                    len(cell.keys() & declared.keys()) < len(declared) / 2
                )  # Not the same cell again.
                declared = declared | cell if is_addition else cell
    return declared


def parse_parameters(source: str) -> dict[str, Parameter]:
    """The parameters in the source of a cell. Its other statements are ignored."""
    with warnings.catch_warnings(action="ignore"):  # The kernel reports them itself.
        tree = ast.parse(re.sub(r"(?m)^[%!].*", "", source))
    referenced = _find_names(tree, ast.Load)
    lines = source.split("\n")
    found: dict[str, Parameter] = {}
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                default = _evaluate_arithmetic(ast.unparse(value))
                if comment := _RANGE_COMMENT.search(lines[(statement.end_lineno or 0) - 1]):
                    description, kind, opening, low, high, closing = comment.groups()
                    found[name] = Parameter(
                        name,
                        default,
                        is_referenced=name in referenced,
                        is_list=kind.endswith("s "),
                        is_integer=kind.startswith("integer"),
                        description=description,
                        brackets=opening + closing,
                        low=_parse_bound(low.strip()),
                        high=_parse_bound(high.strip()),
                    )
                elif name in found:
                    found[name] = replace(found[name], default=default)
                else:
                    found[name] = Parameter(name, default, name in referenced, isinstance(default, list))
            case _:
                for name in _find_names(statement, ast.Store) & found.keys():
                    found[name] = replace(found[name], default="(computed)")
    return {
        n: p
        for n, p in found.items()
        if not isinstance(p.default, str) or (p.brackets and not p.is_referenced)
    }


def _parse_bound(text: str) -> str:
    """Evaluate arithmetic such as 10**3. A literal is unchanged, and so is 10^3, an XOR in Python."""
    return str(_evaluate_arithmetic(text)) if math.isnan(parse_number(text)) and "^" not in text else text


def _find_names(tree: ast.AST, context: type) -> set[str]:
    return {
        node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, context)
    }


def _evaluate_arithmetic(code: str) -> Any:
    """The number or list that `code` gives, or else `code`. Without attributes, it has no side effect."""
    with suppress(Exception):
        if not any(isinstance(node, ast.Attribute) for node in ast.walk(ast.parse(code))):
            value = eval(code, {"__builtins__": _SAFE_BUILTINS})
            is_list = isinstance(value, list | tuple)
            if {*map(type, value if is_list else [value])} <= {int, float}:
                return list(value) if is_list else value
    return code
