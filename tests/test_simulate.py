"""`simulate` against scikit-learn, a plain recursion and exact distributions, and as a long job."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import linalg, stats
from sklearn.linear_model import SGDRegressor

import sgdtail_helpers as sg
from sgdtail_helpers.simulation import blocks

STEP, T3 = sg.StepSize(0.1, 0.55), sg.StudentT(3)
COV = np.array([[1.0, 0.6, 0.2], [0.6, 2.0, -0.3], [0.2, -0.3, 0.5]])
DESIGNS = ["gaussian", "signs", sg.StudentT(9)]


def run_reference_sgd(X, eps, step, start, clip=None):
    """Recursion (3) as printed, with theta* = 0."""
    theta, total = np.zeros(X.shape[2]) + start, 0
    for t, (rows, y) in enumerate(zip(X, eps, strict=True), 1):
        gradient = rows.T @ (rows @ theta - y) / len(y)
        if clip is not None and np.linalg.norm(gradient) > clip:
            gradient *= clip / np.linalg.norm(gradient)
        theta = theta - step.eta0 * t**-step.alpha * gradient
        total += theta
    return total / len(X)


@pytest.mark.parametrize(
    ("p", "alpha", "T"), [(2, 0.55, 300), (3, 0, 300), (3, 0.55, 100_000), (50, 0.7, 6000)]
)
def test_matches_scikit_learn_pathwise(p, alpha, T):
    model, step = sg.LinearModel(linalg.toeplitz(0.5 ** np.arange(p)), T3), sg.StepSize(0.2 / p, alpha)
    (X, eps), expected = sg.draw(model, T, seed=7), np.linspace(-1, 2, p)
    options = {"penalty": None, "fit_intercept": False, "shuffle": False, "average": True}
    fit = SGDRegressor(learning_rate="invscaling", eta0=step.eta0, power_t=alpha, **options)
    fit.partial_fit(X[:, 0], X[:, 0] @ expected + eps[:, 0])
    actual = sg.simulate(model, step, T, runs=1, seed=7, start=-expected)
    np.testing.assert_allclose(actual[0], fit.coef_ - expected, rtol=0, atol=1e-11)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    design=st.sampled_from([*DESIGNS, None]),
    cov=st.sampled_from([COV, np.diag([1.0, 2, 0.5]), np.eye(3) + 0.3, [[2.0]]]),
    noise=st.sampled_from([T3, sg.Gaussian(2), sg.Pareto(2.5)]),
    batch=st.sampled_from([1, 2, 7, 5000]),
    T=st.integers(1, 70),
    alpha=st.sampled_from([0, 0.55, 1]),
    clip=st.sampled_from([None, 0.05, 2.0]),
    start=st.floats(-3, 3),
    seed=st.integers(0, 2**64),
)
def test_matches_reference_recursion(design, cov, noise, batch, T, alpha, clip, start, seed):
    model = sg.MeanModel(noise, batch) if design is None else sg.LinearModel(cov, noise, batch, design)
    step = sg.StepSize(0.15, alpha)
    actual = sg.simulate(model, step, T, 1, seed, start, clip=clip)
    np.testing.assert_allclose(
        actual, [run_reference_sgd(*sg.draw(model, T, seed), step, start, clip)], rtol=0, atol=1e-11
    )


@pytest.mark.parametrize("clip", [None, 0.3])
@pytest.mark.parametrize(("runs", "T", "batch"), [(5, 9, 2), (300, 4, 1), (130, 3, 500)])
def test_every_run_in_group_matches_reference_recursion(runs, T, batch, clip):
    """The data are recorded on their way into the kernel. The last case splits batches between chunks."""
    model, advance_runs, data = sg.LinearModel(COV, T3, batch, "signs"), blocks.kernels.advance_runs, {}

    def record(Z, scales, eps, *rest):
        for group, state in enumerate(rest[-1]):
            rows = np.concatenate([Z[group] * scales[:, None], eps[group, :, None]], axis=1)
            data.setdefault(state.ctypes.data, []).append(rows)
        advance_runs(Z, scales, eps, *rest)

    with mock.patch.object(blocks.kernels, "advance_runs", record):
        actual = sg.simulate(model, STEP, T, runs, start=1, workers=1, clip=clip)
    paths = np.concatenate([np.concatenate(chunks) for chunks in data.values()], axis=2)
    paths = paths.transpose(2, 0, 1).reshape(-1, T, batch, 4)[:runs]
    expected = [run_reference_sgd(path[..., :3], path[..., 3], STEP, 1, clip) for path in paths]
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("cov", [[[1.0]], COV])
@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e160, 1e290])
def test_clipping_works_at_any_scale(cov, scale):
    X, eps = sg.draw(sg.LinearModel(cov, T3), 40)
    model = sg.LinearModel(cov, sg.StudentT(3, scale))
    actual = sg.simulate(model, STEP, 40, 1, clip=0.5 * scale)
    np.testing.assert_allclose(actual[0] / scale, run_reference_sgd(X, eps, STEP, 0, 0.5), rtol=1e-10)
    if scale > 1:  # Beside such noise, every gradient is clipped and its direction is independent of theta.
        units = eps[..., None] * X / np.linalg.norm(eps[..., None] * X, axis=2, keepdims=True)
        expected = np.cumsum(STEP(np.arange(1, 41))[:, None] * units[:, 0], axis=0).mean(axis=0)
        for clip in 1.0, 1e-200:
            np.testing.assert_allclose(sg.simulate(model, STEP, 40, 1, clip=clip)[0] / clip, expected)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("cov", [COV, np.eye(3) + 0.3, np.diag([1.0, 2, 0.5])])
def test_design_has_requested_covariance(design, cov):
    X = sg.draw(sg.LinearModel(cov, T3, 1000, design), 1000)[0].reshape(-1, 3)
    np.testing.assert_allclose(X.T @ X / len(X), cov, atol=0.02)  # Over five standard errors.


def test_signs_are_mixed_by_symmetric_root():
    X = sg.draw(sg.LinearModel(COV, T3, design="signs"), 100)[0]
    np.testing.assert_allclose(np.abs(X @ linalg.inv(linalg.sqrtm(COV))), 1)


@pytest.mark.parametrize("cov", [COV, np.eye(3) + 0.3])
def test_result_is_independent_of_eigenvector_rounding(cov):
    """LAPACK's choice of signs, and of a basis for tied eigenvalues, differs between processors."""
    expected = sg.simulate(sg.LinearModel(cov, T3), STEP, 50, 4)
    values, vectors = np.linalg.eigh(cov + 1e-15 * np.diag([1, -2, 1]))
    with mock.patch("numpy.linalg.eigh", return_value=(values, -vectors)):
        np.testing.assert_allclose(sg.simulate(sg.LinearModel(cov, T3), STEP, 50, 4), expected, atol=1e-12)


