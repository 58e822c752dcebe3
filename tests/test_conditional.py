"""The backward pass and `conditional_tail` against forward runs, counting and closed forms."""

import contextlib
import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import special, stats

import sgdtail_helpers as sg
from sgdtail_helpers.simulation import conditional, conditional_sum
from sgdtail_helpers.tails.distribution_batch import compute_logsf_by_row

STEP, T3 = sg.StepSize(0.3, 0.55), sg.StudentT(3)
COV = np.array([[1.0, 0.6], [0.6, 2.0]])
ONE_STEP = sg.StepSize(1, 0), 1  # Then, at p = 1, the error is sum(X * eps) / B.


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    design=st.sampled_from(["gaussian", "signs", sg.StudentT(9)]),
    batch=st.integers(1, 5),
    T=st.integers(1, 300),
    seed=st.integers(0, 2**32),
)
def test_weights_reproduce_forward_run(design, batch, T, seed):
    model, direction, start = sg.LinearModel(COV, T3, batch, design), [3, -1], [0.5, 2]
    X, eps = sg.draw(model, T, seed)
    weights, g = sg.conditional_weights(X, STEP, direction)
    error = sg.simulate(model, STEP, T, 1, seed, start)[0]
    assert g @ start + (weights * eps).sum() == pytest.approx(error @ direction, abs=1e-12)


@pytest.mark.parametrize(
    ("design", "noise", "start"),
    [("gaussian", T3, [0.3, -0.2]), ("signs", sg.Gaussian(), 0.2), (sg.StudentT(12), sg.StudentT(4), None)],
)
def test_estimate_agrees_with_simulation(design, noise, start):
    model, direction, runs = sg.LinearModel(COV, noise, 8, design), [2, -1], 100_000
    magnitudes = np.abs(sg.simulate(model, STEP, 20, runs, seed=1, start=start) @ direction)
    levels = np.array([0.5, 0.1, 0.02])
    tail = sg.conditional_tail(
        model, STEP, 20, direction, np.quantile(magnitudes, 1 - levels), 300, start=start
    )
    assert (np.abs(tail.value - levels) < 5 * np.hypot(tail.stderr, np.sqrt(levels / runs))).all()


def test_chunked_run_has_same_distribution(monkeypatch):
    """With X = 1 the pieces must join up to the weights of the mean model."""
    monkeypatch.setattr(conditional_sum, "_MAX_CHUNK_ELEMENTS", 7)
    w = sg.weights(100, STEP)
    distribution = sg.WeightedSum(w, T3)
    shift = 2 * sg.start_factor(w, STEP)
    tail = sg.conditional_tail(sg.MeanModel(T3), STEP, 100, 1, 0.7, start=2)
    assert tail.value == pytest.approx(distribution.sf(0.7 - shift) + distribution.sf(0.7 + shift), rel=1e-10)
    test_estimate_agrees_with_simulation(sg.StudentT(12), T3, [0.3, -0.2])


def test_large_deviation_matches_one_jump():
    """P(|w eps| > x) ~ 4 sqrt(3) |w / x|^3 / pi for t_3, and E|X|^3 = sqrt(8 / pi) for normal X."""
    x = np.array([1e5, 1e90])
    tail = sg.conditional_tail(sg.LinearModel([[1]], T3, 8), *ONE_STEP, 1, x)
    exact = 8 * 4 * math.sqrt(3) / math.pi * math.sqrt(8 / math.pi) / (8 * x) ** 3
    assert exact[0] < 1e-15
    assert (np.abs(tail.value - exact) < 4 * tail.stderr).all()
    assert (tail.stderr < 0.1 * tail.value).all()


@pytest.mark.parametrize("model", [sg.MeanModel(T3), sg.LinearModel([[1]], T3, design="signs")])
def test_deterministic_design_needs_one_draw(model):
    w, x = sg.weights(100, STEP), np.array([[0, 0.1], [1, 1e4]])
    distribution, shift = sg.WeightedSum(w, T3), 2 * sg.start_factor(w, STEP)
    tail = sg.conditional_tail(model, STEP, 100, 1, x, start=2)
    np.testing.assert_allclose(
        tail.value, distribution.sf(x - shift) + distribution.sf(x + shift), rtol=1e-10
    )
    assert tail.runs == 1
    assert not tail.stderr.any()


