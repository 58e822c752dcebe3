import json
import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import special, stats

import sgdtail_helpers as sg
from sgdtail_runner.cli import main

PAPER = sg.StepSize(0.1, 0.55), sg.StudentT(3)


# From a separate prototype of the method. The first is confirmed by mpmath in the last test.
@pytest.mark.parametrize("delta, steps", [(1e-2, 2489), (1e-4, 7213), (1e-6, 51181), (1e-9, 1502133)])
def test_steps_at_paper_settings(delta, steps):
    assert sg.steps_needed(0.1, delta, *PAPER) == steps
    assert sg.estimate_steps(0.1, delta, *PAPER) == pytest.approx(steps, rel=1e-3)


def compute_moments(step, start, horizon):
    """The mean and standard deviation of the average at every T, under noise of variance 1.

    They come from the forward recursion for the means and covariances of Delta_t and its running sum.
    """
    mean, total, variance, covariance, total_variance, path = start, 0.0, 0.0, 0.0, 0.0, []
    for t in range(1, horizon + 1):
        eta = step.eta0 * t**-step.alpha
        mean, variance, covariance = (
            (1 - eta) * mean,
            (1 - eta) ** 2 * variance + eta**2,
            (1 - eta) * covariance,
        )
        total, total_variance, covariance = (
            total + mean,
            total_variance + 2 * covariance + variance,
            covariance + variance,
        )
        path.append((total / t, total_variance**0.5 / t))
    return np.transpose(path)


def compute_gaussian_risks(tolerance, step, start, horizon):
    bias, std = compute_moments(step, start, horizon)
    return special.ndtr((bias - tolerance) / std) + special.ndtr((-bias - tolerance) / std)


def find_first_sufficient(risks, delta):
    """The first T from which every risk is at most delta."""
    return np.flatnonzero(np.r_[True, risks > delta])[-1] + 1


@given(
    st.floats(0.2, 1.5),
    st.builds(sg.StepSize, st.floats(0.02, 1.98), st.floats(0, 0.7)),
    st.floats(-3, 3),
    st.integers(0, 200),
    st.sampled_from([0.999, 1.001]),
)
def test_steps_match_full_scan(tolerance, step, start, index, factor):
    risks = compute_gaussian_risks(tolerance, step, start, 2000)
    for delta in factor * risks[[index, risks.argmax()]]:
        assume(1e-200 < delta < 0.999 and risks[-500:].max() < delta and risks[-1] <= risks[-3])
        assert sg.steps_needed(tolerance, delta, step, sg.Gaussian(), start) == find_first_sufficient(
            risks, delta
        )


@pytest.mark.parametrize(
    "tolerance, delta, step, start",
    [
        (0.0148, 0.05, sg.StepSize(2.5, 0.05), 100),  # Errors grow for 87 steps.
        (0.0166, 0.01, sg.StepSize(1.99999, 0), 1000),  # Odd T stay worse than even T,
        (0.1, 0.01, sg.StepSize(1.999, 0), 100),  # here with exact weights throughout.
        (2, 0.05, sg.StepSize(2.03, 0.002), 0),  # The risk falls, and then rises for 1,700 steps.
    ],
)
def test_steps_match_full_scan_after_overshoot(tolerance, delta, step, start):
    arguments, (bias, std) = (
        (tolerance, delta, step, sg.Gaussian(), start),
        compute_moments(step, start, 120_000),
    )
    expected = find_first_sufficient(compute_gaussian_risks(tolerance, step, start, 120_000), delta)
    assert sg.steps_needed(*arguments) == expected
    assert sg.estimate_steps(*arguments) == pytest.approx(expected, rel=1e-3)
    by_chebyshev = find_first_sufficient((bias**2 + std**2) / (5 * tolerance) ** 2, delta)
    assert sg.estimate_steps(5 * tolerance, *arguments[1:], by="chebyshev") == pytest.approx(
        by_chebyshev, rel=1e-3
    )


def test_distant_start_after_overshoot():
    """The start leaves an offset of gamma / T, and the noise is nearly that of a plain mean."""
    step = sg.StepSize(2.5, 0.05)
    T = sg.estimate_steps(0.003, 0.05, step, sg.Gaussian(), start=1e5)
    offset = abs(compute_moments(step, 1e5, 2000)[0, -1]) * 2000 / T
    assert (0.003 - offset) * T**0.5 == pytest.approx(stats.norm.isf(0.05), rel=1e-3)


@pytest.mark.parametrize("factor", [1 - 1e-7, 1 + 1e-7])
def test_late_hump_near_delta_is_resolved(factor):
    """Coarse weights cannot tell these two apart."""
    step = sg.StepSize(3e-5, 0)
    risks = compute_gaussian_risks(0.004, step, 0, 100_000)
    assert 30_000 < risks.argmax() < 90_000
    delta = factor * risks.max()
    assert sg.steps_needed(0.004, delta, step, sg.Gaussian()) == find_first_sufficient(risks, delta)


def test_early_success_is_not_returned():
    step = sg.StepSize(0.01, 0.55)
    assert sg.risk(1, 0.03, step, sg.StudentT()) == pytest.approx(2 * stats.t.sf(3, 3))
    T = sg.steps_needed(0.03, 0.07, step, sg.StudentT())
    assert T > 1000
    assert sg.risk(T, 0.03, step, sg.StudentT()) <= 0.07 < sg.risk(T - 1, 0.03, step, sg.StudentT())


