"""`Empirical` noise against enumeration, exact convolution, mpmath and counted runs."""

import contextlib
import functools

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import sgdtail_helpers as sg
from sgdtail_helpers.tails import empirical_sum
from sgdtail_helpers.tails.characteristic import get_characteristic_function

STEP = sg.StepSize()
SKEWED = stats.lognorm(1).ppf((np.arange(300) + 0.5) / 300)
LEFT_SKEWED_TABLE = range(5), [10, 5, 20, 165, 9800]
SAMPLES = st.builds(
    lambda seed, size, skew: np.random.default_rng(seed).lognormal(0, skew, size),
    st.integers(0, 999),
    st.integers(3, 200),
    st.sampled_from([0.01, 0.5, 1.5]),
)


def assert_accurate(actual, expected):
    assert (np.abs(actual - expected) <= np.maximum(0.01 * expected, 1e-10)).all()


def convolve_exactly(integer_weights, shares):
    """The exact distribution of sum(w * k), for integer w and P(k = i) = shares[i]."""
    masses = np.ones(1)
    for weight in integer_weights:
        spread = np.zeros(len(masses) + abs(weight) * (len(shares) - 1))
        for k, fraction in enumerate(shares if weight > 0 else shares[::-1]):
            spread[k * abs(weight) :][: len(masses)] += fraction * masses
        masses = spread
    points = np.arange(len(masses))
    return points - points @ masses, masses


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(1, 7), st.integers(2, 5))
def test_short_sum_matches_enumeration_or_raises(seed, terms, size):
    rng = np.random.default_rng(seed)
    noise = sg.Empirical(rng.normal(size=size), rng.integers(1, 20, size))
    w = rng.normal(size=terms)
    sums = functools.reduce(np.add.outer, [weight * noise.values for weight in w]).ravel()
    masses = functools.reduce(np.multiply.outer, [noise.shares] * terms).ravel()
    distribution = sg.WeightedSum(w, noise)
    x = rng.normal() * distribution.std()
    with contextlib.suppress(sg.AccuracyError):
        assert_accurate(distribution.sf(x), masses @ (sums > x))
        assert_accurate(distribution.cdf(x), masses @ (sums <= x))


@pytest.mark.parametrize("counts", [LEFT_SKEWED_TABLE[1], [60, 25, 10, 0, 4, 0, 0, 0, 0, 0, 0, 1], [1, 1]])
@pytest.mark.parametrize("signs", [[1], [1, -1, 0]])
def test_both_tails_match_exact_convolution(counts, signs):
    w = np.round(2e5 * sg.weights(200, STEP)).astype(int) * np.resize(signs, 200)
    points, masses = convolve_exactly(w[w != 0], np.array(counts) / sum(counts))
    distribution = sg.WeightedSum(w, sg.Empirical(range(len(counts)), counts))
    x = distribution.std() * np.array([-200, -12, -10, -6, -4, -2, -0.5, 0.3, 2, 4, 5, 6, 10, 200])
    assert distribution.std() == pytest.approx(np.sqrt(points**2 @ masses))
    assert_accurate(distribution.sf(x), (points > x[:, None]) @ masses)
    assert_accurate(distribution.cdf(x), (points <= x[:, None]) @ masses)
    probabilities = np.array([1e-3, 1e-8])
    assert_accurate((points <= distribution.ppf(probabilities)[:, None]) @ masses, probabilities)


def test_merged_weights_match_exact_convolution(monkeypatch):
    monkeypatch.setattr(empirical_sum, "_MAX_UNMERGED_WEIGHTS", 10)
    w = np.arange(1500, 2000)
    shares = np.array([0.95, 0.04, 0.01])
    points, masses = convolve_exactly(w, shares)
    distribution = sg.WeightedSum(w, sg.Empirical([0, 1, 2], shares))
    x = distribution.std() * np.array([-1.5, 0, 2, 5, 8])
    assert_accurate(distribution.sf(x), (points > x[:, None]) @ masses)


