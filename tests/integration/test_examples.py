"""Every `sgdtail` command that the docs show in a shell block runs as it is written."""

import re
import shlex

import pytest

from tests.support.demo_notebooks import call_sgdtail
from tests.test_docs import PAGES

BLOCKS = [block for page in PAGES for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)]
COMMANDS = [line for block in BLOCKS for line in block.splitlines() if line.startswith("sgdtail ")]


@pytest.mark.parametrize("command", COMMANDS)
def test_documented_command_runs(command, tmp_path):
    (tmp_path / "params.yaml").write_text("T: 500\n")
    process = call_sgdtail(*shlex.split(command, comments=True)[1:], cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    assert all(number in process.stdout for number in re.findall(r"\d{4,}", command.partition("#")[2]))
