"""The run directory holds the latest run of each notebook. claims.json and the report describe them all."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from filelock import FileLock, SoftFileLock

from sgdtail_helpers.paper import get_reading_order
from sgdtail_helpers.validation import InputError

from ..report.builder import build_report
from ..results.result import Result, get_figure_filenames
from .legacy_formats import is_format_1_directory, migrate_result
from .manifest import MANIFEST_NAME, Manifest

_SHARED_OWNER = ""  # The owner of claims.json and the report, which every run regenerates.
_MANAGED_PATHS = ["notebooks", "figures", "report", "claims.json"]
_PNG_SIGNATURE = b"tEXtPDF\0"  # Each PNG that a notebook saves holds the checksum of its PDF.


@dataclass
class Publication:
    results: list[Result]  # All that the directory now holds.
    notes: list[str]
    failures: list[OSError]


def prepare_directory(root: Path) -> None:
    """Reject, before anything is computed, a directory that is unmanaged or not writable."""
    conflicts = [
        root / name for name in _MANAGED_PATHS if (root / name).is_file() or any((root / name).glob("*"))
    ]
    if conflicts and not _is_run_directory(root):
        raise InputError(
            f"{root} is not a run directory, and {conflicts[0]} may contain your work: "
            f"choose a new directory, as in --out {root / 'sgdtail-run'}"
        )
    root.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=root).close()


def _is_run_directory(root: Path) -> bool:
    """JupyterLab and plain papermill write no manifest. They only save figures, in build/."""
    if (root / MANIFEST_NAME).exists() or is_format_1_directory(root):
        return True
    images = root.glob("figures/**/*.png")
    return root.resolve().name == "build" and any(_PNG_SIGNATURE in path.read_bytes() for path in images)


def publish_results(root: Path, fresh: Sequence[Result]) -> Publication:
    """Store `fresh` in `root`. Concurrent runs are serialised by a lock."""
    try:
        lock = FileLock(root / "sgdtail.lock").acquire()
    except OSError:  # Some network drives have no locks, and give ENOLCK. Exclusive creation still works.
        lock = SoftFileLock(root / "sgdtail.softlock").acquire()
    with lock:
        return _RunDirectory(root).publish_results(fresh)


class _RunDirectory:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._manifest = Manifest(root)
        self._notes: list[str] = []

    def publish_results(self, fresh: Sequence[Result]) -> Publication:
        names = {result.name for result in fresh}
        stored = list(self._load_stored_results(names))
        retained = [result for result in stored if result.name not in names]
        if replaced := [result for result in stored if result.name in names]:
            self._notes.append(f"Replaced {_describe_results(replaced)}.")
        if retained:
            self._notes.append(f"Kept {_describe_results(retained)}.")

        regenerated_owners = {_SHARED_OWNER, *(result.name for result in fresh if not result.error)}
        owners = {f"figures/{name}": result.name for result in stored[::-1] for name in result.figure_files}
        owners |= {name: entry.owner for name, entry in self._manifest.entries.items()}
        owners = {name: owner for name, owner in owners.items() if owner not in regenerated_owners}
        figures = {result.name: self._read_figures(result) for result in retained}
        files: dict[str, tuple[str, bytes]] = {}
        for result in _sort_by_reading_order(fresh):
            files[f"notebooks/{result.name}.ipynb"] = result.name, result.to_bytes()
            filenames = [] if result.error else result.figure_files  # A failure keeps the last good figures.
            figures[result.name] = {name: (result.figure_directory / name).read_bytes() for name in filenames}
            directory = "figures"
            if any(f"figures/{name}" in owners or f"figures/{name}" in files for name in filenames):
                directory = f"figures/{result.name}"
                self._notes.append(
                    f"Put figures in {self._root / directory}, as another notebook has their names."
                )
            for name, content in figures[result.name].items():
                files[f"{directory}/{name}"] = result.name, content

        results = _sort_by_reading_order([*retained, *fresh])
        for name, content in build_report(results, figures).items():
            files[f"report/{name}"] = _SHARED_OWNER, content
        files["claims.json"] = files["report/claims.json"]
        self._manifest.write_files(files, regenerated_owners)
        if backups := self._manifest.backups:
            description = backups[0].name if len(backups) == 1 else f"{len(backups)} files"
            self._notes.append(f"Moved {description} that a run would overwrite to {self._root / 'kept'}.")
        return Publication(results, self._notes, self._manifest.failures)

    def _load_stored_results(self, fresh_names: set[str]) -> Iterator[Result]:
        """Each notebook as its run left it. The report's copy outlives an edit of the other."""
        for path in sorted(
            self._root.glob("notebooks/*.ipynb"), key=lambda path: get_reading_order(path.stem)
        ):
            copies = [f"report/notebooks/{path.name}", f"notebooks/{path.name}"]
            unedited = [self._root / name for name in copies if not self._manifest.was_edited(name)]
            if result := next(filter(None, map(_load_executed_notebook, unedited)), None):
                yield result
            elif self._manifest.was_edited(copies[1]) and path.stem not in fresh_names:
                self._notes.append(f"Left {path.stem} out of the report, because it was edited.")

    def _read_figures(self, result: Result) -> dict[str, bytes]:
        """A notebook's unedited figure files, from each directory whose PNG matches its output."""
        found: dict[str, bytes] = {}
        if result.error:  # The files are those of an earlier run.
            return found
        for directory in ("figures", f"figures/{result.name}", f"report/figures/{result.name}"):
            for figure in result.figures:
                files = {
                    name: self._read_unedited(f"{directory}/{name}") for name in get_figure_filenames(figure)
                }
                if files[f"{figure['name']}.png"] == figure["png"]:
                    found.update({name: content for name, content in files.items() if content})
        return found

    def _read_unedited(self, name: str) -> bytes | None:
        path = self._root / name
        return path.read_bytes() if path.is_file() and not self._manifest.was_edited(name) else None


def _load_executed_notebook(path: Path) -> Result | None:
    """The notebook at `path`, if `sgdtail run` executed it."""
    with suppress(InputError, OSError):
        result = Result.load(path)
        if result.run:
            migrate_result(result, path)
            return result
    return None


def _sort_by_reading_order(results: Sequence[Result]) -> list[Result]:
    return sorted(results, key=lambda result: get_reading_order(result.name))


def _describe_results(results: Sequence[Result]) -> str:
    if len(results) > 3:
        return f"the earlier results of {len(results)} notebooks"
    return "the earlier results of " + ", ".join(result.label for result in results)
