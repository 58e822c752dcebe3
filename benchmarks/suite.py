"""A full run, report included, against the papermill command on the same notebooks and workers."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from sgdtail_runner.execution.discovery import get_suite_notebooks
from sgdtail_runner.execution.kernel_launcher import get_worker_count

from .timing import measure_best_times


def run_module(*arguments: str | Path, directory: str | None = None) -> None:
    subprocess.run([sys.executable, "-m", *arguments], cwd=directory, check=True, capture_output=True)


def run_sgdtail(*arguments: str) -> None:
    run_module("sgdtail_helpers", *arguments)


def run_plain_papermill() -> None:
    with TemporaryDirectory() as output_directory, ThreadPoolExecutor(get_worker_count()) as pool:
        list(
            pool.map(
                lambda path: run_module("papermill", path, path.name, directory=output_directory),
                get_suite_notebooks(),
            )
        )


def main() -> None:
    with TemporaryDirectory() as output_directory:
        plain, full = measure_best_times(
            run_plain_papermill, lambda: run_sgdtail("run", "--out", output_directory), repeats=1
        )
        (single,) = measure_best_times(
            lambda: run_sgdtail("run", "figure4", "--out", output_directory), repeats=2
        )
    help_seconds, list_seconds = measure_best_times(
        lambda: run_sgdtail("--help"), lambda: run_sgdtail("list")
    )
    print("| What | Seconds |\n| --- | --: |")
    print(f"| The papermill command, {get_worker_count()} notebooks at a time | {plain:.1f} |")
    print(f"| `sgdtail run`: {full / plain:.1f} times that | {full:.1f} |")
    print(f"| `sgdtail run figure4` into that directory, with the whole report made again | {single:.1f} |")
    print(f"| `sgdtail --help` | {help_seconds:.2f} |\n| `sgdtail list` | {list_seconds:.2f} |")


if __name__ == "__main__":
    main()
