"""The inversion integral, along a path on which it does not cancel.

With K(s) = log phi(-is), the tail is P(S > x) = Im of the integral of exp(K(s) - xs) / (pi s), and the
density is the same without the 1/s. The path follows the real axis from 0 to a turning point, where
its integrand is positive, and then a ray into the first quadrant. All x share the values of K.
Several distributions can share the path too: K has a row for each, and `rows` indexes it for each x.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from ..validation import AccuracyError, Array
from .student import StudentTerms

Panel = tuple[complex, complex]
Rows = NDArray[np.intp]

_ORDER = 32
_NODES, _WEIGHTS = legendre.leggauss(_ORDER)
# Columns: the Gauss-Legendre rule on [0, 1], then the last two Legendre coefficients, as its error indicator.
_RULES = legendre.legvander(_NODES, _ORDER - 1)[:, [0, -2, -1]] * _WEIGHTS[:, None] * [0.5, _ORDER, _ORDER]
_RAY_DIRECTION = np.exp(
    3j * np.pi / 8
)  # Halfway between the two directions in which a Gaussian stops decaying.
_TOLERANCE = 1e-14
_MAX_CANCELLATION = 300
_MAX_ITERATIONS = 30
_BATCH_SIZE = 512


class Contour:
    """Tails and densities of a Gaussian part plus Student t parts, scaled to a scale near 1."""

    def __init__(self, variance: Array, parts: list[StudentTerms]) -> None:
        self._variance = variance
        self._parts = parts
        self._nu_min = min(p.nu for p in parts)
        self._nu_max = max(p.nu for p in parts)
        self._panel_cache: dict[Panel, tuple[np.ndarray, np.ndarray]] = {}
        self._turning_points, self._K_at_turning_points = self._choose_turning_points(
            self._find_last_turning_point()
        )

    def compute_log_integrals(self, x: Array, rows: Rows) -> Array:
        """Rows log P(S > x) and log density, for finite x >= 0."""
        result = np.empty((2, len(x)))
        for start in range(0, len(x), _BATCH_SIZE):
            batch = np.arange(start, min(start + _BATCH_SIZE, len(x)))
            log_height = self._K_at_turning_points[rows[batch]] - np.outer(x[batch], self._turning_points)
            choice = np.argmin(log_height - np.log(self._turning_points), axis=1)
            for k in set(choice.tolist()):
                chosen = batch[choice == k]
                result[:, chosen] = self._integrate_via_turning_point(k, x[chosen], rows[chosen])
        return result

    def _evaluate_on_axis(self, s: Array) -> tuple[Array, Array]:
        """Re K and log Im K."""
        moduli, log_phases = zip(*(part.evaluate_on_axis(s) for part in self._parts), strict=True)
        return sum(moduli) + self._variance * s * s / 2, np.logaddexp.reduce(log_phases)

    def _compute_log_integrand(self, s: np.ndarray) -> np.ndarray:
        """log Im exp(K) on the axis, and K off it."""
        if np.iscomplexobj(s):
            return sum(part.evaluate_off_axis(s) for part in self._parts) + self._variance * s * s / 2
        modulus, log_phase = self._evaluate_on_axis(s)
        return modulus + log_phase + np.log(np.sinc(np.exp(log_phase) / np.pi))

    def _find_last_turning_point(self) -> float:
        """Where the first leg must end: before Im K reaches pi, and once a single jump exceeds exp(-K)."""
        depth = 100 + min(part.nu * (15 - part.log_tail_scale.min()) for part in self._parts)
        low = 0.05
        high = min(2 * math.sqrt(depth), *(part.phase_limit for part in self._parts))
        for _ in range(_MAX_ITERATIONS):
            s = low * (high / low) ** (np.arange(25) / 24)
            log_phase = self._evaluate_on_axis(s)[1].max(axis=0)
            last = np.flatnonzero(log_phase < math.log(2.5))[-1]
            if last == len(s) - 1 or log_phase[last] > 0:
                return s[last]
            low = s[last]
            high = s[last + 1]
        raise AccuracyError("no path of integration was found for these weights")

    def _choose_turning_points(self, last: float) -> tuple[Array, Array]:
        """Evenly spaced points, so close that one lies within two standard deviations of any saddle."""
        points = np.array([last])
        while True:
            K = self._evaluate_on_axis(points)[0]
            curvature = np.diff(K, 2).max(initial=8 * K[:, 0].max())  # K'' times the squared spacing.
            if curvature <= 14:
                return points, K
            count = math.ceil((len(points) - 0.5) * math.sqrt(curvature / 13) + 0.5)
            points = last * ((np.arange(count) + 0.5) / (count - 0.5))

    def _integrate_via_turning_point(self, k: int, x: Array, rows: Rows) -> Array:
        """The log integrals along the path that leaves the axis at turning point k."""
        turning_point = self._turning_points[k]
        K_at_turn = self._K_at_turning_points[rows, k]
        log_at_turning_point = K_at_turn - x * turning_point
        # The first leg is like s^nu exp(-xs). All turning points share one geometric sequence of edges.
        peak = min(self._nu_min / max(x.max(), 1e-300), turning_point)
        # The lowest panel starts at 0, where the rule errs by less than (width / 200)^nu.
        low = peak * min(1, 200 * math.exp(-37 / self._nu_min)) / 3
        high = (
            min(turning_point, (4 * self._nu_max + 200) / x.min())
            if (x * turning_point > 2 * K_at_turn).all()
            else turning_point
        )
        shared_edges = self._turning_points[-1] * 0.25 ** np.arange(
            math.log(self._turning_points[-1] / low, 4) + 1
        )
        edges = sorted({0.0, *np.minimum(shared_edges[shared_edges < 4 * high], turning_point).tolist()})
        log_scale, total, magnitude = self._integrate(
            edges, x, rows, log_at_turning_point - math.log(1 + turning_point), is_unbounded=False
        )

        needs_ray = log_at_turning_point > log_scale - 45
        if needs_ray.any():
            ray = turning_point + _RAY_DIRECTION * self._turning_points[0] * np.array([0, 2, 5, 10])
            ray_log_scale, ray_total, ray_magnitude = self._integrate(
                ray.tolist(), x[needs_ray], rows[needs_ray], log_scale[needs_ray], True
            )
            rescaling = np.exp(log_scale[needs_ray] - ray_log_scale)
            total[:, needs_ray] = total[:, needs_ray] * rescaling + ray_total
            magnitude[:, needs_ray] = magnitude[:, needs_ray] * rescaling + ray_magnitude
            log_scale[needs_ray] = ray_log_scale
        if not (magnitude <= _MAX_CANCELLATION * total).all():
            raise AccuracyError("the inversion integral cancels too much to give 12 digits")
        return log_scale + np.log(total / np.pi)

    def _integrate(
        self, edges: list, x: Array, rows: Rows, log_floor: Array, is_unbounded: bool
    ) -> tuple[Array, Array, Array]:
        """Adaptive quadrature of one leg, with an error relative to max(its magnitude, exp(log_floor)).

        Returns a log scale for each x and, on that scale, the two integrals and those of their moduli.
        """
        panels = list(zip(edges[:-1], edges[1:], strict=True))
        for _ in range(_MAX_ITERATIONS):
            s, log_f = _evaluate_panels(self._panel_cache, panels, self._compute_log_integrand)
            exponent = log_f[rows] - x[:, None, None] * s
            log_scale = np.maximum(exponent.real.max(axis=(1, 2)), log_floor)
            exponent -= log_scale[:, None, None]
            f = np.exp(np.maximum(exponent, -200.0) if s.dtype == float else exponent)
            f = np.stack([f / s, f])
            width = np.array([b - a for a, b in panels])
            sums = (f @ _RULES) * width[:, None]
            modulus = np.abs(f)
            magnitude = (modulus @ _RULES[:, 0]) * np.abs(width)
            # Past exp(-1000) only the logarithm can be returned, and rounding in K grows with it.
            scale = magnitude.sum(axis=-1) + np.exp(log_floor - log_scale) * np.array(
                [[1.0], [abs(edges[-1])]]
            )
            tolerance = (_TOLERANCE * np.maximum(1, -log_scale / 1000) * scale)[..., None]
            # Gauss-Legendre has twice the order of the expansion, so its error is the indicator squared.
            error_indicator = np.abs(sums[..., 1]) + np.abs(sums[..., 2])
            needs_split = ~(
                error_indicator * np.minimum(error_indicator, magnitude) <= tolerance * magnitude
            ).all(axis=(0, 1))
            needs_extension = is_unbounded and not (modulus[..., -1, -1:] * abs(width[-1]) <= tolerance).all()
            if not (needs_split.any() or needs_extension):
                total = sums[..., 0].sum(axis=-1)
                return log_scale, total.imag if is_unbounded else total, magnitude.sum(axis=-1)
            if len(panels) > 5000 or np.isnan(log_f).any():
                break
            end = panels[-1][1]
            panels = [
                half
                for (a, b), split in zip(panels, needs_split, strict=True)
                for half in ([(a, (a + b) / 2), ((a + b) / 2, b)] if split else [(a, b)])
            ] + ([(end, 2 * end - edges[0])] if needs_extension else [])
        raise AccuracyError("the inversion integral did not converge")


def _evaluate_panels(cache: dict, panels: list[Panel], function: Callable) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of each panel and the function's values there, computing only those not yet in `cache`."""
    missing = [panel for panel in panels if panel not in cache]
    if missing:
        a, b = np.array(missing).T[:, :, None]
        s = a + (b - a) * (1 + _NODES) / 2
        values = function(s.ravel()).reshape(-1, *s.shape).swapaxes(0, 1)
        cache.update(zip(missing, zip(s, values, strict=True), strict=True))
    return np.array([cache[p][0] for p in panels]), np.array([cache[p][1] for p in panels]).swapaxes(0, 1)
