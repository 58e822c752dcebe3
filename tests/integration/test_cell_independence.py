import pytest

from sgdtail_runner.execution.discovery import get_suite_notebooks
from tests.support.cell_independence import assert_cells_are_independent


@pytest.mark.parametrize("path", get_suite_notebooks(), ids=lambda path: path.stem)
def test_cell_output_is_independent_of_other_globals(path, tmp_path):
    assert_cells_are_independent(path.stem, tmp_path)