def test_mean_model_matches_exact_tail():
    """The exact distribution is from contour integration, which shares no code with the simulation."""
    w, runs, levels = sg.weights(50, STEP), 2 * 10**6, np.array([0.5, 0.1, 1e-2, 1e-3, 1e-4])
    errors = sg.simulate(sg.MeanModel(T3), STEP, 50, runs, start=2) - 2 * sg.start_factor(w, STEP)
    counts = (errors > sg.WeightedSum(w, T3).isf(levels)).sum(axis=0)
    low, high = stats.binom.interval(1 - 1e-6, runs, levels)
    assert ((low <= counts) & (counts <= high)).all()
    assert len(np.unique(errors)) == runs


@pytest.mark.parametrize("model", [sg.MeanModel(T3), sg.LinearModel(COV, T3, 2, "signs")])
@pytest.mark.parametrize(("T", "runs"), [(30, 50_001), (10**5, 5)])
def test_result_depends_only_on_seed(model, T, runs, monkeypatch):
    expected = sg.simulate(model, STEP, T, runs, workers=1)
    monkeypatch.setattr(blocks, "MAX_TASK_SIZE", 1)  # Every chunk of steps becomes a task of its own.
    with ThreadPoolExecutor(2) as executor:
        for workers in 1, 3, None, executor:
            np.testing.assert_array_equal(sg.simulate(model, STEP, T, runs, workers=workers), expected)
    assert not np.isin(sg.simulate(model, STEP, T, runs, seed=1), expected).any()


@pytest.mark.parametrize(("T", "runs"), [(10**7, 1), (10**3, 10**4 + 1)])
def test_memory_is_bounded_and_progress_is_complete(T, runs):
    sg.simulate(sg.MeanModel(T3), STEP, 1, 1)
    with mock.patch("sgdtail_helpers.simulation.simulate.create_progress_bar") as bar:
        tracemalloc.start()
        sg.simulate(sg.MeanModel(T3), STEP, T, runs, workers=2)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 2e7
    assert sum(call.args[0] for call in bar().__enter__().update.call_args_list) == T * runs


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_long_run(workers):
    sg.simulate(sg.MeanModel(T3), STEP, 1, 1)
    threads = threading.active_count()
    timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            sg.simulate(sg.MeanModel(T3), STEP, 10**15, 1, workers=workers)
    finally:
        timer.join()
    assert threading.active_count() <= threads


