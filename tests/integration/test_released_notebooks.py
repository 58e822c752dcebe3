"""Copies of the notebooks of each released format still run. This needs the git history."""

import io
import subprocess
import tarfile

import pytest

from sgdtail_runner.installation import CHECKOUT
from tests.support.demo_notebooks import run_command


@pytest.mark.parametrize("commit", ["d09e2ab", "1769b7e", "d2c2de5"])
def test_released_notebooks_run(commit, tmp_path):
    archive = subprocess.check_output(["git", "archive", commit, "notebooks"], cwd=CHECKOUT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(tmp_path)
    assert run_command(*tmp_path.glob("notebooks/*.ipynb"), "--out", tmp_path / "out") == 0
