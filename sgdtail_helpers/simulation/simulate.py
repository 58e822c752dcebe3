"""Independent runs of averaged mini-batch SGD."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor

import numpy as np
from numpy.typing import ArrayLike

from ..progress import create_progress_bar
from ..steps import StepSize, validate_step_size
from ..validation import Array, validate_float, validate_integer
from . import kernels, sampler
from .blocks import MAX_GROUP_WIDTH, MAX_TASK_SIZE, Block, fill_samples, get_samples_per_chunk
from .executor import run_blocks
from .models import MAX_ENTRIES, Model, ResampledModel, validate_model
from .stability import reject_overflow, validate_contraction

MAX_RESULTS = 10**9
_TARGET_BLOCK_COUNT = 64  # Unless a block would draw under _MIN_BLOCK_SIZE or over MAX_TASK_SIZE numbers.
_MIN_BLOCK_SIZE = 2**21


def simulate(
    model: Model,
    step: StepSize,
    T: int,
    runs: int,
    seed: int = 0,
    start: ArrayLike | None = None,
    workers: int | Executor | None = None,
    clip: float | None = None,
) -> Array:
    """The error of the average of theta_1, ..., theta_T in independent runs of recursion (3).

    Parameters
    ----------
    model : a `LinearModel`, `MeanModel` or `ResampledModel`
    step : the step sizes
    T, runs : the number of steps in a run, and of runs
    seed : a non-negative integer. The result is independent of `workers`.
    start : theta_0 - theta*, as a p-vector or one number for every coordinate. Zero by default.
    workers : a number of threads, or a `concurrent.futures` executor. By default, one thread per processor.
    clip : a bound on the Euclidean norm of the mini-batch gradient, which is scaled down to it

    Returns
    -------
    An array of shape (runs, p). A step size at which SGD diverges raises ValueError.

    Examples
    --------
    >>> errors = sg.simulate(sg.MeanModel(sg.Gaussian()), sg.StepSize(1, alpha=0), T=100, runs=10_000)
    >>> print(errors.shape, f"{errors.std():.2f}")  # The mean of 100 samples.
    (10000, 1) 0.10
    """
    validate_model(model)
    validate_step_size(step)
    T = validate_integer("T", T, 1, 2**53)
    runs = validate_integer("runs", runs, 1, MAX_RESULTS // model.p)
    seed = validate_integer("seed", seed, 0)
    theta0 = model.transform_vector("start", start)
    max_norm = math.inf if clip is None else validate_float("clip", clip, 0, brackets="(]")
    if max_norm == math.inf:  # A clipped step has a bounded length, so it cannot diverge.
        validate_contraction(model, step, T)

    with create_progress_bar(runs * T, "SGD steps") as bar:
        return next(iterate_errors(model, step, [T], runs, seed, theta0, workers, max_norm, bar.update))


def iterate_errors(
    model: Model,
    step: StepSize,
    horizons: Sequence[int],
    runs: int,
    seed: int,
    start: Array,
    workers: int | Executor | None,
    clip: float,
    on_progress: Callable[[int], object],
) -> Iterator[Array]:
    """The result of `simulate` at each of the ascending `horizons` of the same runs, for valid arguments.

    Every item is the same array, overwritten. `on_progress` receives the number of new steps in all runs.
    """
    is_cache_bound = isinstance(model, ResampledModel) and model.p > 16  # Half the width is then faster.
    group_count = math.ceil(runs / MAX_GROUP_WIDTH * (1 + is_cache_bound))
    width = min(runs, 8 * math.ceil(runs / group_count / 8))  # Whole SIMD vectors. Surplus runs are dropped.
    group_cost = horizons[-1] * model.batch * (model.p + 1) * width
    groups_per_block = max(group_count // _TARGET_BLOCK_COUNT, _MIN_BLOCK_SIZE // group_cost)
    groups_per_block = max(1, min(groups_per_block, MAX_TASK_SIZE // group_cost))
    starts = np.broadcast_to(start[:, None], (group_count, model.p, width))
    blocks: Iterable[Block] = (
        Block(model, step, clip, starts[first : first + groups_per_block], sampler.create_stream(seed, index))
        for index, first in enumerate(range(0, group_count, groups_per_block))
    )
    errors = np.empty((runs, model.p))
    paused_blocks: dict[int, Block] = {}

    def store_progress(index: int, block: Block, step_count: int) -> None:
        rows = errors[index * groups_per_block * width : (index + 1) * groups_per_block * width]
        reject_overflow(step, block.total)
        on_progress(step_count * len(rows))
        if block.t == T:
            means = block.total / T
            if model.basis is not None:
                kernels.multiply_in_place(model.basis, means)
            rows[:] = means.swapaxes(1, 2).reshape(-1, model.p)[: len(rows)]
            if horizons[-1] > T:
                paused_blocks[index] = block

    for T in horizons:
        run_blocks(blocks, T, workers, store_progress)
        yield errors
        blocks = [paused_blocks[index] for index in sorted(paused_blocks)]


def draw(model: Model, T: int, seed: int = 0) -> tuple[Array, Array]:
    """The data that `simulate(model, step, T, runs=1, seed=seed)` consumes: X (T, B, p) and eps (T, B).

    Examples
    --------
    >>> X, eps = sg.draw(sg.LinearModel([[1, 0], [0, 1]], sg.StudentT(3), batch=8), T=50)
    >>> X.shape, eps.shape
    ((50, 8, 2), (50, 8))
    """
    validate_model(model)
    T = validate_integer("T", T, 1, MAX_ENTRIES // (model.batch * model.p))  # The run is held in memory.
    stream = sampler.create_stream(validate_integer("seed", seed, 0), 0)
    Z = np.empty((T * model.batch, model.p, 1))
    eps = np.empty(T * model.batch)
    chunk = get_samples_per_chunk(model, 1)
    for first in range(0, len(eps), chunk):
        fill_samples(stream, model, Z[first : first + chunk], eps[first : first + chunk, None])
    X = Z.reshape(T, -1, model.p) * model.scales
    return X if model.basis is None else X @ model.basis.T, eps.reshape(T, -1)
