"""Random numbers: NumPy's SFC64 generator, in parallel lanes, and exact samplers on top of it.

Gaussian and t variates come from the ziggurat of Marsaglia and Tsang (2000), with nu = inf for the
Gaussian. The area under the density is covered by equal layers, and the base layer includes the whole tail.
"""

import functools
import math

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray
from scipy import special

from ..jit import compile_cached
from ..noise import Gaussian, Noise, Pareto, StudentT
from ..validation import Array

Stream = NDArray[np.uint64]  # Four rows of LANE_COUNT, flattened: a column is the state of one generator.
State = tuple[np.uint64, np.uint64, np.uint64, np.uint64]
Layers = tuple[Array, NDArray[np.int64], Array]
LANE_COUNT = 64
TILE_SIZE = 8 * LANE_COUNT  # Words are generated this many at a time.
LAYER_COUNT = 2**11  # The low 11 bits of a word pick the layer, and the high 53 the position in it.
_NORMAL = Gaussian()


def create_stream(seed: int, *key: int) -> Stream:
    """Generators seeded from `SeedSequence(seed, spawn_key=key)`, each in the way of NumPy's SFC64."""
    seeds = np.random.SeedSequence(seed, spawn_key=key).generate_state(3 * LANE_COUNT, np.uint64)
    stream = np.concatenate([seeds.reshape(LANE_COUNT, 3).T.ravel(), np.ones(LANE_COUNT, np.uint64)])
    fill_words(stream, np.empty(16 * LANE_COUNT, np.int64))  # NumPy discards the first 12 words, and we 16.
    return stream


def fill_noise(stream: Stream, noise: Noise, out: Array) -> None:
    """Fill the flat array `out` with draws of `noise`, and advance `stream`."""
    fill_words(stream, out.view(np.int64))
    if isinstance(noise, Pareto):
        _convert_to_pareto(out, noise.shape, noise.scale)
    else:
        nu, scale = (math.inf, noise.sigma) if isinstance(noise, Gaussian) else (noise.nu, noise.scale)
        _convert_to_student(out, stream, nu, scale, _build_ziggurat(nu))


def fill_design(stream: Stream, design: str | StudentT, out: Array) -> None:
    """Fill the flat array `out` with coordinates of mean square 1, and advance `stream`."""
    if isinstance(design, StudentT):
        fill_noise(stream, StudentT(design.nu, design.scale / design.std()), out)
    elif design == "gaussian":
        fill_noise(stream, _NORMAL, out)
    elif design == "signs":
        fill_words(stream, out.view(np.int64))
        np.copysign(1.0, out, out=out)
    else:
        out.fill(1.0)


def fill_rows(stream: Stream, rows: Array, Z: Array, eps: Array) -> None:
    """Fill Z[i, :, r] and eps[i, r] with a uniformly drawn row of `rows`, whose last column is the noise."""
    fill_words(stream, eps.reshape(-1).view(np.int64))
    _gather_rows(rows, Z, eps)


@compile_cached()
def _gather_rows(rows: Array, Z: Array, eps: Array) -> None:
    """Replace the words in `eps` by the noises of the rows that they select, and copy those rows to Z."""
    sample_count, p, run_count = Z.shape
    words = eps.view(np.uint64)
    row_count = np.uint64(np.uint32(len(rows)))
    shift = np.uint64(32)
    indices = np.empty(run_count, np.uint64)  # Unsigned: no test for wrap-around.
    for i in range(sample_count):
        for r in range(run_count):  # floor(word * row_count / 2**64), in 32-bit halves.
            low_product = np.uint64(np.uint32(words[i, r])) * row_count
            indices[r] = ((words[i, r] >> shift) * row_count + (low_product >> shift)) >> shift
        for j in range(0, p, 2):  # Two adjacent columns share one address computation.
            first = Z[i, j]
            second = Z[i, j + 1] if j + 1 < p else eps[i]
            for r in range(run_count):
                index = indices[r]
                first[r] = rows[index, np.uint64(j)]
                second[r] = rows[index, np.uint64(j + 1)]
        for r in range(0 if p % 2 else run_count):
            eps[i, r] = rows[indices[r], np.uint64(p)]


@register_jitable
def _step_sfc64(state: State) -> tuple[np.int64, State]:
    """One step of the generator: a word, as a signed integer, and the next state."""
    a, b, c, counter = state
    word = a + b + counter
    rotated = (c << np.uint64(24)) | (c >> np.uint64(40))
    next_state = b ^ (b >> np.uint64(11)), c + (c << np.uint64(3)), rotated + word, counter + np.uint64(1)
    return np.int64(word), next_state


