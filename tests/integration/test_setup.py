"""ci/setup, the README's commands and conda, each in a new copy of the working tree."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uv
from packaging.utils import canonicalize_name

from tests.support.source_archive import write_source_archive
from tests.test_packaging import read_pins


def run_process(directory, *command, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHON", "PYTHONPATH")}
    environment |= {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)


def check_output(directory, *command, **variables):
    process = run_process(directory, *command, **variables)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture
def clone(tmp_path):
    """The working tree as a ZIP gives it, with no git and no execute bits, in a directory with a space."""
    shutil.unpack_archive(write_source_archive(tmp_path / "sgdtail.zip"), tmp_path / "a clone")
    return tmp_path / "a clone"


def list_locked_packages(clone):
    """The names of the packages in .venv, after checking that each has its locked version."""
    listing = json.loads(check_output(clone, ".venv/bin/pip", "list", "--format=json", "--exclude-editable"))
    installed = {canonicalize_name(package["name"]): package["version"] for package in listing}
    for name in ("pip", "setuptools"):  # They come with the interpreter.
        installed.pop(name, None)
    assert installed.items() - read_pins().items() == set()
    check_output(clone, ".venv/bin/pip", "check")
    return installed.keys()


def test_readme_commands_work_in_new_clone(clone, tmp_path):
    interpreter = Path(sys.executable).resolve()
    before = check_output(tmp_path, interpreter, "-m", "pip", "list")

    process = run_process(clone, "bash", "ci/replicate", PYTHON=interpreter)
    assert process.returncode == 0 and "SyntaxWarning" not in process.stderr
    assert (clone / "build" / "report" / "index.html").is_file()
    assert "mypy" not in list_locked_packages(clone)
    check_output(clone, ".venv/bin/jupyter", "lab", "--version")

    check_output(clone, "bash", "ci/test")
    assert "mypy" in list_locked_packages(clone)
    assert (clone / ".venv" / "bin" / "python").resolve() == interpreter.resolve()
    assert check_output(tmp_path, interpreter, "-m", "pip", "list") == before


def test_active_outdated_venv_is_replaced(clone):
    check_output(clone, sys.executable, "-m", "venv", ".venv")
    check_output(clone, ".venv/bin/pip", "install", "six==1.16.0")
    (clone / ".venv" / "pins.txt").touch()
    (clone / ".venv" / "installed").write_text(f"{clone}\n[build-system]\n")
    check_output(clone, "bash", "-c", "source .venv/bin/activate && bash ci/setup run")
    assert "six" in list_locked_packages(clone)
    assert not (clone / ".venv" / "pins.txt").exists()
    assert run_process(clone, "bash", "ci/setup", "run").stderr == ""  # Nothing is left to do.


def test_missing_wheel_is_named_and_venv_is_preserved(clone):
    check_output(clone, "bash", "ci/setup", "run", PYTHON=sys.executable)
    lock = clone / "locks" / "pip.txt"
    lines = [line for line in lock.read_text().splitlines() if not line.startswith("pandocfilters==")]
    lock.write_text("\n".join([*lines, "pandocfilters==1.4.3"]))  # Released only as source.
    process = run_process(clone, "bash", "ci/setup", "run")
    assert process.returncode == 1 and "pandocfilters" in process.stderr
    assert "pandocfilters" in list_locked_packages(clone)


@pytest.mark.parametrize("works", [True, False])
def test_setup_falls_back_from_uv_to_pip(clone, tmp_path, works):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "uv").symlink_to(shutil.which("false") if not works else uv.find_uv_bin())
    path = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    check_output(clone, "bash", "ci/setup", "run", PYTHON=sys.executable, PATH=path)
    (installer,) = clone.glob(".venv/lib/*/site-packages/nbval-*/INSTALLER")
    assert installer.read_text().strip() == ("uv" if works else "pip")
    assert "nbval" in list_locked_packages(clone)


def test_check_passes_in_conda_environment(clone, tmp_path):
    prefix = ["--prefix", tmp_path / "conda"]
    check_output(clone, "micromamba", "create", "--yes", *prefix, "--file", "environment.yml")
    check_output(clone, "micromamba", "run", *prefix, "sgdtail", "check")


def test_venv_of_old_python_is_replaced(clone):
    (clone / ".venv" / "bin").mkdir(parents=True)
    (clone / ".venv" / "bin" / "python").symlink_to(
        shutil.which("true")
    )  # Like an old Python, it prints no path.
    process = run_process(clone, "bash", "ci/setup", "run", PYTHON=".venv/bin/python")
    assert process.returncode == 2 and "Python 3.15 or later is required" in process.stderr
    check_output(clone, "bash", "ci/setup", "run")
    assert "nbval" in list_locked_packages(clone)