def test_long_mean_matches_mpmath_inversion():
    noise = sg.Empirical([0, 1, 2**0.5, np.pi, 20], [5, 4, 3, 2, 1])
    distribution = sg.WeightedSum([1.0], noise, counts=[3000])

    @functools.cache
    def phi(y):
        one = mpmath.fdot([mpmath.mpf(c) / 15 for c in (5, 4, 3, 2, 1)], compute_exponentials(y))
        return one**3000

    def compute_exponentials(y):
        return [mpmath.expj(y * value / distribution.std()) for value in noise.values.tolist()]

    with mpmath.workdps(20):
        for z in (-5, -1, 3, 5.5):
            area = mpmath.quad(lambda y, z=z: (mpmath.expj(-z * y) * phi(y)).imag / y, [0, 3, 6, 9])
            above = 0.5 + area / mpmath.pi
            assert_accurate(distribution.sf(z * distribution.std()), float(above))
            assert_accurate(distribution.cdf(z * distribution.std()), float(1 - above))


def test_characteristic_table_matches_direct_sum():
    noise = sg.Empirical(SKEWED)
    u = np.geomspace(1e-3, 300, 50)
    actual, _ = get_characteristic_function(noise).evaluate_product(
        np.array([-1.0]), np.ones(1), u, np.ones(50)
    )
    assert actual == pytest.approx(
        np.exp(-1j * np.outer(u, noise.values / noise.max_magnitude)) @ noise.shares, abs=1e-13
    )


@pytest.mark.parametrize("start", [-3, 3])
def test_risk_matches_simulated_sgd(start):
    runs = 100_000
    step = sg.StepSize(0.5, 0.6)
    rng = np.random.default_rng(0)
    error = np.full(runs, float(start))
    total = np.zeros(runs)
    for t in range(1, 61):
        error += step(t) * (rng.choice(SKEWED, runs) - SKEWED.mean() - error)
        total += error
    tolerances = [0.2, 0.6, 1.0]
    risks = np.array([sg.risk(60, x, step, sg.Empirical(SKEWED), start) for x in tolerances])
    counts = [np.sum(abs(total / 60) > x) for x in tolerances]
    assert sg.counts_match(counts, runs, 0.99 * risks, 1.01 * risks).holds


@settings(max_examples=15)
@given(SAMPLES, st.sampled_from([1e-200, 1e-3, 7, 1e200]), st.sampled_from([0, 1e6]))
def test_reflection_swaps_tails_in_any_units(values, unit, origin):
    w = sg.weights(300, STEP)
    distribution = sg.WeightedSum(w, sg.Empirical(values))
    x = distribution.std() * np.array([-4, -1, 0.5, 3, 7])
    mirrored = sg.Empirical(-unit * (values + origin))
    assert sg.WeightedSum(w, mirrored).cdf(-unit * x) == pytest.approx(
        distribution.sf(x), rel=1e-4, abs=1e-10
    )
    assert sg.WeightedSum(-w, mirrored).sf(unit * x) == pytest.approx(distribution.sf(x), rel=1e-4, abs=1e-10)


@given(SAMPLES, st.integers(1, 300), st.floats(1.001, 1e300))
def test_impossible_event_has_zero_probability(values, T, beyond):
    w = sg.weights(T, STEP)
    noise = sg.Empirical(values)
    distribution = sg.WeightedSum(w, noise)
    assert distribution.sf(beyond * w.sum() * noise.values[-1]) <= 1e-10
    assert distribution.cdf(beyond * w.sum() * noise.values[0]) <= 1e-10


def test_shapes_and_special_values():
    distribution = sg.WeightedSum(sg.weights(100, STEP), sg.Empirical(SKEWED))
    np.testing.assert_array_equal(distribution.sf([[-np.inf, np.nan, np.inf]]), [[1, np.nan, 0]])
    assert (
        distribution.sf([]).shape == (0,)
        and isinstance(distribution.sf(0), float)
        and np.isnan(distribution.isf(2))
    )
    assert distribution.isf(0.9) == pytest.approx(distribution.ppf(0.1), rel=1e-3)


