import mpmath
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import sgdtail_helpers as sg

steps = st.builds(sg.StepSize, st.floats(1e-6, 1.99), st.floats(0, 1))


@given(steps, st.integers(1, 700), st.floats(-5, 5))
def test_weights_reproduce_recursion_10(step, T, start):
    eps = np.random.default_rng(T).normal(size=T)
    delta, total = start, 0.0
    for t in range(1, T + 1):
        delta += step.eta0 * t**-step.alpha * (eps[t - 1] - delta)
        total += delta
    w = sg.weights(T, step)
    assert start * sg.start_factor(w, step) + w @ eps == pytest.approx(total / T, abs=1e-12)


@pytest.mark.parametrize("eta", [1e-9, 1e-4, 0.3, 1.0])
def test_constant_step_weights_are_geometric_series(eta):
    T = 200_003  # Spans several chunks.
    t = [1, 2, 65_536, 65_537, 134_467, 134_468, T - 1, T]
    with mpmath.workdps(40):
        expected = [float((1 - (1 - mpmath.mpf(eta)) ** (T - i + 1)) / T) for i in t]
    np.testing.assert_allclose(sg.weights(T, sg.StepSize(eta, 0))[np.array(t) - 1], expected, rtol=1e-14)


@given(steps, st.integers(1, 600))
def test_sum_of_squared_weights_matches_weights(step, T):
    assert sg.sum_of_squared_weights(600, step)[T - 1] == pytest.approx(
        (sg.weights(T, step) ** 2).sum(), rel=1e-10
    )


near_two = st.builds(sg.StepSize, st.floats(-9, 0).map(lambda p: 2 - 10**p), st.sampled_from([0, 1e-6, 0.01]))
overshooting = st.builds(  # Above 2 for `last` steps, which magnifies errors up to about 3,000 times.
    lambda last, growth: sg.StepSize(2 * last ** (growth / last), growth / last),
    st.floats(10, 9000),
    st.floats(0.01, 3.8),
)


@settings(max_examples=100)
@given(steps | near_two | overshooting, st.integers(4, 40) | st.integers(4, 10**5))
@example(sg.StepSize(), 5)
@example(sg.StepSize(1.99, 0), 1000)
@example(sg.StepSize(2.5, 0.05), 30_001)
@example(sg.StepSize(2.0009, 0.00005), 50_000)
def test_coarse_weights_keep_three_digits(step, T):
    (coarse, counts), w = sg.coarse_weights(T, step), sg.weights(T, step)
    assert counts.sum() == T
    assert coarse[0] == pytest.approx(w[0], abs=1e-3 * np.abs(w[:2]).max())
    for q in 2, 3:
        assert np.abs(coarse) ** q @ counts == pytest.approx((np.abs(w) ** q).sum(), rel=1e-3, abs=0)


@pytest.mark.parametrize("step", [sg.StepSize(), sg.StepSize(2 - 1e-15, 0), sg.StepSize(2.001, 1e-4)])
def test_longest_run_is_plain_mean(step):
    w, counts = sg.coarse_weights(1e300, step)
    assert sg.WeightedSum(w, sg.Gaussian(), counts).std() == pytest.approx(1e-150, rel=1e-3, abs=0)


class Halving(sg.StepSize):
    def __call__(self, t):
        return self.eta0 * 0.5 ** np.asarray(t)


@pytest.mark.parametrize(
    "call",
    [
        lambda step: sg.weights(9, step),
        lambda step: sg.start_factor([1.0], step),
        lambda step: sg.coarse_weights(9, step),
        lambda step: sg.sum_of_squared_weights(9, step),
        lambda step: sg.risk(9, 1, step),
        lambda step: sg.simulate(sg.MeanModel(sg.Gaussian()), step, 9, 1, clip=1),
        lambda step: sg.conditional_tail(sg.MeanModel(sg.Gaussian()), step, 9, 1, 1).value,
        lambda step: sg.conditional_weights(np.ones((9, 1, 1)), step, 1)[0],
    ],
)
def test_subclass_cannot_override_schedule(call):
    np.testing.assert_array_equal(call(type("Renamed", (sg.StepSize,), {})()), call(sg.StepSize()))
    with pytest.raises(ValueError, match="Halving, which overrides __call__"):
        call(Halving())


