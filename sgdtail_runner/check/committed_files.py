"""What is committed in a checkout: the executed notebooks, their figures, and the pages made from them."""

from collections.abc import Sequence
from pathlib import Path

from ..execution.discovery import get_suite_notebooks
from ..results.result import FIGURE_FORMATS, RUN_METADATA_KEY, Result
from ..storage.atomic_write import move_file, stage_files
from .generated_pages import render_pages


def complete_results(fresh: Sequence[Result]) -> list[Result]:
    """A result for every notebook: the fresh one, or else the stored one."""
    by_name = {result.name: result for result in fresh}
    return [by_name.get(path.stem) or Result.load(path) for path in get_suite_notebooks()]


def find_orphaned_figures(results: Sequence[Result], checkout: Path) -> list[Path]:
    """The files in figures/ that no notebook makes."""
    produced = {name for result in results for name in result.figure_files}
    return sorted(path for path in (checkout / "figures").glob("[!.]*") if path.name not in produced)


def rewrite_committed_files(fresh: Sequence[Result], checkout: Path) -> None:
    """Replace the committed results. An orphaned figure is deleted only if it has all FIGURE_FORMATS."""
    results = complete_results(fresh)
    files = {path: text.encode() for path, text in render_pages(results, checkout).items()}
    for result in fresh:
        del result.notebook.metadata[RUN_METADATA_KEY]
        for output in (output for cell in result.notebook.cells for output in cell.get("outputs", [])):
            output.get("metadata", {}).get("sgdtail", {}).get("claim", {}).pop("values", None)
        files[checkout / "notebooks" / f"{result.name}.ipynb"] = result.to_bytes()
        for name in result.figure_files:
            files[checkout / "figures" / name] = (result.figure_directory / name).read_bytes()
    orphans = set(find_orphaned_figures(results, checkout))
    renamed = [path for path in orphans if {path.with_suffix(f".{end}") for end in FIGURE_FORMATS} <= orphans]
    with stage_files(files, checkout) as temporary:
        for path in renamed:
            path.unlink()
        for path in files:
            move_file(temporary[path], path)
