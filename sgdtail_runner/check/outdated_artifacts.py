"""The replication check: compare fresh results with everything that is committed."""

import base64
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nbval.plugin import find_comment_markers, find_metadata_tags

from ..execution.kernel_launcher import create_kernel_environment, get_worker_count
from ..results.result import Result
from .committed_files import complete_results, find_orphaned_figures
from .csv_comparison import compare_csv
from .generated_pages import render_pages
from .image_comparison import compare_pdf, compare_png


def find_commit_blockers(result: Result) -> Iterator[str]:
    """Reasons why an executed notebook may not be committed."""
    if not result.claims:
        yield f"{result.name} records no claim"
    for claim in result.claims:
        if claim.verdict not in ("replicated", "differs"):
            yield f"{result.name}: {claim.verdict} at the defaults: {claim.statement}"
    for number, cell in enumerate(result.notebook.cells, 1):
        if cell.cell_type == "code":
            if [*find_comment_markers(cell.source), *find_metadata_tags(cell.metadata)]:
                yield f"{result.name}, cell {number}: an nbval marker would exempt it from the check"
            if cell.source.strip() and cell.execution_count is None:
                yield f"{result.name}, cell {number}: it has not been run, so nbval would not compare it"
            for output in cell.outputs:
                if output.get("name") == "stderr":
                    yield f"{result.name}, cell {number}: it warns: {output.text.strip()}"


def find_outdated_artifacts(
    results: Sequence[Result], checkout: Path, temporary_directory: Path
) -> Iterator[str]:
    """Every way in which the committed notebooks, figures and pages differ from fresh results."""
    for result in results:
        stored = Result.load(checkout / "notebooks" / f"{result.name}.ipynb")
        yield from find_commit_blockers(stored)
        for name in result.figure_files:
            path = checkout / "figures" / name
            if not path.is_file():
                yield f"figures/{name} is missing"
            elif difference := _COMPARISONS[path.suffix](path, result.figure_directory / name):
                yield f"figures/{name} is stale: {difference}"
        # nbval compares no image content, but detects an added or removed image.
        for (_, old), (number, new) in zip(_iterate_images(stored), _iterate_images(result), strict=False):
            if difference := compare_png(old, new):
                yield f"{result.name}, cell {number}: the stored image is stale: {difference}"
    suite = complete_results(results)
    for path in find_orphaned_figures(suite, checkout):
        yield f"figures/{path.name} is made by no notebook"
    for path, text in render_pages(suite, checkout).items():
        if not path.is_file() or path.read_text() != text:
            yield f"{path.relative_to(checkout)} does not match the notebooks"
    with ThreadPoolExecutor(get_worker_count()) as pool:
        yield from filter(
            None, pool.map(lambda result: _run_nbval(result.name, checkout, temporary_directory), results)
        )


_COMPARISONS: dict[str, Callable[[Path, Path], str | None]] = {
    ".csv": compare_csv,
    ".png": lambda stored, fresh: compare_png(stored.read_bytes(), fresh.read_bytes()),
    ".pdf": lambda stored, _: compare_pdf(stored),
}


def _iterate_images(result: Result) -> Iterator[tuple[int, bytes]]:
    """Each image in a notebook's outputs, after the number of its cell."""
    for number, cell in enumerate(result.notebook.cells, 1):
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                yield number, base64.b64decode(output.data["image/png"])


def _run_nbval(name: str, checkout: Path, temporary_directory: Path) -> str | None:
    """Strict nbval on the committed notebook, with nothing sanitised. Returns its output if it fails."""
    options = [
        "-p",
        "nbval.plugin",
        "--nbval",
        "--nbval-current-env",
        "-x",
        "-q",
        "--color=no",
        "-p",
        "no:cacheprovider",
    ]
    command = [sys.executable, "-m", "pytest", *options, f"notebooks/{name}.ipynb"]
    environment = create_kernel_environment(temporary_directory / "nbval" / name) | {
        "PYTEST_ADDOPTS": "",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    process = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
    print(f"nbval {name}: {'FAILED' if process.returncode else 'outputs match'}", file=sys.stderr)
    return (
        f"{name}: nbval rejects the committed outputs\n{process.stdout}{process.stderr}"
        if process.returncode
        else None
    )
