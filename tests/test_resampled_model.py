"""`ResampledModel` through `simulate` and `draw`, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sgdtail_helpers as sg


def create_rows(row_count, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, p)) / np.sqrt(p)
    return X, X @ rng.normal(size=p) + X[:, 0] * rng.standard_t(3, row_count)


@given(st.integers(1, 12), st.integers(1, 5), st.integers(1, 300), st.integers(0, 100))
def test_path_matches_sgd_on_drawn_rows(p, batch, T, seed):
    X, y = create_rows(30, p, seed)
    model = sg.ResampledModel(X, y, batch)
    step = sg.StepSize(0.2, 0.6)
    theta = np.zeros(p)
    total = np.zeros(p)
    for t, rows in enumerate(sg.draw(model, T, seed)[0], 1):
        indices = np.abs(rows[:, None] - X).sum(axis=2).argmin(axis=1)
        theta += step(t) * X[indices].T @ (y[indices] - X[indices] @ theta) / batch
        total += theta
    theta_star = np.linalg.lstsq(X, y)[0]
    actual = sg.simulate(model, step, T, 1, seed, -theta_star)[0]
    assert actual == pytest.approx(total / T - theta_star, abs=1e-10)


@pytest.mark.parametrize("row_count", [3, 7, 100])
def test_two_step_errors_are_uniform_over_pairs_of_rows(row_count):
    """With X = 1 and steps of 1, the average is the mean of two independent rows."""
    y = np.arange(row_count)
    model = sg.ResampledModel(np.ones((row_count, 1)), y)
    errors = sg.simulate(model, sg.StepSize(1, 0), 2, 200_000)[:, 0]
    counts = np.bincount(np.rint(2 * (errors + y.mean())).astype(int), minlength=2 * row_count - 1)
    expected = np.convolve(np.ones(row_count), np.ones(row_count)) / row_count**2
    assert sg.counts_match(counts, len(errors), expected).holds


def test_result_is_independent_of_workers():
    model = sg.ResampledModel(*create_rows(50, 3))
    serial, parallel = (sg.simulate(model, sg.StepSize(), 2000, 3000, workers=count) for count in (1, 3))
    np.testing.assert_array_equal(serial, parallel)


@pytest.mark.parametrize(
    "X, y, message",
    [
        ([1, 2, 3], [1, 2, 3], r"shapes \(n, p\) and \(n,\)"),
        ([[1], [2]], [1, 2, 3], r"got \(2, 1\) and \(3,\)"),
        ([[1, 2], [2, 4], [3, 6]], [1, 2, 3], "got the rank 1"),
        ([[1], [2]], [1, np.nan], "y must"),
    ],
)
def test_invalid_rows_are_rejected(X, y, message):
    with pytest.raises(ValueError, match=message):
        sg.ResampledModel(X, y)