def test_unreachable_accuracy_raises_with_working_advice():
    noise = sg.Empirical([0, 1])
    w = np.ones(100)
    distribution = sg.WeightedSum(w, noise)
    assert_accurate(distribution.sf([5, 5.5]), stats.binom.sf(55, 100, 0.5))
    for call, argument in (
        (distribution.isf, 0.01),
        (distribution.isf, 1e-9),
        (distribution.ppf, 0),
        (distribution.logsf, 45),
        (sg.WeightedSum([1, 2], noise).sf, 0.5),  # An atom of the sum.
    ):
        with pytest.raises(sg.AccuracyError) as raised:
            call(argument)
    names = {"rng": np.random.default_rng(0), "noise": noise, "w": w, "runs": 7}
    assert eval(str(raised.value).partition("instead: ")[2], names).shape == (7,)


@pytest.mark.parametrize("start", [0, -2])
def test_steps_needed_is_last_crossing(start):
    noise = sg.Empirical(SKEWED)
    T = sg.steps_needed(0.4, 1e-4, STEP, noise, start)
    risks = [sg.risk(n, 0.4, STEP, noise, start) for n in (T - 1, T, T + 1, 2 * T)]
    assert risks[0] > 1e-4 >= max(risks[1:])
    assert sg.steps_needed(4, 1e-4, STEP, sg.Empirical(-10 * SKEWED), -10 * start) == T
    assert sg.estimate_steps(0.4, 1e-4, STEP, noise, start, by="nagaev") > T


def test_long_run_needs_clt_sample_size():
    noise = sg.Empirical(SKEWED)
    textbook = (stats.norm.isf(1e-6 / 2) * noise.std() / 1e-20) ** 2
    assert sg.estimate_steps(1e-20, 1e-6, STEP, noise) == pytest.approx(textbook, rel=2e-3)


def test_late_outlier_is_not_missed():
    """In a plain mean of 300, one outlier is a miss, with probability 1 - (1 - 1 / 3000)**300 = 9.5%."""
    noise = sg.Empirical([*SKEWED, 1000], [*[10] * 300, 1])
    assert sg.steps_needed(2, 0.05, sg.StepSize(1, 0), noise) > 300


@pytest.mark.parametrize("table", [([0, 1], [1, 1]), LEFT_SKEWED_TABLE])
def test_planning_rejects_delta_below_minimum(table):
    noise = sg.Empirical(*table)
    with pytest.raises(sg.AccuracyError, match="by='nagaev'"):
        sg.steps_needed(0.1 * noise.std(), 1e-9, STEP, noise)
    assert sg.estimate_steps(0.1 * noise.std(), 1e-9, STEP, noise, by="nagaev") < np.inf


def test_empirical_distribution_methods():
    noise = sg.Empirical([[True], [False], [True], [True]], [1, 1, 2, 0])
    assert noise.sf([-1, -0.75, 0.25]).tolist() == [1, 0.75, 0]
    assert noise.moment(3) == pytest.approx(0.25 * 0.75**3 + 0.75 * 0.25**3)


@pytest.mark.parametrize(
    ("values", "counts", "message"),
    [
        ([1, np.nan, 2], None, "NaN or infinity in 1 of 3"),
        (np.ma.masked_equal([1, -99, 2], -99), None, "masked"),
        (["1", "a"], None, "real numbers"),
        ({1: 2, 3: 4}, None, "real numbers"),
        ([2, 2], None, "at least 2 distinct"),
        ([], None, "at least 2 distinct"),
        ([1, 2], [3, 0], "at least 2 distinct"),
        (np.eye(2), None, "one column"),
        ([1, 2], [1], "length of values, 2; got 1"),
        ([1, 2], [1, -1], "negative"),
    ],
)
def test_invalid_data_gives_one_line_error(values, counts, message):
    with pytest.raises(ValueError, match=message) as error:
        sg.Empirical(values, counts)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("noise", [SKEWED, SKEWED.tolist(), SKEWED[:5], stats.norm()])
def test_other_noise_types_are_directed_to_empirical(noise):
    for call in (lambda: sg.WeightedSum(np.ones(5), noise), lambda: sg.steps_needed(0.1, 0.1, STEP, noise)):
        with pytest.raises(ValueError, match=r"sg\.Empirical\(values\)"):
            call()
