"""Find the notebooks by name or path, list them, and copy them."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import sgdtail_helpers
from sgdtail_helpers.notebook.parameters.parsing import read_parameters
from sgdtail_helpers.paper import get_reading_order
from sgdtail_helpers.validation import InputError, reject_unknown_names

from ..installation import NOTEBOOK_DIRECTORY, find_enclosing_checkout

_EXAMPLE_DATA = Path(sgdtail_helpers.__file__).with_name("rand_hie.csv")


def get_suite_notebooks() -> list[Path]:
    """The notebooks that come with this installation."""
    return _sort_by_reading_order(_index_notebooks(NOTEBOOK_DIRECTORY).values())


def find_notebooks(names: Sequence[str] = ()) -> list[Path]:
    """The notebooks meant by unambiguous prefixes or by paths to .ipynb files. No names means all.

    A name resolves to the working directory, then the enclosing checkout, then the installation.
    """
    known = _index_notebooks(NOTEBOOK_DIRECTORY)
    if checkout := find_enclosing_checkout():
        known |= _index_notebooks(checkout / "notebooks")
    local = _index_notebooks(Path.cwd().resolve())
    known = {name: local.get(name, path) for name, path in known.items()}

    found: dict[str, Path] = {}
    for name in names:
        path = local.get(name) or _match_name(name, known)
        if path.name.startswith(".") or not path.name.isprintable():
            raise InputError(f"rename {path.name!r}: a name must be printable, and not start with a dot")
        if found.setdefault(path.stem.casefold(), path) != path:
            raise InputError(f"two different notebooks are called {path.stem}")
    return list(found.values()) or _sort_by_reading_order(known.values())


def _match_name(name: str, known: dict[str, Path]) -> Path:
    if name.endswith(".ipynb") and Path(name).is_file():
        return Path(name).resolve()
    if name in known:
        return known[name]
    matches = _sort_by_reading_order(path for path in known.values() if path.name.startswith(name))
    if not matches and name.endswith(".ipynb"):
        raise InputError(f"there is no file {name}")
    if not matches:
        reject_unknown_names("notebook", [name], known)
    # A location in the paper, such as theorem2, means the first of its notebooks.
    locations = {path.stem.partition("_")[0] for path in matches}
    if len(locations) > 1 or (len(matches) > 1 and not locations.pop()[-1].isdigit()):
        raise InputError(f"{name!r} could mean {', '.join(path.stem for path in matches)}")
    return matches[0]


def _index_notebooks(directory: Path) -> dict[str, Path]:
    return {path.stem: path for path in directory.glob("[!.]*.ipynb")}


def _sort_by_reading_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: get_reading_order(path.stem))


def list_notebooks(names: Sequence[str]) -> None:
    for path in find_notebooks(names):
        print(path.stem)
        for parameter in read_parameters(path).values():
            setting = f"{parameter.name} = {parameter.default}"
            print(f"  {setting:<24} {parameter.description}; {parameter.describe_range()}")


def copy_notebooks(directory: Path) -> None:
    """Copy the notebooks and their example data for editing. Existing files are not overwritten."""
    directory.mkdir(parents=True, exist_ok=True)
    for path in [*get_suite_notebooks(), _EXAMPLE_DATA]:
        target = directory / path.name
        if target.exists() or target.is_symlink():
            print(f"kept    {target} (it exists)")
        else:
            shutil.copyfile(path, target)
            print(f"copied  {target}")