@compile_cached()
def fill_words(s: Stream, out: NDArray[np.int64]) -> None:
    """Fill `out` with 64 bits from each generator in turn. The rest of the last tile is discarded.

    The generators are independent, so the loop over them vectorises.
    """
    last_tile = np.empty(TILE_SIZE, np.int64)
    remainder = len(out) % TILE_SIZE
    for first in range(0, len(out), TILE_SIZE):
        tile = out[first : first + TILE_SIZE] if first + TILE_SIZE <= len(out) else last_tile
        for k in range(LANE_COUNT):
            state = s[k], s[LANE_COUNT + k], s[2 * LANE_COUNT + k], s[3 * LANE_COUNT + k]
            for row in range(TILE_SIZE // LANE_COUNT):
                tile[row * LANE_COUNT + k], state = _step_sfc64(state)
            s[k], s[LANE_COUNT + k], s[2 * LANE_COUNT + k], s[3 * LANE_COUNT + k] = state
    for k in range(remainder):
        out[len(out) - remainder + k] = last_tile[k]


@register_jitable(_nrt=False)
def _draw_word(s: Stream) -> np.int64:
    """One more word, from the first generator."""
    word, state = _step_sfc64((s[0], s[LANE_COUNT], s[2 * LANE_COUNT], s[3 * LANE_COUNT]))
    s[0], s[LANE_COUNT], s[2 * LANE_COUNT], s[3 * LANE_COUNT] = state
    return word


@register_jitable
def _convert_to_uniform(word: np.int64) -> float:
    """A uniform variate in (0, 1]."""
    return 0.5 - float(word >> 11) * 2.0**-53


@register_jitable
def _compute_density(nu: float, x: float) -> float:
    """The density, scaled to be 1 at x = 0."""
    return math.exp(-x * x / 2 if nu == math.inf else -(nu + 1) / 2 * math.log1p(x * x / nu))


def _invert_density(nu: float, height: float) -> float:
    exponential = -2 * math.log(height)
    return math.sqrt(exponential if nu == math.inf else nu * math.expm1(exponential / (nu + 1)))


@functools.lru_cache(maxsize=64)
def _build_ziggurat(nu: float) -> Layers:
    """Units, limits and heights. Layer i spans 0 < x < edges[i] and heights[i] < y < heights[i + 1].

    The tail starts at edges[1]. A word stands for x = word * units[i], and one below limits[i] in size for a
    point beneath the layer above.
    """
    total_area = math.sqrt(2 * math.pi) if nu == math.inf else math.sqrt(nu) * special.beta(nu / 2, 0.5)

    def stack_layers(r: float) -> tuple[list[float], list[float]]:
        """Stack layers over a tail that starts at r, until there are enough or they pass the peak."""
        heights = [0.0, _compute_density(nu, r)]
        area = float(r * heights[1] + total_area * special.stdtr(nu, -r))
        edges = [area / heights[1], r]
        while True:
            heights.append(heights[-1] + area / edges[-1])
            if heights[-1] >= 1 or len(edges) == LAYER_COUNT:
                return [*edges, 0.0], heights
            edges.append(_invert_density(nu, heights[-1]))

    low = 3.0
    high = 5 + 400 / nu
    while low < (r := (low + high) / 2) < high:  # Bisect until the top layer ends at the peak.
        low, high = (r, high) if stack_layers(r)[1][-1] >= 1 else (low, r)
    edges, heights = map(np.array, stack_layers(low))
    return edges / 2.0**63, (edges[1:] / edges[:-1] * 2.0**63).astype(np.int64), heights


@register_jitable(_nrt=False, error_model="numpy")
def _draw_tail_variate(stream: Stream, nu: float, r: float) -> float:
    """A variate conditioned to exceed r, by rejection from the radius of the bivariate distribution."""
    while True:
        exponential = -2 * math.log(_convert_to_uniform(_draw_word(stream)))
        square = r * r + (exponential if nu == math.inf else (r * r + nu) * math.expm1(exponential / nu))
        if _convert_to_uniform(_draw_word(stream)) ** 2 * (1 / (r * r) + 1 / nu) <= 1 / square + 1 / nu:
            return math.sqrt(square)


@register_jitable(_nrt=False)
def _propose_variate(word: np.int64, layers: Layers) -> tuple[float, np.int64, bool]:
    """A point x, its layer, and whether it is beneath the layer above, as over 99% of points are."""
    units, limits, _ = layers
    layer = word & (LAYER_COUNT - 1)
    return float(word) * units[layer], layer, abs(word) < limits[layer]


@register_jitable(_nrt=False, error_model="numpy")
def _draw_variate(word: np.int64, stream: Stream, nu: float, layers: Layers) -> float:
    """The ziggurat in full, starting from `word`."""
    units, _, heights = layers
    while True:
        x, layer, is_accepted = _propose_variate(word, layers)
        if is_accepted:
            return x
        if layer == 0:
            return math.copysign(_draw_tail_variate(stream, nu, units[1] * 2.0**63), x)
        height = heights[layer] + _convert_to_uniform(_draw_word(stream)) * (
            heights[layer + 1] - heights[layer]
        )
        if height <= _compute_density(nu, x):
            return x
        word = _draw_word(stream)


@compile_cached()
def _convert_to_student(out: Array, stream: Stream, nu: float, scale: float, layers: Layers) -> None:
    """Turn the words in `out` into variates. The inner loop holds no call, so the compiler unrolls it."""
    words = out.view(np.int64)
    i = np.uint64(0)
    one = np.uint64(1)
    size = np.uint64(len(out))  # Unsigned: no test for wrap-around.
    while i < size:
        is_accepted = True
        while is_accepted and i + np.uint64(8) < size:
            for _ in range(8):
                x, _, is_accepted = _propose_variate(words[i], layers)
                if not is_accepted:
                    break
                out[i] = scale * x
                i += one
        out[i] = scale * _draw_variate(words[i], stream, nu, layers)
        i += one


@compile_cached(error_model="numpy")
def _convert_to_pareto(out: Array, shape: float, scale: float) -> None:
    """Turn the words in `out` into variates, by inversion."""
    words = out.view(np.int64)
    for i in range(len(out)):
        out[i] = scale * (math.expm1(-math.log(_convert_to_uniform(words[i])) / shape) - 1 / (shape - 1))
