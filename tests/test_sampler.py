"""The bit stream against NumPy's, and the distributions against SciPy's."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

import sgdtail_helpers as sg
from sgdtail_helpers.simulation import sampler

FALSE_ALARM_RATE = 1e-6  # The false-alarm rate of each statistical comparison.


def create_scipy_distribution(nu, scale=1.0):
    return stats.norm(scale=scale) if nu == math.inf else stats.t(nu, scale=scale)


def assert_counts_fit(counts, size, probabilities):
    """Each count is inside its exact binomial interval."""
    low, high = stats.binom.interval(1 - FALSE_ALARM_RATE, size, probabilities)
    assert ((low <= counts) & (counts <= high)).all(), (counts, low, high)


@pytest.mark.parametrize("seed", [0, 2**100 + 7])
def test_every_lane_matches_numpy_sfc64(seed):
    words = np.empty(3 * sampler.TILE_SIZE + sampler.LANE_COUNT, np.int64)
    sampler.fill_words(sampler.create_stream(seed, 5), words)
    lanes = words.view(np.uint64).reshape(-1, sampler.LANE_COUNT).T
    sequence = np.random.SeedSequence(seed, spawn_key=(5,))
    numpy = np.random.SFC64(sequence)
    np.testing.assert_array_equal(lanes[0], numpy.random_raw(4 + lanes.shape[1])[4:])
    for lane, seeds in zip(
        lanes, sequence.generate_state(3 * len(lanes), np.uint64).reshape(-1, 3), strict=True
    ):
        numpy.state = {**numpy.state, "state": {"state": np.append(seeds, np.uint64(1))}}
        np.testing.assert_array_equal(lane, numpy.random_raw(16 + len(lane))[16:])


@pytest.mark.parametrize("nu", [2 + 1e-9, 2.5, 3, 4, 7.3, 30, 200, 1000, math.inf])
def test_ziggurat_layers_have_equal_areas(nu):
    units, limits, heights = sampler._build_ziggurat(nu)
    distribution, edges = create_scipy_distribution(nu), units * 2.0**63
    np.testing.assert_allclose(limits * units[:-1], edges[1:], rtol=1e-15)
    assert len(edges) == len(heights) == sampler.LAYER_COUNT + 1
    np.testing.assert_allclose(heights[1:], distribution.pdf(edges[1:]) / distribution.pdf(0), rtol=1e-10)
    tail = integrate.quad(distribution.pdf, edges[1], np.inf, epsabs=0, epsrel=1e-11)[0] / distribution.pdf(0)
    np.testing.assert_allclose(edges[:-1] * np.diff(heights), edges[1] * heights[1] + tail, rtol=1e-9)


@pytest.mark.parametrize(
    ("noise", "distribution"),
    [(sg.StudentT(nu, 2), create_scipy_distribution(nu, 2)) for nu in (2.01, 3, 5.5, 30, 1000)]
    + [(sg.Gaussian(2), create_scipy_distribution(math.inf, 2))],
)
def test_tails_match_scipy_to_1e_minus_6(noise, distribution):
    stream, out, rounds = sampler.create_stream(1), np.empty(2**17), 1500
    levels = 10.0 ** -np.arange(3, 6.5, 0.5)
    x, extremes = distribution.isf(levels), []
    for _ in range(rounds):
        sampler.fill_noise(stream, noise, out)
        extremes.append(out[np.abs(out) > x[0]])
    for side in np.concatenate(extremes), -np.concatenate(extremes):
        assert_counts_fit((side[:, None] > x).sum(axis=0), rounds * len(out), levels)


@pytest.mark.parametrize("nu", [2.01, 3, 30, math.inf])
def test_rejection_paths_match_scipy(nu):
    """They make under 1% of the draws, so choose words that reach them: base, a low and the top layer."""
    distribution, layers = create_scipy_distribution(nu), sampler._build_ziggurat(nu)
    edges = layers[0] * 2.0**63

    def draw_variates(layer, position):
        out = np.full(10**6, int(position * 2**52) << 11 | layer).view(np.float64)
        sampler._convert_to_student(out, sampler.create_stream(2), nu, 1.0, layers)
        return out

    tail_draws, levels = draw_variates(0, 0.9999), 10.0 ** -np.array([0.1, 0.3, 1, 2, 3, 4])
    assert_counts_fit(
        (tail_draws[:, None] > distribution.isf(levels * distribution.sf(edges[1]))).sum(axis=0),
        len(tail_draws),
        levels,
    )
    for layer in 1, sampler.LAYER_COUNT - 1:
        x = (edges[layer] + edges[layer + 1]) / 2
        accepted_count = np.isclose(draw_variates(layer, x / edges[layer]), x, rtol=1e-12, atol=0).sum()
        top, middle, bottom = distribution.pdf([edges[layer + 1], x, edges[layer]])
        assert_counts_fit(accepted_count, 10**6, (middle - bottom) / (top - bottom))


@pytest.mark.parametrize(
    ("noise", "distribution"),
    [
        (sg.StudentT(2.2), stats.t(2.2)),
        (sg.Gaussian(0.5), stats.norm(scale=0.5)),
        (sg.Pareto(3, 2), stats.pareto(3, loc=-3, scale=2)),
    ],
)
def test_distribution_matches_scipy(noise, distribution):
    out = np.empty(2 * 10**7 + 1)
    sampler.fill_noise(sampler.create_stream(3), noise, out)
    levels = np.concatenate([np.linspace(0.99, 0.01, 50), [1e-3, 1e-4, 1e-5, 1e-6]])
    out.sort()
    assert_counts_fit(len(out) - np.searchsorted(out, distribution.isf(levels)), len(out), levels)


@pytest.mark.parametrize(
    ("design", "distribution"),
    [("signs", stats.randint(-1, 1)), (sg.StudentT(5, 7), stats.t(5, scale=math.sqrt(3 / 5)))],
)
def test_designs_have_unit_variance(design, distribution):
    out = np.empty(10**6)
    sampler.fill_design(sampler.create_stream(4), design, out)
    assert_counts_fit(np.array([(out <= -1).sum(), (out >= 1).sum()]), len(out), distribution.cdf(-1))
    assert out.var() == pytest.approx(1, abs=0.03)