def test_draws_orthogonal_to_direction_are_handled():
    """Half of the X in {-1, 1}^2 are orthogonal to (1, 1). The others give 0.3 * 2 * eps."""
    tail = sg.conditional_tail(sg.LinearModel(np.eye(2), sg.Gaussian(), design="signs"), STEP, 1, [1, 1], 0.6)
    assert abs(tail.value - stats.norm.sf(1)) < 4 * tail.stderr
    assert isinstance(tail.value, float)


def compute_standardized_errors(model, x, exact, runs, seeds):
    """The errors, in standard errors, of the estimates that raise no AccuracyError."""
    errors = []
    for seed in seeds:
        with contextlib.suppress(sg.AccuracyError):
            tail = sg.conditional_tail(model, *ONE_STEP, 1, x, runs, seed)
            errors.append(abs(tail.value - exact) / tail.stderr)
    return np.array(errors)


@pytest.mark.parametrize("x", [1e-3, 0.5, 1.5, 6])
def test_standard_errors_cover(x):
    """At B = 2, sum(X * eps) of standard normals is Laplace, so the tail of the error is exp(-2 x)."""
    errors = compute_standardized_errors(
        sg.LinearModel([[1]], sg.Gaussian(), 2), x, math.exp(-2 * x), 20, range(100)
    )
    assert (errors > 3).sum() <= 2
    if x in (0.5, 1.5):
        assert len(errors) > 90 and 0.6 < errors.mean() < 1  # The mean size of a normal variate is 0.8.


def test_standard_errors_cover_at_high_nu():
    """At B = 1 the tail is the mean of 2 sf(x / |X|), here by SciPy's quadrature."""
    model = sg.LinearModel([[1]], sg.StudentT(30))
    exact = 4 * stats.norm.expect(lambda X: special.stdtr(30, -1 / X), lb=0)
    assert compute_standardized_errors(model, 1, exact, 150, range(2)).max() < 4


def test_rare_draws_do_not_cause_underestimate():
    """7.8e-6 is the mean of the normal tail over millions of draws of X, as in benchmarks/conditional.py."""
    model, miss_count = sg.LinearModel([[1]], sg.Gaussian(), 2), 0
    for seed in range(30):
        with contextlib.suppress(sg.AccuracyError):
            tail = sg.conditional_tail(model, sg.StepSize(0.5, 0.55), 120, 1, 0.3353, seed=seed)
            miss_count += abs(tail.value - 7.8e-6) > 3 * tail.stderr
    assert miss_count == 0


def test_large_batch_needs_few_draws():
    model = sg.LinearModel([[1, 0.25], [0.25, 1]], T3, 556, "signs")
    tail = sg.conditional_tail(model, sg.StepSize(0.7, 0.55), 25, [1, 0], [0, *np.geomspace(1e-3, 9, 20)], 20)
    assert tail.value[0] == 1 and tail.runs <= 320


