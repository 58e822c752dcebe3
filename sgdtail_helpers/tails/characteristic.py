"""The characteristic function of a weighted sum of `Empirical` noises, at many frequencies."""

import cmath
import math
import weakref

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray
from scipy import fft, special

from ..jit import compile_cached
from ..noise import Empirical
from ..validation import Array

ComplexArray = NDArray[np.complex128]
_TABLE_SPACING = 0.2  # Of the table of phi(u), for values in [-1, 1].
_MAX_TABLE_SIZE = 2**22
MAX_FREQUENCY = _TABLE_SPACING * (_MAX_TABLE_SIZE - 20)
_NEGLIGIBLE_PRODUCT = 1e-13
_STENCIL_SIZE = (
    12  # Lagrange's formula on this many points errs by 0.23 (spacing / 2)**12 times the 12th moment.
)
_LAGRANGE_FACTORS = special.binom(_STENCIL_SIZE - 1, np.arange(_STENCIL_SIZE)) * (-1.0) ** np.arange(
    1, _STENCIL_SIZE + 1
)
_LAGRANGE_FACTORS /= math.factorial(_STENCIL_SIZE - 1)
_MAX_SERIES_FREQUENCY = 4.0  # Below this u, a power series keeps the relative accuracy of phi - 1.
_SERIES_ORDERS = np.arange(2, 34)
_GRIDDING_RADIUS = 16  # Cells on each side of a value, which give 14 digits.