def test_moment_avoids_intermediate_overflow():
    with mpmath.workdps(30):  # E|t|^q = nu^(q/2) B((q + 1) / 2, (nu - q) / 2) / B(1/2, nu/2).
        expected = mpmath.mpf(1000 * 0.02**2) ** 495 * mpmath.beta(495.5, 5) / mpmath.beta(0.5, 500)
    assert sg.StudentT(1000, 0.02).moment(990) == pytest.approx(float(expected), rel=1e-10, abs=0)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: sg.StepSize(0), "eta0"),
        (lambda: sg.weights(10**400, sg.StepSize()), "T must fit in a float"),
        (lambda: sg.Gaussian().sf([10**400]), "x must fit in a float"),
        (lambda: sg.StepSize(0.1, -0.1), "alpha"),
        (lambda: sg.StepSize("0.1"), "must be a number"),
        (lambda: sg.weights(2.5, sg.StepSize()), "T must be an integer; got 2.5"),
        (lambda: sg.weights(10**8 + 1, sg.StepSize()), "T must be a number in"),
        (lambda: sg.weights(10, sg.StepSize(2, 0)), "unstable"),
        (lambda: sg.weights(10, sg.StepSize(30, 0.3)), "unstable"),
        (lambda: sg.start_factor([], sg.StepSize()), "non-empty"),
        (lambda: sg.StepSize()(None), "real numbers"),
        (lambda: sg.StudentT(2), r"nu must be a number in \(2, 1000]; got 2$"),
        (lambda: sg.Gaussian().sf(np.ma.masked_equal([1, 2], 2)), "masked"),
        (lambda: sg.StudentT(float("nan")), "nu"),
        (lambda: sg.Gaussian(-1), "sigma"),
        (lambda: sg.Gaussian().moment(400), "fits in a float"),
        (lambda: sg.Gaussian().moment(1e308), "fits in a float"),
        (lambda: sg.StudentT(1000).moment(999), "fits in a float"),
        (lambda: sg.nagaev_bound(1, 3, -1, 1), "sum_q"),
        (lambda: sg.nagaev_bound(0, 3, 1, 1), "positive"),
    ],
)
def test_invalid_arguments_name_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "noise, scipy_distribution",
    [
        (sg.StudentT(5.5, 2), stats.t(5.5, scale=2)),
        (sg.Gaussian(3), stats.norm(scale=3)),
        (sg.Pareto(4, 2), stats.pareto(4, loc=-8 / 3, scale=2)),
    ],
)
def test_noise_distributions_match_scipy(noise, scipy_distribution):
    x = np.array([-3, -0.2, 0, 1, 20])
    np.testing.assert_allclose(noise.sf(x), scipy_distribution.sf(x), rtol=1e-12)
    assert noise.std() == pytest.approx(scipy_distribution.std())
    if not isinstance(noise, sg.Pareto):
        assert noise.moment(2.5) == pytest.approx(scipy_distribution.expect(lambda v: abs(v) ** 2.5))


@pytest.mark.parametrize("varpi, alpha", [(0.5, 0), (0.1, 0.55), (0.05, 0.9), (2, 0.99)])
def test_upsilon_matches_quadrature(varpi, alpha):
    def integrand(u):
        return np.exp(u - varpi * np.expm1((1 - alpha) * u) / (1 - alpha))

    expected = sum(integrate.quad(integrand, u, u + 2)[0] for u in range(0, 120, 2))
    assert sg.upsilon(varpi, alpha) == pytest.approx(expected, rel=1e-9)


def test_nagaev_bound_matches_hand_calculation():
    # Lemma 11 at q = 4, x = 10, with sums 7 and 0.5.
    assert sg.nagaev_bound(10, 4, 7, 0.5) == pytest.approx(1.5**4 * 7e-4 + 2 * np.exp(-400 / 36 / np.e**4))
    assert sg.nagaev_bound([1e-300, 1e300], 1e300, 1, 1).tolist() == [np.inf, 2]


@pytest.mark.parametrize("nu", [2.1, 3, 30, 1000])
def test_one_jump_matches_direct_sum(nu):
    w, x = sg.weights(5000, sg.StepSize()), np.geomspace(1e-5, 0.05, 12)
    np.testing.assert_allclose(
        sg.one_jump(w, sg.StudentT(nu), x), stats.t.sf(x[:, None] / w, nu).sum(1), rtol=1e-9
    )
