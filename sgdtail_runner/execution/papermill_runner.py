"""Run notebooks concurrently through papermill, in a temporary directory."""

import logging
import platform
import sys
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from importlib import metadata
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbformat import NotebookNode

from sgdtail_helpers.notebook.claims.formatting import format_tally

from ..installation import NOTEBOOK_DIRECTORY, get_version
from ..results.result import RUN_METADATA_KEY, Result
from .jobs import INJECTED_TAG, Job, read_defaults
from .kernel_launcher import KernelLauncher, get_worker_count

_STATUS_INTERVAL = 15  # Seconds without a result before the running cells are printed.
_RECORDED_PACKAGES = ["numpy", "scipy", "mpmath", "numba", "matplotlib", "papermill", "nbval", "jupyterlab"]
_KERNELSPEC = {"display_name": "Python 3", "language": "python", "name": "python3"}
_ERROR_BANNER_TAG = "papermill-error-cell-tag"


class _Execution:
    """The execution of one notebook in its own kernel."""

    def __init__(self, job: Job, temporary_directory: Path, style: Path | None, software: str) -> None:
        self.job = job
        self.name = job.path.stem
        self.position = "start-up"
        self._temporary_directory = temporary_directory / job.path.name
        self._software = software
        self._defaults = read_defaults(job.path)
        self._notebook = _clear_outputs(Result.load(job.path).notebook)
        self._cell: NotebookNode | None = None
        self._launcher = KernelLauncher(job.path, self._temporary_directory, style)
        self._is_stopped = False

    def execute(self) -> Result:
        try:
            papermill.execute_notebook(
                self._notebook,
                output_path=None,
                parameters=self.job.overrides,
                kernel_name="python3",
                progress_bar=False,
                kernel_manager_class=self._launcher.manager_class,
                shutdown_kernel="immediate",
                on_notebook_start=self._on_notebook_start,
                on_cell_execute=self._on_cell_execute,
                coalesce_streams=True,
                record_timing=False,
                store_widget_state=False,
                iopub_timeout=60,
            )
        except papermill.PapermillExecutionError:
            pass  # The error is among the outputs.
        except RuntimeError as failure:  # The kernel died, or never started.
            cell = self._cell or next(cell for cell in self._notebook.cells if cell.cell_type == "code")
            cause = {"ename": type(failure).__name__, "evalue": str(failure), "traceback": [str(failure)]}
            cell.outputs.append(nbformat.v4.new_output("error", **cause))
        result = Result(self.name, _normalize_notebook(self._notebook), self._temporary_directory / "figures")
        result.notebook.metadata[RUN_METADATA_KEY] = self._build_run_metadata(result)
        return result

    def stop(self) -> None:
        self._is_stopped = True
        self._launcher.kill_kernel()

    def _on_notebook_start(self, notebook: NotebookNode) -> None:
        """Papermill works on a copy, which it does not return after an error."""
        self._notebook = notebook

    def _on_cell_execute(self, cell: NotebookNode, cell_index: int) -> None:
        if self._is_stopped:
            raise RuntimeError("interrupted")
        self._cell = cell
        self.position = f"cell {cell_index + 1} ({cell.source.splitlines()[0][:50]})"

    def _build_run_metadata(self, result: Result) -> dict[str, Any]:
        """An edited copy of one of the suite's notebooks is compared with the original's defaults."""
        validated = result.validated_parameters
        computed = {name: value for name, value in validated.items() if name not in self.job.parameters}
        original = NOTEBOOK_DIRECTORY / self.job.path.name
        defaults = self._defaults | computed | (read_defaults(original) if original.exists() else {})
        return {
            "parameters": self.job.parameters | validated,
            "defaults": defaults,
            "software": self._software,
        }


def _clear_outputs(notebook: NotebookNode) -> NotebookNode:
    """The notebook without the outputs and injected parameters of an earlier run."""
    notebook.metadata = {"kernelspec": _KERNELSPEC}
    notebook.cells = [cell for cell in notebook.cells if INJECTED_TAG not in cell.metadata.get("tags", [])]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    return notebook


def _normalize_notebook(notebook: NotebookNode) -> NotebookNode:
    """The notebook without the timings, versions and random ids that would make two runs differ."""
    notebook.metadata = {"kernelspec": _KERNELSPEC, "language_info": {"name": "python"}}
    notebook.cells = [
        cell for cell in notebook.cells if _ERROR_BANNER_TAG not in cell.metadata.get("tags", [])
    ]
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        cell.metadata = {"tags": tags} if tags else {}
        if INJECTED_TAG in tags:
            cell.id = INJECTED_TAG
        for output in cell.get("outputs", []):  # A widget dies with its kernel, and would show as an error.
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    return notebook


def execute_jobs(jobs: Sequence[Job], temporary_directory: Path, style: Path | None = None) -> list[Result]:
    """Run every job, reporting progress on standard error. Only `temporary_directory` is written to."""
    logging.getLogger("papermill").disabled = True  # Failures are reported once, with their cell.
    versions = [f"sgdtail {get_version()}", f"Python {platform.python_version()}"]
    versions += [f"{name} {metadata.version(name)}" for name in _RECORDED_PACKAGES]
    executions = [_Execution(job, temporary_directory, style, ", ".join(versions)) for job in jobs]
    results: dict[str, Result] = {}
    with ThreadPoolExecutor(get_worker_count()) as pool:
        # The slowest notebooks come last in the reading order, so starting there balances the load.
        futures = {pool.submit(execution.execute): execution for execution in reversed(executions)}
        pending = set(futures)

        def describe_running() -> str:
            return "; ".join(f"{futures[f].name}, {futures[f].position}" for f in pending if f.running())

        try:
            while pending:
                done, pending = wait(pending, _STATUS_INTERVAL, FIRST_COMPLETED)
                for result in (future.result() for future in done):
                    results[result.name] = result
                    outcome = "FAILED" if result.error else format_tally(result.claims)
                    print(f"[{len(results)}/{len(executions)}] {result.name}: {outcome}", file=sys.stderr)
                if not done:
                    print(f"running {describe_running()}", file=sys.stderr)
        except BaseException:
            print(f"stopped in {describe_running() or 'start-up'}", file=sys.stderr)
            pool.shutdown(wait=False, cancel_futures=True)
            for execution in executions:
                execution.stop()
            raise
    return [results[execution.name] for execution in executions]