def test_answer_is_exact_when_bias_dominates():
    # With a constant step 1/2 the offset is start / T, and the noise is too small to matter.
    assert sg.steps_needed(1, 0.01, sg.StepSize(0.5, 0), sg.Gaussian(1e-9), start=123456.5) == 123457


def test_answer_is_exact_where_coarse_bias_is_not():
    step = sg.StepSize(0.3, 0.9)
    expected = find_first_sufficient(compute_moments(step, 100, 120_000)[0], 0.5)
    assert expected > 30_000
    assert sg.steps_needed(0.5, 0.01, step, sg.Gaussian(1e-12), start=100) == expected


@pytest.mark.parametrize("noise", [sg.StudentT(5, 1e-30), sg.Gaussian(1e-200)])
@pytest.mark.parametrize("by, steps", [("tail", 5001), ("nagaev", 5001), ("chebyshev", 50_005)])
def test_bounds_include_bias(noise, by, steps):
    """The offset is 5000.5 / T. It must be below the tolerance 1, and for Chebyshev below sqrt(delta)."""
    assert sg.estimate_steps(1, 0.01, sg.StepSize(0.5, 0), noise, 5000.5, by) == pytest.approx(
        steps, rel=1e-4
    )


def test_bias_reduces_tolerance_in_nagaev_bound():
    step, noise = sg.StepSize(0.5, 0), sg.StudentT(5)
    T = sg.estimate_steps(0.1, 1e-3, step, noise, by="nagaev")
    assert sg.estimate_steps(0.2, 1e-3, step, noise, 0.1 * T, "nagaev") == pytest.approx(T, rel=1e-3)


def test_nagaev_bound_requires_order_above_2():
    assert sg.estimate_steps(1, 0.1, noise=sg.StudentT(np.nextafter(2, 3)), by="nagaev") == np.inf


def test_unreachable_tolerance_gives_infinity_or_error():
    arguments = 1e-200, 0.1, sg.StepSize(), sg.Gaussian()  # T would be near 1e400.
    assert sg.estimate_steps(*arguments) == np.inf
    with pytest.raises(ValueError, match=r"over 1e\+300 steps"):
        sg.steps_needed(*arguments)


def test_overflowing_variance_does_not_change_answer():
    huge, plain = (sg.StudentT(2.01, scale) for scale in (1e308, 1))
    assert sg.steps_needed(1e308, 0.01, noise=huge) == sg.steps_needed(1, 0.01, noise=plain) > 1


def test_bounds_match_closed_form_for_plain_mean():
    plain = sg.StepSize(1, 0), sg.StudentT(3)
    assert sg.estimate_steps(0.1, 1e-6, *plain, by="chebyshev") == pytest.approx(
        3e8, rel=1e-3
    )  # variance 3/T
    T, q = sg.estimate_steps(0.1, 1e-9, *plain, by="nagaev"), np.linspace(2.01, 2.99, 99)
    polynomial = (1 + 2 / q) ** q * [plain[1].moment(v) for v in q] / 0.1**q / T ** (q - 1)  # from (13)
    assert polynomial.min() == pytest.approx(1e-9, rel=0.03, abs=0)  # Its grid of q is coarser than this one.


def test_command_rejects_answer_above_limit_with_estimate(capsys):
    assert main(["steps", "--tolerance", "0.1", "--delta", "1e-15"]) == 2
    assert "1.49e+09" in capsys.readouterr().err  # One jump: T^2 = 2 c_3 / (delta tolerance^3).


def test_command_prints_json(capsys):
    assert main(["steps", "--tolerance", "0.1", "--delta", "1e-6", "--start", "-0e0", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["steps"], answer["clt_steps"]) == (51181, 8060)  # From the prototype, as above.
    assert answer["clt_risk"] == pytest.approx(7.2e-5, rel=0.01)
    assert answer["steps"] < answer["proposition8_steps"] < answer["chebyshev_steps"]


@pytest.mark.parametrize(
    "name, value",
    [("delta", "0"), ("delta", "nan"), ("tolerance", "-1"), ("nu", "2"), ("nu", "x"), ("eta0", "1e-300")],
)
def test_command_rejects_invalid_input_in_one_line(capsys, name, value):
    assert main(["steps", "--tolerance", "0.1", "--delta", "0.1", f"--{name}", value]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line


@pytest.mark.parametrize("tolerance", [1e-20, 1e-60, 1e-100])
def test_truncation_estimate_at_tiny_tolerance_matches_gaussian_chernoff_bound(tolerance):
    """The bound tends to 2 exp(-T tolerance**2 / (2 variance)), where the variance of t_3 is 3."""
    expected = 6 * math.log(2 / 0.1) / tolerance**2
    assert sg.estimate_steps(tolerance, 0.1, by="truncation") == pytest.approx(expected, rel=0.01)


def test_unit_step_needs_textbook_sample_size_from_any_start():
    actual = sg.steps_needed(0.1, 1e-6, sg.StepSize(1, 0), sg.Gaussian(), start=50)
    assert actual == np.ceil((stats.norm.isf(1e-6 / 2) / 0.1) ** 2)


def test_reference_risk_crosses_delta_at_steps_needed():
    step, noise = PAPER
    T = sg.steps_needed(0.1, 0.01, step, noise)
    before, at = (2 * float(sg.reference_sf(sg.weights(n, step), noise, 0.1, dps=8)[0]) for n in (T - 1, T))
    assert at <= 0.01 < before
