"""Argument validation and error types. NumPy is imported lazily, so the command line starts quickly."""

import difflib
import math
import reprlib
from collections.abc import Iterable
from numbers import Real
from typing import Any

lazy import numpy as np
lazy from numpy.typing import ArrayLike, NDArray

type Array = NDArray[np.float64]


class InputError(ValueError):
    """Invalid user input. The command line prints the message and exits with status 2."""


class AccuracyError(ArithmeticError):
    """A result could not be computed to its stated accuracy, so none is returned."""


def is_in_interval(number: float, low: float, high: float, brackets: str) -> bool:
    """Whether `number` lies between `low` and `high`, with `brackets` such as "(]"."""
    return low < number < high or (number, brackets[0]) == (low, "[") or (number, brackets[1]) == (high, "]")


def validate_float(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, brackets: str = "()"
) -> float:
    """Return `value` as a float, if it lies in the interval from `low` to `high`."""
    try:
        if not isinstance(value, bool) and isinstance(value, Real):
            if is_in_interval(float(value), low, high, brackets):
                return float(value)
            value = value.item() if isinstance(value, np.generic) else value
    except OverflowError:
        raise ValueError(f"{name} must fit in a float; got a number beyond 1.8e308") from None
    raise ValueError(f"{name} must be a number in {brackets[0]}{low:g}, {high:g}{brackets[1]}; got {value!r}")


def validate_integer(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """Return `value` as an int in [low, high]. An integral float, such as 1e5, is accepted."""
    if not validate_float(name, value, low, high, "[]" if high < math.inf else "[)").is_integer():
        raise ValueError(f"{name} must be an integer; got {value}")
    return int(value)


def validate_float_array(name: str, values: ArrayLike) -> Array:
    """Return `values` as a float64 array. Infinities and NaN pass; text, complex and masked values do not."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} must have no masked entries; got {np.ma.count_masked(values)}")
    array = np.asarray(values)
    try:
        if array.dtype.kind in "iuf" or (array.dtype.kind == "O" and None not in array):
            return array.astype(np.float64, copy=False)
    except TypeError, ValueError:
        pass
    except OverflowError:
        raise ValueError(f"{name} must fit in a float; got a number beyond 1.8e308") from None
    raise ValueError(f"{name} must contain only real numbers; got {reprlib.repr(values)}")


def validate_positive_array(name: str, values: ArrayLike) -> Array:
    """Return `values` as a float64 array, if no entry is zero or negative."""
    array = validate_float_array(name, values)
    if (array <= 0).any():
        raise ValueError(f"{name} must be positive; got {array[array <= 0][0]}")
    return array


def validate_finite_array(name: str, values: ArrayLike) -> Array:
    """Return `values` as a float64 array, if every entry is finite."""
    array = validate_float_array(name, values)
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        count = np.count_nonzero(~np.isfinite(array))
        raise ValueError(f"{name} must be finite; got NaN or infinity in {count} of {array.size} entries")
    return array


def reject_unknown_names(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    """Raise InputError if one of `names` is not `known`, and suggest the closest match."""
    known = sorted(set(known))
    for name in names:
        if name not in known:
            spellings = {word.lower(): k for k in reversed(known) for word in (k, k.partition("_")[0])}
            matches = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.5)
            hint = (
                f"did you mean {spellings[matches[0]]!r}?" if matches else f"choose from: {', '.join(known)}"
            )
            raise InputError(f"unknown {kind} {name!r}; {hint}")
