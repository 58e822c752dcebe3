"""Find the last integer at which an expensive function is positive."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from ..validation import AccuracyError, validate_float, validate_integer

Excess = Callable[[int], float]
MAX_HORIZON = 10**300
MAX_SCANNED_HORIZONS = 20_000
_CONSECUTIVE_PROBES = 24


def steps_until(risk: Callable[[int], float], delta: float, most: int) -> float:
    """The smallest T from which your own `risk(T)` stays at or below `delta`, or inf if `most` are too few.

    The search descends from `most`, beyond which the risk must not rise again. It then probes the horizons
    above its candidate. Where the risk oscillates near `delta`, as with momentum or on a lattice, it
    evaluates every horizon, or raises AccuracyError if there are over 20,000. An isolated spike between
    two probes cannot be detected.

    Examples
    --------
    >>> sg.steps_until(lambda T: T / (T**2 + 100), delta=0.04, most=1000)  # Above delta from 6 to 19.
    20
    """
    log_delta = math.log(validate_float("delta", delta, 0, 1))
    most = validate_integer("most", most)

    @functools.cache
    def excess(T: int) -> float:
        return math.log(max(validate_float(f"risk({T})", risk(T), 0, brackets="[)"), 5e-324)) - log_delta

    return math.inf if excess(most) > 0 else find_last_positive(excess, most, most, most) + 1


def find_last_positive(excess: Excess, decreasing_from: int, resolution: int, dense_up_to: int = 0) -> int:
    """The last T with excess(T) > 0, or 0 if there is none. `excess` must decrease beyond `decreasing_from`.

    Answers above `resolution` are found to six digits. A candidate below `dense_up_to` is verified at the
    very next horizons, and a larger one from 5% above it.
    """
    if excess(decreasing_from) > 0:
        return _find_root(excess, decreasing_from, 8 * decreasing_from, resolution)
    grid = {round(decreasing_from * 0.8**k) for k in range(int(math.log(decreasing_from, 1.25)) + 1)} | {1}
    last = _search_probes(excess, sorted(grid), resolution)
    while True:
        offsets = {
            *range(1, _CONSECUTIVE_PROBES),
            *(round(1.15**k) for k in range(int(math.log(last + 99, 1.15)))),
        }
        nearby = {last + offset for offset in offsets if last < dense_up_to or offset > last // 20}
        probes = sorted(T for T in grid | nearby if last < T <= decreasing_from)
        later = _search_probes(excess, probes, resolution) or _scan_oscillation(excess, probes)
        if not later:
            return last
        last = later


def _search_probes(excess: Excess, probes: list[int], resolution: int) -> int:
    """The last root among ascending `probes`, with smooth humps between them, or 0 if none is found."""
    for i in reversed(range(len(probes) - 1)):
        below = probes[max(i - 1, 0)]
        current = probes[i]
        above = probes[i + 1]
        lower, higher = sorted([excess(above), excess(below)])
        # A concave hump rises above `current` by at most about as much again. Allow for 100 times that.
        if higher <= excess(current) <= 0 < excess(current) + 100 * (excess(current) - lower):
            current = _find_maximum(excess, below, above)
        if excess(current) > 0:
            return _find_root(excess, current, above, resolution)
    return 0


def _scan_oscillation(excess: Excess, probes: list[int]) -> int:
    """The last T with excess(T) > 0 where `probes` show repeated peaks near zero, or 0 if there is none."""
    values = [excess(T) for T in probes]
    peaks = [
        i
        for i in range(1, len(probes) - 1)
        if values[i - 1] < values[i] >= values[i + 1]
        and values[i] + min(2 * (values[i] - min(values[:i])), math.log(4)) > 0
    ]
    if len(peaks) < 2:
        return 0
    horizons = range(probes[min(peaks[-1] + 3, len(probes) - 1)], probes[0], -1)
    if horizons.start - horizons.stop > MAX_SCANNED_HORIZONS:
        raise AccuracyError(
            f"the risk oscillates near delta from T = {probes[0]} to {horizons.start}, and at most "
            f"{MAX_SCANNED_HORIZONS} horizons are scanned; evaluate the risk at the T that you plan to use"
        )
    return next((T for T in horizons if excess(T) > 0), 0)


def _find_maximum(excess: Excess, low: int, high: int) -> int:
    """The top of a single hump, by ternary search."""
    while high - low > max(2, low // 10**4):
        third = (high - low) // 3
        low, high = (low + third, high) if excess(low + third) < excess(high - third) else (low, high - third)
    return max(low, (low + high) // 2, high, key=excess)


def _find_root(excess: Excess, first: int, second: int, resolution: int) -> int:
    """The last T with excess(T) > 0 where it decreases, by the secant method in log T from two guesses."""
    low = 0
    high = MAX_HORIZON + 1
    iterates = [first, second]
    while True:
        for T in iterates[-2:]:
            low, high = (max(low, T), high) if excess(T) > 0 else (low, min(high, T))
        min_gap = 1 if low < resolution else low // 10**6 + 1
        if high - low <= min_gap:
            return low
        a, b = iterates[-2:]
        log_ratio = math.log(b / a)  # It rounds to 0 for neighbouring integers beyond 2**53.
        slope = (excess(b) - excess(a)) / log_ratio if log_ratio else 0.0
        max_move = math.log(b) + 3  # A step may at most square T.
        move = (
            max(-max_move, min(-excess(b) / slope, max_move))
            if slope < 0
            else math.copysign(max_move, excess(b))
        )
        guess = math.floor(math.exp(min(math.log(b) + move, math.log(MAX_HORIZON))))
        if not low <= guess <= high:
            guess = math.isqrt(max(low, 1) * high)
        iterates.append(max(low + min_gap, min(guess, high - min_gap)))
