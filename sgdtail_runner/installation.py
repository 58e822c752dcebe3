"""The location and version of this installation. An installed wheel has the notebooks inside the package."""

import json
import shutil
import subprocess
from pathlib import Path
lazy import tomllib
lazy from importlib.metadata import distribution

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent
CHECKOUT = None if (_PACKAGE_DIRECTORY / "notebooks").is_dir() else _PACKAGE_DIRECTORY.parent
NOTEBOOK_DIRECTORY = (CHECKOUT or _PACKAGE_DIRECTORY) / "notebooks"


def find_enclosing_checkout() -> Path | None:
    """The checkout that contains the working directory. It need not be CHECKOUT."""
    working_directory = Path.cwd().resolve()
    for directory in (working_directory, *working_directory.parents):
        if (directory / "sgdtail_helpers").is_dir() and (directory / "notebooks").is_dir():
            return directory
    return None


def get_version() -> str:
    """The version, with the commit if sgdtail runs in a git checkout or was installed from git."""
    if (
        CHECKOUT and (CHECKOUT / ".git").exists() and shutil.which("git")
    ):  # It may be newer than its metadata.
        number = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
        describe = ["git", "describe", "--always", "--exclude=*", "--abbrev=10", "--dirty= with changes"]
        commit = subprocess.run(describe, cwd=CHECKOUT, capture_output=True, text=True).stdout.strip()
    else:
        number = distribution("sgdtail").version
        origin = distribution("sgdtail").read_text("direct_url.json")
        commit = json.loads(origin or "{}").get("vcs_info", {}).get("commit_id", "")[:10]
    return f"{number} (commit {commit})" if commit else number
