"""The distribution of a weighted sum of independent noises, with the methods of scipy.stats."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.typing import ArrayLike

from ..noise import Empirical, SymmetricNoise
from ..validation import Array
from .symmetric_sum import SymmetricSum
from .terms import group_weights_by_noise, validate_counts, validate_weights
lazy from .empirical_sum import EmpiricalSum  # It imports numba.


class WeightedSum:
    """The distribution of S = sum(w * eps) for independent noises eps.

    As in scipy.stats, `sf(x)` is P(S > x), and there are `logsf`, `cdf`, `pdf`, `isf`, `ppf` and `std`.
    They take numbers or arrays. P(|S| > x) is `sf(x) + cdf(-x)`.

    With t and Gaussian noise, probabilities have a relative error below 1e-12 down to 1e-280 (1e-11 below
    1e-100, for Gaussian noise or nu > 100). With `Empirical` noise they are within 1% or 1e-10, whichever
    is larger; quantiles and `logsf` need a probability of 1e-8 or more, and there is no `pdf`.
    If that accuracy cannot be reached, AccuracyError is raised.

    Parameters
    ----------
    w : 1 to 1e8 real weights, not all zero. `weights(T, step)` gives those of averaged SGD.
    noise : a `StudentT`, `Gaussian` or `Empirical`; or a list with one of the first two kinds for each
        weight (at most 64 distinct)
    counts : how many times each weight occurs, as from `coarse_weights`. By default, once.
        It needs a single noise distribution and at most 50,000 weights.

    Examples
    --------
    The error in the paper's Figure 2, and its probability of being ten standard deviations too high:

    >>> error = sg.WeightedSum(sg.weights(2000, sg.StepSize(0.1, 0.55)), sg.StudentT(3))
    >>> print(f"{error.sf(10 * error.std()):.1e}")
    8.4e-06

    Two distributions, and the 95% quantile that Kim and Cohen (1996) give:

    >>> both = sg.WeightedSum([0.5**0.5, 0.5**0.5], [sg.StudentT(8), sg.StudentT(12)])
    >>> print(f"{both.ppf(0.95):.5f}")
    1.83496

    Skewed data, whose two tails differ:

    >>> error = sg.WeightedSum(sg.weights(200, sg.StepSize()), sg.Empirical([0, 1, 2, 30], [50, 30, 19, 1]))
    >>> print(error.sf(0.7) > 100 * error.cdf(-0.7))
    True
    """

    def __init__(
        self,
        w: ArrayLike,
        noise: SymmetricNoise | Empirical | Sequence[SymmetricNoise],
        counts: ArrayLike | None = None,
    ) -> None:
        w = validate_weights(w)
        counts = validate_counts(counts, w, noise)
        self._distribution: SymmetricSum | EmpiricalSum
        if isinstance(noise, Empirical):
            self._distribution = EmpiricalSum(w, noise, counts)
        else:
            self._distribution = SymmetricSum(group_weights_by_noise(w, noise), counts)

    def std(self) -> float:
        """The standard deviation: sigma_T of Proposition 9 for the SGD weights."""
        return self._distribution.std()

    def sf(self, x: ArrayLike) -> Array:
        """P(S > x)."""
        return self._distribution.sf(x)

    def logsf(self, x: ArrayLike) -> Array:
        """log P(S > x). With t and Gaussian noise it is finite far below the smallest float."""
        return self._distribution.logsf(x)

    def cdf(self, x: ArrayLike) -> Array:
        """P(S <= x)."""
        return self._distribution.cdf(x)

    def pdf(self, x: ArrayLike) -> Array:
        """The density."""
        return self._distribution.pdf(x)

    def isf(self, q: ArrayLike) -> Array:
        """The x with sf(x) = q, or NaN if q is outside [0, 1]."""
        return self._distribution.isf(q)

    def ppf(self, q: ArrayLike) -> Array:
        """The x with cdf(x) = q."""
        return self._distribution.ppf(q)