@pytest.mark.parametrize(
    ("model", "step", "T"),
    [
        (sg.MeanModel(T3), sg.StepSize(2.01, 0), 10),
        (sg.MeanModel(T3), sg.StepSize(20, 0.55), 10**6),  # Grows to 1e17, and then recovers.
        (sg.LinearModel(np.eye(3), T3), sg.StepSize(1, 0), 60),  # Stable in the mean, and far from overflow.
        (sg.LinearModel(np.eye(3), T3), sg.StepSize(1e200, 0.5), 1000),
        (sg.LinearModel(100 * COV, T3, 64), sg.StepSize(0.1, 0.55), 200),
    ],
)
def test_divergence_error_names_step_size(model, step, T):
    with pytest.raises(ValueError, match=r"diverges at the step size StepSize\(eta0="):
        sg.simulate(model, step, T, 1)
    assert np.isfinite(sg.simulate(model, step, 10, 1, clip=1e-200)).all()


@given(st.floats(1.5, 12), st.sampled_from([0, 0.05, 0.3, 0.55, 1]), st.integers(1, 300))
@example(7, 0.55, 100)
@example(2.5, 0.01, 3)
def test_all_functions_share_stability_rule(eta0, alpha, T):
    """The rule of docs/method.md, by a plain product."""
    step, factors = sg.StepSize(eta0, alpha), eta0 * np.arange(1, 10_001) ** -float(alpha) - 1
    stable = factors[-1] < 1 and np.log10(factors[factors > 1]).sum() <= 4
    for call in (
        lambda: sg.weights(T, step),
        lambda: sg.risk(T, 1, step),
        lambda: sg.simulate(sg.MeanModel(T3), step, T, 1),
        lambda: sg.simulate(sg.LinearModel([[4]], T3, design="signs"), sg.StepSize(eta0 / 4, alpha), T, 1),
        lambda: sg.conditional_tail(sg.MeanModel(T3), step, T, 1, 1),
    ):
        with contextlib.nullcontext() if stable else pytest.raises(ValueError, match="unstable"):
            call()


def test_overflow_error_names_step_size():
    with pytest.raises(ValueError, match="overflows at the step size"):
        sg.simulate(sg.MeanModel(T3), STEP, 100, 1, start=1e308)


@pytest.mark.parametrize(
    ("model", "step"),
    [
        (sg.MeanModel(sg.StudentT(2.01, 1e30)), sg.StepSize(3, 0.55)),
        (sg.LinearModel([[1]], T3, design=sg.StudentT(2.5)), sg.StepSize(0.5, 0)),
        (sg.LinearModel([[1]], sg.Gaussian()), sg.StepSize(1.2, 0)),  # Stable, with an infinite variance.
    ],
)
def test_outliers_are_not_reported_as_divergence(model, step):
    errors = np.abs(sg.simulate(model, step, 30, 10**6))
    assert errors.max() > 100 * np.median(errors)  # In the first case, some 40 runs are expected to.


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cov": [[1, 2], [2, 1]]}, "positive definite"),
        ({"cov": [[0.1, 0.3], [0.3, 0.9]]}, "positive definite"),
        ({"cov": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"cov": [1, 2]}, "square"),
        ({"cov": [[np.nan]]}, "cov must be finite"),
        ({"noise": "t"}, "noise must"),
        ({"batch": 0}, "batch must"),
        ({"design": "ones"}, "design must"),
    ],
)
def test_rejects_invalid_model(change, message):
    with pytest.raises(ValueError, match=message):
        sg.LinearModel(**{"cov": COV, "noise": T3, **change})


@pytest.mark.parametrize(
    ("name", "value"),
    [("model", COV), ("step", 0.1), ("T", 0), ("runs", 1.5), ("seed", -1), ("seed", None), ("start", [1, 2])]
    + [("start", np.inf), ("workers", 0), ("workers", "dask"), ("clip", 0)],
)
def test_rejects_invalid_arguments(name, value):
    with pytest.raises(ValueError, match=f"^{name}"):
        sg.simulate(**{"model": sg.LinearModel(COV, T3), "step": STEP, "T": 5, "runs": 2, name: value})


def test_models_do_not_import_numba():
    code = "import sys, sgdtail_helpers as sg\n"
    code += "sg.LinearModel([[1]], sg.Gaussian()); print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