class CharacteristicFunction:
    """phi(u) of one noise, in units of its largest magnitude. Use `get_characteristic_function`."""

    def __init__(self, noise: Empirical) -> None:
        self._values = noise.values / noise.max_magnitude
        self._probabilities = noise.shares
        moments = []
        terms = self._probabilities * self._values
        for _ in _SERIES_ORDERS:
            terms = terms * self._values
            moments.append(terms.sum())
        self._series = np.array(moments) * (-1.0) ** (_SERIES_ORDERS // 2) / special.factorial(_SERIES_ORDERS)
        self._table_error = 5e-15 + 5e-17 * math.sqrt(len(self._values)) + 3e-13 * moments[_STENCIL_SIZE - 2]
        self._mean_magnitude = np.sum(self._probabilities * np.abs(self._values))
        self._table = np.empty(0, complex)

    def find_significant_bands(self, w: Array, counts: Array, y: Array, radius: float) -> NDArray[np.bool_]:
        """False where the product of phi(w y)**counts is provably negligible within `radius` of y.

        Any of the factors bound the product. So those that would need a long table are omitted.
        """
        self._extend_table(min(np.median(np.abs(w)) * y[-1], MAX_FREQUENCY))
        return _find_significant_bands(w, counts, y, radius, self._mean_magnitude, self._series, self._table)

    def evaluate_product(
        self, w: Array, counts: Array, y: Array, factors: Array
    ) -> tuple[ComplexArray, Array]:
        """`factors` times the product of phi(w y)**counts at each ascending y, and an estimate of its error.

        A product is zero once it is negligible, since no further factor could raise it.
        """
        self._extend_table(np.abs(w).max() * y[-1])
        products, lookup_counts = _compute_products(w, counts, y, factors, self._series, self._table)
        return products, np.abs(products) * lookup_counts * self._table_error

    def _extend_table(self, u: float) -> None:
        required_size = u / _TABLE_SPACING + _STENCIL_SIZE + 1
        if len(self._table) < required_size:
            self._table = self._compute_table(2 ** max(14, math.ceil(math.log2(required_size))))

    def _compute_table(self, size: int) -> ComplexArray:
        """phi(j * spacing) for j < size, by the Gaussian gridding of Greengard and Lee (2004)."""
        cell_count = 4 * size
        variance = 2 * _GRIDDING_RADIUS / (3 * math.pi)  # Of the Gaussian, in cells.
        grid = _spread_onto_grid(
            self._values * (_TABLE_SPACING * cell_count / (2 * math.pi)),
            self._probabilities,
            variance,
            cell_count,
        )
        transform = fft.rfft(grid)[:size].conj()
        transform *= np.exp(variance / 2 * (2 * math.pi / cell_count * np.arange(size)) ** 2)
        return transform / transform[0].real


_CACHE: weakref.WeakKeyDictionary[Empirical, CharacteristicFunction] = weakref.WeakKeyDictionary()


def get_characteristic_function(noise: Empirical) -> CharacteristicFunction:
    """Return the cached instance, so that all sums of one noise share its table."""
    if noise not in _CACHE:
        _CACHE[noise] = CharacteristicFunction(noise)
    return _CACHE[noise]


@compile_cached()
def _spread_onto_grid(positions: Array, probabilities: Array, variance: float, cell_count: int) -> Array:
    grid = np.zeros(cell_count)
    for i in range(len(positions)):
        base_cell = math.floor(positions[i])
        for cell in range(
            base_cell + 1 - _GRIDDING_RADIUS, base_cell + 1 + _GRIDDING_RADIUS
        ):  # A negative index wraps, as it should.
            grid[cell] += probabilities[i] * math.exp(-((cell - positions[i]) ** 2) / (2 * variance))
    return grid


@compile_cached(fastmath={"contract"})
def _find_significant_bands(
    w: Array,
    counts: Array,
    y: Array,
    radius: float,
    mean_magnitude: float,
    series: Array,
    table: ComplexArray,
) -> NDArray[np.bool_]:
    """The slope of phi at u is at most E|eps|, and at most u times the variance."""
    variance = -2 * series[0]
    is_significant = np.ones(len(y), np.bool_)
    workspace = np.empty(_STENCIL_SIZE)
    for k in range(len(y)):
        bound = 1.0
        for t in range(len(w)):
            u = abs(w[t]) * y[k]
            if u < _MAX_SERIES_FREQUENCY:
                phi_minus_1 = _evaluate_series(u, series)
                excess = (
                    phi_minus_1.real + (phi_minus_1.real**2 + phi_minus_1.imag**2) / 2
                )  # At least |phi| - 1.
            elif u < _TABLE_SPACING * (len(table) - _STENCIL_SIZE):
                excess = abs(_interpolate_table(u, table, workspace)) - 1 + 1e-12
            else:
                continue
            u_radius = abs(w[t]) * radius
            excess = min(excess + u_radius * min(mean_magnitude, variance * (u + u_radius)), 0.0)
            bound *= 1 + excess if counts[t] == 1 else math.exp(counts[t] * excess)
            if bound < _NEGLIGIBLE_PRODUCT:
                is_significant[k] = False
                break
    return is_significant


@compile_cached(fastmath={"contract"})
def _compute_products(
    w: Array, counts: Array, y: Array, factors: Array, series: Array, table: ComplexArray
) -> tuple[ComplexArray, Array]:
    """Also returns how many of each product's factors came from the table."""
    products = np.zeros(len(y), np.complex128)
    lookup_counts = np.zeros(len(y))
    workspace = np.empty(_STENCIL_SIZE)
    for k in range(len(y)):
        product = complex(factors[k])
        for t in range(len(w)):
            u = abs(w[t]) * y[k]
            if u < _MAX_SERIES_FREQUENCY:
                phi_minus_1 = _evaluate_series(u, series)
            else:
                phi_minus_1 = _interpolate_table(u, table, workspace) - 1
                lookup_counts[k] += counts[t]
            if w[t] < 0:
                phi_minus_1 = phi_minus_1.conjugate()
            product *= 1 + phi_minus_1 if counts[t] == 1 else _compute_power(phi_minus_1, counts[t])
            if product.real**2 + product.imag**2 < _NEGLIGIBLE_PRODUCT**2:
                product = 0j
                break
        products[k] = product
    return products, lookup_counts


@register_jitable(fastmath={"contract"}, inline="always")
def _evaluate_series(u: float, series: Array) -> complex:
    """phi(u) - 1. The even orders are real and the odd ones imaginary."""
    even = 0.0
    odd = 0.0
    square = u * u
    for j in range(len(series) - 2, -1, -2):
        even = even * square + series[j]
        odd = odd * square + series[j + 1]
    return complex(even * square, odd * square * u)


@register_jitable(fastmath={"contract"}, inline="always")
def _interpolate_table(u: float, table: ComplexArray, prefix_products: Array) -> complex:
    first = int(u / _TABLE_SPACING) + 1 - _STENCIL_SIZE // 2
    position = u / _TABLE_SPACING - first
    partial_product = 1.0
    for j in range(_STENCIL_SIZE):
        prefix_products[j] = partial_product * _LAGRANGE_FACTORS[j]
        partial_product *= position - j
    real = 0.0
    imag = 0.0
    partial_product = 1.0
    for j in range(_STENCIL_SIZE - 1, -1, -1):
        weight = prefix_products[j] * partial_product
        real += weight * table[first + j].real
        imag += weight * table[first + j].imag
        partial_product *= position - j
    return complex(real, imag)


@register_jitable
def _compute_power(phi_minus_1: complex, count: float) -> complex:
    """(1 + phi_minus_1)**count, without losing the digits of a small `phi_minus_1`."""
    square_minus_1 = phi_minus_1.real * (2 + phi_minus_1.real) + phi_minus_1.imag**2
    if square_minus_1 <= -1:
        return 0j
    log_modulus = min(math.log1p(square_minus_1) / 2, 0.0)
    return cmath.rect(
        math.exp(count * log_modulus), count * math.atan2(phi_minus_1.imag, 1 + phi_minus_1.real)
    )
