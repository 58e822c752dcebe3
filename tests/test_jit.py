"""The compilation cache is used when it works, and never causes an error."""

import os
import subprocess
import sys

import pytest

MODULE = """
from sgdtail_helpers.jit import compile_cached

@compile_cached()
def scale(x):
    return {factor} * x
"""


@pytest.fixture
def run_module(tmp_path):
    """A function that prints scale(7) in a new interpreter, and returns the output."""
    (tmp_path / "compiled.py").write_text(MODULE.format(factor=2))

    def run_module(prelude="", **variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA")}
        command = [sys.executable, "-B", "-c", f"import compiled\n{prelude}\nprint(compiled.scale(7))"]
        return subprocess.check_output(command, cwd=tmp_path, env=inherited | variables, text=True)

    return run_module


def test_cache_is_reused_repaired_and_invalidated(run_module, tmp_path):
    run_module()
    log = run_module(NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in log and "data saved" not in log and log.endswith("14\n")
    for pattern, fraction in ("*.nbc", 0), ("*.nbi", 0.5):  # As after a crash.
        (path,) = tmp_path.rglob(pattern)
        os.truncate(path, int(fraction * path.stat().st_size))
        assert run_module() == "14\n"
    (tmp_path / "compiled.py").write_text(MODULE.format(factor=10))
    assert run_module() == "70\n"


def test_unwritable_cache_directory_is_ignored(run_module, tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # A file with the directory's name blocks root too.
    assert run_module(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "14\n"
    assert not list(tmp_path.rglob("*.nbi"))


def test_full_quota_is_ignored(run_module, tmp_path):
    assert run_module("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))") == "14\n"
    assert not list(tmp_path.rglob("*.nbc"))
