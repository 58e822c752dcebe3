"""The named columns of a table, as numbers, and their standardised regression."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..simulation.models import ResampledModel
from ..validation import Array

_BOOLEANS = {"true": "1", "false": "0"}


def select_columns(data: Any, names: Sequence[str], decimal: str = ".") -> pd.DataFrame:
    """The columns `names` of a DataFrame or mapping, as floats. Missing values become NaN."""
    if not hasattr(data, "items") or isinstance(data, pd.Series):
        raise ValueError(f"data must be a DataFrame or a mapping of columns; got a {type(data).__name__}")
    columns = list(data.items())
    selected = {}
    for name in names:
        matches = [c for c in columns if str(c[0]).strip().casefold() == str(name).strip().casefold()]
        matches = [c for c in matches if c[0] == name] or matches
        if len(matches) != 1:
            header = [label for label, _ in columns]
            raise ValueError(f"{len(matches) or 'no'} columns are named {name!r}; the header is {header}")
        label, values = matches[0]
        if label in selected:
            raise ValueError(f"the response and the regressors must be distinct columns; got {label!r} twice")
        selected[label] = _convert_column(label, pd.Series(values), decimal)
    if len(lengths := {len(values) for values in selected.values()}) > 1:
        raise ValueError(f"the columns must have one length; got {sorted(lengths)}")
    return pd.DataFrame(selected)


def _convert_column(label: str, column: pd.Series, decimal: str) -> Array:
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(float, na_value=np.nan)
    else:
        text = column.astype(str).str.strip().str.casefold().replace(_BOOLEANS)
        text = text.str.translate(str.maketrans(decimal + ".", "." + decimal))
        numbers = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
    for row in np.flatnonzero(column.notna().to_numpy() & ~np.isfinite(numbers))[:1]:
        content = str(column.iloc[row])
        other = "," if decimal == "." else "."
        is_other_decimal = content.strip(" +-").replace(other, "", 1).isdecimal()
        hint = f"; for a decimal {'comma' if other == ',' else 'point'}, use --decimal {other}"
        raise ValueError(
            f"column {label!r}, data row {row + 1}: expected a finite number or a missing value, "
            f"got {content!r}{hint if is_other_decimal else ''}"
        )
    return numbers


def create_standardized_model(table: pd.DataFrame) -> tuple[ResampledModel, float]:
    """The first column regressed on the others and an intercept, and the unit of the first coefficient."""
    value_counts = table.count().to_dict()
    table = table.dropna()
    if len(table) <= len(table.columns):
        raise ValueError(
            f"the table must have over {len(table.columns)} complete rows; got {len(table)} "
            f"(values in each column: {value_counts})"
        )
    for label in table.columns[table.min() == table.max()]:
        raise ValueError(f"column {label!r} must vary; got {table[label].iloc[0]:g} in every complete row")
    centred = table.to_numpy() - table.to_numpy().mean(axis=0)
    magnitudes = np.abs(centred).max(axis=0)
    scales = magnitudes * (centred / magnitudes).std(axis=0)  # Plain squares could overflow.
    y = centred[:, 0] / scales[0]
    X = centred[:, 1:] / scales[1:]
    eigenvalues, vectors = np.linalg.eigh(X.T @ X / len(X))
    if eigenvalues[0] < 1e-12:
        dependent = table.columns[1:][np.abs(vectors[:, 0]) > 1e-4].tolist()
        raise ValueError(f"the regressors {dependent} are linearly dependent: remove one of them")
    return ResampledModel(np.column_stack([X, np.ones(len(X))]), y), scales[0] / scales[1]
