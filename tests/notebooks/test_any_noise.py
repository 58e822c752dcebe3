"""The functions of assumption1_any_noise."""

import mpmath
import numpy as np
import pytest
from scipy import stats

import sgdtail_helpers as sg
from tests.support.in_process import load_definitions

notebook = load_definitions("assumption1_any_noise")


@pytest.mark.parametrize("y", [1e-4, 0.1, 1, 5])
def test_pareto_characteristic_function_matches_mpmath(y):
    expected = complex(3 * mpmath.expint(4, -1j * y) * mpmath.expj(-1.5 * y))
    assert notebook.compute_pareto_phi(y) == pytest.approx(expected, abs=1e-13)


def test_inversion_matches_gamma_tail():
    tail = notebook.invert_characteristic_function(lambda y: (1 - 1j * y) ** -20, L=100, Y=5)
    x = np.array([5.0, 15, 20, 40, 60])
    assert tail(x) == pytest.approx(stats.gamma.sf(x, 20), abs=1e-10)


def test_left_skewed_table_has_no_upper_tail():
    """The lower tail at 10 standard deviations is that of the exact convolution in test_empirical.py."""
    w = sg.weights(200, sg.StepSize())
    noise = sg.Empirical(range(5), [10, 5, 20, 165, 9800])
    max_z = w.sum() * noise.values[-1] / (noise.std() * np.linalg.norm(w))
    above, below = notebook.compute_empirical_tails(w, noise, np.array([max_z, 10, 200]))
    np.testing.assert_array_equal(above, [np.nan, 0, 0])  # The tail is discontinuous at the largest sum.
    assert below[1:] == pytest.approx([1.9e-5, 0], rel=0.03)


def test_doctor_visits_have_totals_of_statsmodels_table():
    assert [np.sum(notebook.VISITS**power) for power in range(3)] == [20190, 57752, 574816]
