"""The functions of beyond_explorer."""

import numpy as np
import pytest
from scipy import stats

import sgdtail_helpers as sg
from tests.support.in_process import load_definitions

notebook = load_definitions("beyond_explorer")


def test_curves_after_one_step_match_noise_tail():
    tails = notebook.compute_curves(1, 4, 0.1, 0.55)
    expected = 2 * stats.t.sf(notebook.Z_GRID * stats.t.std(4), 4)
    assert tails["exact"] == pytest.approx(expected, rel=1e-10, abs=0)
    assert tails["one-jump term"] == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("nu, eta0, alpha", [(3, 0.1, 0.55), (30, 0.001, 1), (30, 1, 0)])
def test_grouped_weights_move_curves_by_less_than_one_pixel(nu, eta0, alpha):
    """The vertical axis runs from 1 to the last exact value, over fewer than 500 pixels."""
    noise = sg.StudentT(nu)
    w = sg.weights(2001, sg.StepSize(eta0, alpha))
    distribution = sg.WeightedSum(w, noise)
    x = notebook.Z_GRID * distribution.std()
    actual = notebook.compute_curves(2001, nu, eta0, alpha)
    expected = {"exact": 2 * distribution.sf(x), "one-jump term": 2 * sg.one_jump(w, noise, x)}
    for name, tail in expected.items():
        assert np.log(actual[name]) == pytest.approx(np.log(tail), abs=-np.log(tail[-1]) / 500)
