"""Resolve each notebook's parameters, before any kernel starts."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from sgdtail_helpers.notebook.parameters.declaration import Value, resolve_values
from sgdtail_helpers.notebook.parameters.parsing import read_parameters, read_tagged_cells
from sgdtail_helpers.validation import InputError, reject_unknown_names

INJECTED_TAG = "injected-parameters"  # Papermill's tag for the cell that overrides the parameters.


@dataclass(frozen=True)
class Job:
    """A notebook and its parameter values. `overrides` holds those that differ from its file."""

    path: Path
    parameters: dict[str, Value]
    overrides: dict[str, Value]


def plan_jobs(paths: Sequence[Path], overrides: Mapping[str, Any]) -> list[Job]:
    """One job for each notebook. An override applies to every notebook that declares the parameter."""
    declared = {path: read_parameters(path) for path in paths}
    reject_unknown_names(
        "parameter", overrides, (name for parameters in declared.values() for name in parameters)
    )
    jobs = []
    for path, parameters in declared.items():
        try:
            values = resolve_values(parameters, {**_read_injected_values(path), **overrides})
        except InputError as error:
            raise InputError(f"{path.stem}: {error}") from None
        jobs.append(Job(path, values, {k: v for k, v in values.items() if v != parameters[k].default}))
    return jobs


def read_defaults(path: Path) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in read_parameters(path).items()}


def _read_injected_values(path: Path) -> dict[str, str]:
    """The values that an earlier run injected, as text. They apply unless they are overridden again."""
    try:
        statements = ast.parse("\n".join(read_tagged_cells(path, INJECTED_TAG))).body
    except SyntaxError as error:
        raise InputError(f"line {error.lineno} of the injected parameters: {error.msg}") from None
    assignments = (statement for statement in statements if isinstance(statement, ast.Assign))
    return {ast.unparse(each.targets[0]): ast.unparse(each.value).strip("'") for each in assignments}


def read_parameter_file(path: Path) -> dict[str, Any]:
    """The `name: value` lines of a YAML file. Values stay text, so 010 is ten and 1:30 is no number."""
    try:
        root = yaml.compose(path.read_bytes(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} must contain lines of the form 'name: value'")
    overrides: dict[str, Any] = {}
    for key, value in root.value:
        name = str(key.value)
        if name in overrides:
            raise InputError(f"{path}, line {key.start_mark.line + 1}: {name} is given twice")
        items = value.value if isinstance(value, yaml.SequenceNode) else [value]
        if not all(isinstance(item, yaml.ScalarNode) for item in items):
            raise InputError(
                f"{path}, line {key.start_mark.line + 1}: {name} must be a number or a list of numbers"
            )
        overrides[name] = (
            value.value if isinstance(value, yaml.ScalarNode) else [item.value for item in items]
        )
    return overrides
