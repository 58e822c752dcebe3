"""The three commands that execute notebooks. Each returns its exit status."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from sgdtail_helpers.notebook.claims.formatting import format_tally
from sgdtail_helpers.notebook.claims.verdict import UNTESTED
from sgdtail_helpers.paper import FIGURES, STATEMENTS
from sgdtail_helpers.validation import InputError

from .check.committed_files import rewrite_committed_files
from .check.outdated_artifacts import find_commit_blockers, find_outdated_artifacts
from .execution.jobs import Job
from .execution.papermill_runner import execute_jobs
from .installation import CHECKOUT, NOTEBOOK_DIRECTORY, find_enclosing_checkout
from .results.originals import is_original
from .results.result import Result, collect_claims
from .results.summary import CAVEAT, build_rows, describe_replacements, summarize_run
from .storage.run_directory import prepare_directory, publish_results


def run_notebooks(jobs: Sequence[Job], output_directory: Path, style: Path | None) -> int:
    prepare_directory(output_directory)
    if directories := {str(job.path.parent) for job in jobs if job.path.parent != NOTEBOOK_DIRECTORY}:
        print(f"Running your notebooks in {', '.join(sorted(directories))}", flush=True)
    with TemporaryDirectory() as temporary_directory:
        fresh = execute_jobs(jobs, Path(temporary_directory), style)
        status = _print_errors(_describe_failures(fresh))
        publication = publish_results(output_directory, fresh)
    results = publication.results
    notes = publication.notes + describe_replacements(results)
    if labels := [result.label for result in results if result.changed_parameters]:
        notes.append(f"Changed parameters: {', '.join(labels)}.")
    print("", *map(_wrap_text, notes), sep="\n")
    print(f"What was and was not tested, with the evidence: {output_directory / 'report' / 'index.html'}\n")
    if excluded := [result for result in results if not is_original(result)]:
        print("Listed separately, as copies, edited or from another release:")
        print(*(f"  {r.name}: {r.outcome}" for r in excluded), "", sep="\n")
    table = [row for row in build_rows(list(filter(is_original, results))) if row.verdict != UNTESTED]
    for heading, names in ("Statement", STATEMENTS), ("Figure", FIGURES):
        if lines := [f"{row.result:<17}{row.verdict}" for row in table if row.result in names]:
            print(f"{heading:<17}Verdict", *lines, "", sep="\n")
    print(_wrap_text(f"{summarize_run(results)} {CAVEAT}"))
    for failure in publication.failures:
        print(f"sgdtail: {failure}. If another program has it open, close it and run again.", file=sys.stderr)
    return 2 if publication.failures else status


def check_notebooks(jobs: Sequence[Job]) -> int:
    checkout = _get_checkout(jobs)
    with TemporaryDirectory() as temporary_directory:
        results = execute_jobs(jobs, Path(temporary_directory))
        if _print_errors(_find_blockers(results)):
            return 1
        if _print_errors(find_outdated_artifacts(results, checkout, Path(temporary_directory))):
            print("If these changes are intended, run `sgdtail refresh` and read the diff.", file=sys.stderr)
            return 1
    print(f"The check passes: {format_tally(collect_claims(results))}.")
    return 0


def refresh_notebooks(jobs: Sequence[Job]) -> int:
    checkout = _get_checkout(jobs)
    sources = {job.path: job.path.read_bytes() for job in jobs}
    with TemporaryDirectory() as temporary_directory:
        results = execute_jobs(jobs, Path(temporary_directory))
        problems = _find_blockers(results)
        problems += [
            f"{path.name} was edited during the run" for path in sources if path.read_bytes() != sources[path]
        ]
        if _print_errors(problems):
            print("Nothing was rewritten.", file=sys.stderr)
            return 1
        rewrite_committed_files(results, checkout)
    print(f"Refreshed: {format_tally(collect_claims(results))}.")
    return 0


def _get_checkout(jobs: Sequence[Job]) -> Path:
    """The installed checkout. It is an error if the working directory is in another."""
    if CHECKOUT is None:
        raise InputError("check and refresh work on the notebooks of a checkout, installed with ci/setup")
    if (enclosing := find_enclosing_checkout()) not in (None, CHECKOUT):
        raise InputError(
            f"you are in {enclosing}, but this sgdtail belongs to {CHECKOUT}: "
            "run ci/setup here, and then use .venv/bin/sgdtail"
        )
    for job in jobs:
        if job.path.parent != NOTEBOOK_DIRECTORY:
            raise InputError(
                f"check and refresh work on {NOTEBOOK_DIRECTORY}, and not on {job.path}: use sgdtail run"
            )
    return CHECKOUT


def _describe_failures(results: Sequence[Result]) -> list[str]:
    return [f"{result.name} failed in {result.error}" for result in results if result.error]


def _find_blockers(results: Sequence[Result]) -> list[str]:
    return _describe_failures(results) or [
        problem for result in results for problem in find_commit_blockers(result)
    ]


def _print_errors(problems: Iterable[str]) -> int:
    problems = list(problems)
    for problem in problems:
        print(f"FAILED: {problem}", file=sys.stderr)
    return int(bool(problems))


def _wrap_text(text: str) -> str:
    return textwrap.fill(text, 80, break_long_words=False, break_on_hyphens=False)
