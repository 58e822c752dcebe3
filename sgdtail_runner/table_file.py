"""Reading a table of data for `sgdtail steps --data`."""

import csv
from pathlib import Path

import pandas as pd

from sgdtail_helpers.validation import InputError


def read_table(path: Path) -> pd.DataFrame:
    """Every cell as text or NaN. pandas detects the separator from the first line.

    The header is read as a row. Otherwise pandas would rename duplicate columns, and shift longer rows.
    """
    try:
        cells = pd.read_csv(
            path,
            sep=None,
            engine="python",
            skipinitialspace=True,
            encoding="utf-8-sig",
            encoding_errors="replace",
            header=None,
            dtype=str,
        )
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"{path} must be a CSV file in UTF-8 whose first line names every column, "
            f"including row names ({error})"
        ) from None
    return cells.iloc[1:].set_axis(cells.iloc[0].fillna(""), axis="columns")