@settings(max_examples=8)
@example(T3, 3000, 0)
@given(
    noise=st.sampled_from([sg.Gaussian(3), sg.StudentT(2.1, 1e-100), T3, sg.StudentT(8, 5), sg.StudentT(60)]),
    size=st.sampled_from([1, 30, 3000]),
    seed=st.integers(0, 99),
)
def test_batched_inversion_keeps_full_precision(noise, size, seed):
    """Against one `WeightedSum` a row. At size 3000, the first two rows are too unlike for one path."""
    w = np.random.default_rng(seed).normal(size=(4, size)) ** [[0], [41], [1], [3]]
    x = noise.std() * np.linalg.norm(w, axis=1)[:, None] * [-2, 0, 0.1, 1, 3, 6, 10, 20]
    x[:, -1] *= 1 if isinstance(noise, sg.Gaussian) else 1e13
    expected = [sg.WeightedSum(row, noise).logsf(at) for row, at in zip(w, x, strict=True)]
    np.testing.assert_allclose(compute_logsf_by_row(w, noise, x), expected, rtol=1e-14, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "step", "T", "level"),
    [
        (sg.LinearModel(np.eye(3) + 0.5, sg.StudentT(3.5), 2), sg.StepSize(0.5, 0.6), 40, 1e-2),
        (sg.LinearModel(np.eye(3), T3), sg.StepSize(), 200, 1e-3),
        (sg.LinearModel(np.eye(3), sg.Gaussian(), 4, sg.StudentT(5)), STEP, 20, 1e-3),
    ],
)
def test_countable_probability_is_estimated(model, step, T, level):
    runs = 200_000
    x = np.quantile(abs(sg.simulate(model, step, T, runs, seed=1)[:, 0]), 1 - level)
    tail = sg.conditional_tail(model, step, T, [1, 0, 0], x)
    assert abs(tail.value - level) < 3 * np.hypot(tail.stderr, np.sqrt(level / runs))
    assert tail.stderr < 0.6 * level


def test_widened_error_covers_bernoulli_terms():
    """Their sum is a Poisson count, whose variance is its mean."""
    counts = np.arange(200)
    for mean in np.arange(0.1, 60, 0.05):
        missed = abs(counts - mean) > 3 * np.hypot(np.sqrt(counts), conditional._UNOBSERVED_DRAWS)
        assert stats.poisson.pmf(counts, mean) @ missed < 0.013


def test_advised_run_count_succeeds():
    """At B = 2, sum(X * eps) of standard normals is Laplace, so the tail of the error is exp(-2 x)."""
    arguments = sg.LinearModel([[1]], sg.Gaussian(), 2), *ONE_STEP, 1, 6
    with pytest.raises(sg.AccuracyError, match="runs=") as raised:
        sg.conditional_tail(*arguments)
    tail = sg.conditional_tail(*arguments, runs=float(str(raised.value).rpartition("=")[2]))
    assert abs(tail.value - math.exp(-12)) < 3 * tail.stderr


def test_raises_when_few_draws_dominate():
    with pytest.raises(sg.AccuracyError, match="at x = 3 .* draws of X dominate the estimate"):
        sg.conditional_tail(sg.LinearModel(COV, sg.Gaussian()), STEP, 50, [1, 0], [0.1, 3, 5])


def test_raises_when_unobserved_outliers_dominate():
    """The draws agree on about 2e-15. But an |X| > 1000 has probability 5e-10, and then the tail is 0.02."""
    model = sg.LinearModel([[1]], sg.Gaussian(), 100_000, sg.StudentT(5))
    with pytest.raises(sg.AccuracyError, match="outliers in X"):
        sg.conditional_tail(model, *ONE_STEP, 1, 0.025, runs=200)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": sg.LinearModel(COV, sg.Pareto())}, "noise must be StudentT or Gaussian"),
        ({"direction": [0, 0]}, "direction must have a non-zero entry"),
        ({"direction": [1, 0, 0]}, "length p = 2"),
        ({"x": [1, -1]}, "x must"),
        ({"x": np.nan}, "x must"),
        ({"runs": 5}, "runs must"),
        ({"runs": 1e12}, "runs must"),
        ({"T": 10**9}, "T must be a number in"),
        ({"step": sg.StepSize(3, 0)}, "diverges at the step size"),
    ],
)
def test_rejects_invalid_arguments(change, message):
    arguments = {"model": sg.LinearModel(COV, T3), "step": STEP, "T": 5, "direction": [1, 0], "x": 1}
    with pytest.raises(ValueError, match=message):
        sg.conditional_tail(**arguments | change)


@pytest.mark.parametrize(
    ("X", "message"),
    [(np.ones((4, 2)), "shape"), ([[[np.inf]]], "finite"), (np.full((9, 1, 1), 1e99), "overflows")],
)
def test_rejects_invalid_design_array(X, message):
    with pytest.raises(ValueError, match=message):
        sg.conditional_weights(X, STEP, 1)
