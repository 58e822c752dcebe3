import pytest

from sgdtail_helpers.notebook.parameters.parsing import read_parameters
from sgdtail_runner.cli import main
from sgdtail_runner.execution.discovery import find_notebooks


@pytest.mark.parametrize("seed", range(1, 6))
def test_statistical_claims_hold_for_other_seeds(seed, tmp_path):
    names = [path.stem for path in find_notebooks() if "seed" in read_parameters(path)]
    assert main(["run", *names, "-p", "seed", str(seed), "--out", str(tmp_path)]) == 0
