"""How long the explorer takes to redraw after a slider moves, at the ends and middles of its ranges."""

import contextlib
import io
import itertools
import os
import time
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import numpy as np

from sgdtail_runner.installation import NOTEBOOK_DIRECTORY

HORIZONS = [1, 30, 2000, 3000, 10**6]  # The weights are exact up to 2000, and grouped beyond.
OTHERS = list(itertools.product([2.1, 3, 30], [0.001, 0.1, 1], [0, 0.55, 1]))  # nu, eta0 and alpha


def load_explorer() -> Any:
    """The explorer's widget, after all the notebook's cells have run."""
    namespace: dict[str, Any] = {}
    with TemporaryDirectory() as figure_directory, contextlib.redirect_stdout(io.StringIO()):
        os.environ["SGDTAIL_FIGURES"] = figure_directory
        for cell in nbformat.read(NOTEBOOK_DIRECTORY / "beyond_explorer.ipynb", 4).cells:
            if cell.cell_type == "code":
                exec(cell.source, namespace)
    return namespace["explorer"]


def main() -> None:
    horizon_slider, *other_sliders, _ = load_explorer().children
    times = np.empty((len(OTHERS), len(HORIZONS)))
    for row, setting in zip(times, OTHERS, strict=True):
        for slider, value in zip(other_sliders, setting, strict=True):
            slider.value = value
        for index, T in enumerate(HORIZONS):  # Once each: a repeat would find its text already typeset.
            start_time = time.process_time()
            horizon_slider.value = T
            row[index] = time.process_time() - start_time
    print(f"| T | Median of {len(OTHERS)} settings, CPU seconds | Slowest |\n| --: | --: | --: |")
    for T, column in zip(HORIZONS, times.T, strict=True):
        print(f"| {T:,} | {np.median(column):.2f} | {column.max():.2f} |")


if __name__ == "__main__":
    main()
