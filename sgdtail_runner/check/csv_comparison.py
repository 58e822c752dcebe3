"""Comparison of a committed CSV file with the one that its notebook writes now."""

import csv
import math
from pathlib import Path

from sgdtail_helpers.notebook.parameters.declaration import parse_number

RTOL = 1e-8
ATOL = 1e-300  # Tail probabilities are compared to 8 digits however small they are,
SIGNED_RTOL = 1e-12  # but a series that crosses zero gets this fraction of its largest magnitude.


def compare_csv(stored: Path, fresh: Path) -> str | None:
    """The first difference between two data files beyond the tolerance, if there is one."""
    old, new = (list(csv.reader(p.read_text(encoding="utf-8-sig").splitlines())) for p in (stored, fresh))
    if [len(row) for row in old] != [len(row) for row in new]:
        return f"its rows or columns have changed ({len(old)} rows stored, {len(new)} computed)"
    ranges: dict[tuple, tuple[float, float]] = {}
    label_column_count = 2 if "series" in new[0] else 0
    for row in new:
        for column, value in enumerate(map(parse_number, row)):
            if math.isfinite(value):
                low, high = ranges.get(key := (*row[:label_column_count], column), (value, value))
                ranges[key] = min(low, value), max(high, value)
    for line, (old_row, row) in enumerate(zip(old, new, strict=True), 1):
        for column, (a, b) in enumerate(zip(old_row, row, strict=True)):
            low, high = ranges.get((*row[:label_column_count], column), (0, 0))
            atol = SIGNED_RTOL * max(-low, high) if low < 0 < high else ATOL
            if a != b and not math.isclose(parse_number(a), parse_number(b), rel_tol=RTOL, abs_tol=atol):
                return f"line {line}, column {new[0][column]}: stored {a}, computed {b}"
    return None
