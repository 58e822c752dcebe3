"""A declared parameter, and the validation of values against its type and range."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ...validation import InputError, is_in_interval

type Value = float | list[float]
MAX_ITEMS = 20


class ParameterError(InputError):
    """IPython shows it without a traceback, because the cause is not in the code that one would list."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Value | str  # Its source code, if only the notebook can evaluate that.
    is_referenced: bool  # By another line of the cell, which would not see an override.
    is_list: bool
    is_integer: bool = False
    description: str = "no description"
    brackets: str = ""  # Such as "(]", or empty if no range is declared.
    low: str = "-inf"  # A number, or the name of an earlier parameter.
    high: str = "inf"

    def describe_range(self) -> str:
        if self.is_list:
            kind = f"1 to {MAX_ITEMS} {'integers' if self.is_integer else 'numbers'}"
        else:
            kind = "an integer" if self.is_integer else "a number"
        return (
            f"{kind} in {self.brackets[0]}{self.low}, {self.high}{self.brackets[1]}"
            if self.brackets
            else kind
        )

    def convert_value(self, value: Any, earlier: Mapping[str, Any]) -> Value:
        """`value` as this parameter's type, whether it is a number, a list or text."""
        is_text = any(isinstance(item, str) for item in (value if isinstance(value, list) else [value]))
        if not self.brackets and not is_text:
            return value
        items = [value]
        if self.is_list:
            if isinstance(value, str):
                items = re.split(r"\s*,\s*|\s+", value.strip().strip("[]()").strip(" ,"))
            elif isinstance(value, Iterable) and not isinstance(value, Mapping):
                items = list(value)
        numbers = [parse_number(item) for item in items]
        if not (1 <= len(numbers) <= MAX_ITEMS and all(self._is_allowed(n, earlier) for n in numbers)):
            bounds = "".join(
                f" with {end} = {earlier[end]}" for end in (self.low, self.high) if end in earlier
            )
            received = " ".join(repr(value).split())
            raise ParameterError(f"{self.name} must be {self.describe_range()}{bounds}; got {received}")
        values = [int(n) if n.is_integer() and (self.is_integer or not self.brackets) else n for n in numbers]
        return values if self.is_list else values[0]

    def _is_allowed(self, number: float, earlier: Mapping[str, Any]) -> bool:
        """A bound that names a computed parameter is checked only in the kernel, which knows its value."""
        low = parse_number(earlier.get(self.low, self.low), -math.inf)
        high = parse_number(earlier.get(self.high, self.high), math.inf)
        return is_in_interval(number, low, high, self.brackets or "()") and (
            number.is_integer() or not self.is_integer
        )


def parse_number(item: Any, default: float = math.nan) -> float:
    with suppress(ValueError, OverflowError):
        if isinstance(item, str | Real) and not isinstance(item, bool):
            return float(item)
    return default


def resolve_values(parameters: Mapping[str, Parameter], overrides: Mapping[str, Any]) -> dict[str, Value]:
    """Every parameter's validated value: its override, or else its default, if that is known."""
    values: dict[str, Value] = {}
    for index, (name, parameter) in enumerate(parameters.items()):
        for bound in parameter.low, parameter.high:
            if math.isnan(parse_number(bound)) and bound not in list(parameters)[:index]:
                raise ParameterError(
                    f"a bound of {name} must be a number or an earlier parameter; got {bound!r}"
                )
        if name in overrides or not isinstance(parameter.default, str):
            value = overrides.get(name, parameter.default)
            values[name] = parameter.convert_value(value, values)
            if parameter.is_referenced and parameter.default not in (values[name], value):
                raise ParameterError(
                    f"another line of the parameters cell uses {name}, so change it only there"
                )
    return values
