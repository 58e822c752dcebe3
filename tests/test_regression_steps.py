"""`estimate_regression_steps` against plain NumPy SGD and least squares."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_diabetes, load_iris, load_linnerud

import sgdtail_helpers as sg

SMALL_TABLE = {"x": [1, 2, 3, 4, 5, 6], "y": [2, 5, 5, 9, 10, 11]}


def count_reference_misses(data, response, regressors, tolerance, step, horizons, runs):
    """Plain SGD from zero on the standardised columns: the runs that miss at each horizon."""
    table = pd.DataFrame(data)[[response, *regressors]].to_numpy(float)
    y, *columns = stats.zscore(table).T
    X = np.column_stack([*columns, np.ones(len(y))])
    coefficient = np.linalg.lstsq(X, y)[0][0]
    unit = table[:, 0].std() / table[:, 1].std()
    rng = np.random.default_rng(0)
    theta = np.zeros((runs, X.shape[1]))
    total = np.zeros(runs)
    counts = {}
    for t in range(1, max(horizons) + 1):
        indices = rng.integers(len(y), size=runs)
        rows = X[indices]
        theta += (step(t) * (y[indices] - np.einsum("ij,ij->i", rows, theta)))[:, None] * rows
        total += theta[:, 0]
        counts[t] = np.sum(unit * abs(total / t - coefficient) > tolerance)
    return [counts[T] for T in horizons]


def create_skewed_table():
    rng = np.random.default_rng(1)
    x = rng.exponential(size=300)
    return {"y": 3 * x + x * rng.standard_t(4, 300), "x": x, "group": rng.random(300) < 0.2}


@pytest.mark.parametrize(
    "data, response, regressors, tolerance, delta, step",
    [
        (create_skewed_table(), "y", ["x", "group"], 0.4, 0.05, sg.StepSize()),
        (load_linnerud(as_frame=True).frame, "Situps", ["Waist", "Pulse"], 2, 0.1, sg.StepSize(0.3, 0.7)),
        (
            load_iris(as_frame=True).frame,
            "sepal length (cm)",
            ["petal length (cm)", "petal width (cm)"],
            0.25,
            0.02,
            sg.StepSize(0.05, 0),
        ),
    ],
)
def test_range_brackets_risk_of_reference_sgd(data, response, regressors, tolerance, delta, step):
    result = sg.estimate_regression_steps(data, response, regressors, tolerance, delta, step)
    assert result.method == "simulated" and 50 < result.lower <= result.upper < 1.25 * result.lower
    horizons = [result.lower - 1, result.upper, 2 * result.upper]
    before, *after = count_reference_misses(data, response, regressors, tolerance, step, horizons, 10_000)
    assert sg.counts_match(before, 10_000, delta, up_to=3 * delta).holds
    assert sg.counts_match(after, 10_000, 0, up_to=delta).holds
    assert after[0] > 10_000 * delta / 3


def test_later_rise_of_bias_is_included():
    """The bias crosses zero near 150 steps, and then grows again."""
    a, u, z, e = np.random.default_rng(0).normal(size=(4, 1000))
    c = z + 0.4 * u
    problem = {"y": 3 * u + 3 * c + 0.3 * e, "c": c, "a": a, "b": a + 0.1 * u}, "y", ["c", "a", "b"], 0.85
    early, late = count_reference_misses(*problem, sg.StepSize(), [150, 4000], 1000)
    assert early < 50 and late > 950
    result = sg.estimate_regression_steps(*problem, 0.5)
    assert result.lower > 4000
    assert result.collinear_columns == ["a", "b"]


def test_coefficient_and_standard_error_match_least_squares():
    """The standard error is MacKinnon and White's HC1."""
    data = load_diabetes(as_frame=True, scaled=False).frame
    X = np.column_stack([data[["bmi", "age", "bp"]], np.ones(len(data))])
    inverse = np.linalg.pinv(X)
    theta = inverse @ data["target"]
    variance = np.sum((inverse[0] * (data["target"] - X @ theta)) ** 2) * len(X) / (len(X) - 4)
    result = sg.estimate_regression_steps(data, "TARGET", [" bmi", "age", "bp"], 3, 0.2)
    assert (result.coefficient, result.standard_error) == pytest.approx((theta[0], np.sqrt(variance)))
    assert (result.regressors, result.row_count, result.collinear_columns) == (["bmi", "age", "bp"], 442, [])


@pytest.mark.parametrize("x_unit, y_unit", [(2.0**-400, 1), (2.0**500, 2.0**600)])
def test_range_is_invariant_to_units(x_unit, y_unit):
    data = {"x": np.multiply(SMALL_TABLE["x"], x_unit), "y": np.multiply(SMALL_TABLE["y"], y_unit)}
    actual = sg.estimate_regression_steps(data, "y", "x", 0.5 * y_unit / x_unit, 0.2)
    expected = sg.estimate_regression_steps(SMALL_TABLE, "y", "x", 0.5, 0.2)
    assert (actual.lower, actual.upper) == (expected.lower, expected.upper)


def test_long_run_is_labelled_linearised_and_matches_asymptotic_variance():
    data = create_skewed_table()
    X = np.column_stack([data["x"], np.ones(300)])
    inverse = np.linalg.pinv(X)
    variance = 300 * np.sum((inverse[0] * (data["y"] - X @ inverse @ data["y"])) ** 2)
    result = sg.estimate_regression_steps(data, "y", "x", 1e-6, 0.05)
    assert result.method == "linearised" and "not simulated" in str(result)
    assert result.upper == pytest.approx(variance * (stats.norm.isf(0.025) / 1e-6) ** 2, rel=0.01)


def test_divergence_error_names_working_eta0():
    """The largest eigenvalue is near 98, so a step of 2 / 98 is the limit."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 1)) + 0.15 * rng.normal(size=(400, 100))
    data = pd.DataFrame(X).add_prefix("x").assign(y=X[:, 0] + rng.normal(size=400))
    problem = data, "y", data.columns[:-1], 1e-3, 0.05
    with pytest.raises(ValueError, match=r"eta0=0\.1") as error:
        sg.estimate_regression_steps(*problem)
    limit = float(re.search(r"use eta0 < ([\d.]+\d)", str(error.value))[1])
    assert 0.015 < limit < 0.021
    assert sg.estimate_regression_steps(*problem, sg.StepSize(0.99 * limit)).upper > 1


@pytest.mark.parametrize(
    "data, regressors, message",
    [
        (np.ones((9, 2)), "x", "DataFrame or a mapping"),
        (SMALL_TABLE, [], "at least 1 column"),
        (SMALL_TABLE, ["x", "Y"], "distinct columns"),
        (SMALL_TABLE | {"z": [3] * 6}, ["x", "z"], "'z' must vary"),
        (SMALL_TABLE | {"z": [3, 5, 7, 9, 11, 13]}, ["x", "z"], r"\['x', 'z'\] are linearly dependent"),
        (SMALL_TABLE | {"z": [1, 2]}, ["x", "z"], r"one length; got \[2, 6\]"),
        (SMALL_TABLE | {"z": [1, 2, *[None] * 4]}, ["x", "z"], "complete rows; got 2"),
        (SMALL_TABLE | {"z": [1, 2, np.inf, 1, 0, 0]}, ["x", "z"], "'z', data row 3"),
    ],
)
def test_invalid_table_is_rejected(data, regressors, message):
    with pytest.raises(ValueError, match=message):
        sg.estimate_regression_steps(data, "y", regressors, 1, 0.05)
