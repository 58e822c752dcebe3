"""Blocks of runs. A block is a small value that any worker can advance and return."""

import copy

import numpy as np

from ..steps import StepSize
from ..validation import Array
from . import kernels, sampler
from .models import IndependentNoiseModel, Model, ResampledModel

MAX_GROUP_WIDTH = 128  # Runs in a group, which advance in parallel.
_CHUNK_SIZE = 2**17  # Numbers drawn at a time, so that they fit in the CPU cache.
MAX_TASK_SIZE = 2**27  # Numbers in one task: a fraction of a second, which bounds the delay after Ctrl-C.


def get_samples_per_chunk(model: Model, runs: int) -> int:
    """How many samples are drawn at a time for each of `runs` runs."""
    return max(1, _CHUNK_SIZE // (runs * (model.p + 1)))


def fill_samples(stream: sampler.Stream, model: Model, Z: Array, eps: Array) -> None:
    """Fill the contiguous arrays Z[sample, coordinate, run] and eps[sample, run] with new data."""
    if isinstance(model, ResampledModel):
        sampler.fill_rows(stream, model.rows, Z, eps)
    elif isinstance(model, IndependentNoiseModel):
        sampler.fill_noise(stream, model.noise, eps.reshape(-1))
        fill_design(stream, model, Z)


def fill_design(stream: sampler.Stream, model: IndependentNoiseModel, Z: Array) -> Array:
    """Fill Z with X in the model's basis and before its scales. The last axis but one is the coordinate."""
    sampler.fill_design(stream, model.design, Z.reshape(-1))
    if model.mixing is not None:
        kernels.multiply_in_place(model.mixing, Z.reshape(-1, *Z.shape[-2:]))
    return Z


def _allocate_aligned(size: int) -> Array:
    """An empty array that starts on a cache line. The loops are a third slower on one that does not."""
    buffer = np.empty(size + 8)
    return buffer[-buffer.ctypes.data % 64 // 8 :][:size]


class Block:
    """Groups of runs from `start[group, coordinate, run]`, with their own random `stream`.

    Each run has consumed `sample_count` samples. `theta` is its error in the model's basis, and `total` the
    sum of that over the steps.
    """

    def __init__(
        self, model: Model, step: StepSize, clip: float, start: Array, stream: sampler.Stream
    ) -> None:
        self.model = model
        self.step = step
        self.clip = clip
        self.stream = stream
        self.sample_count = 0
        self.states = np.zeros((len(start), 3, *start.shape[1:]))
        self.theta[:] = start

    @property
    def theta(self) -> Array:
        return self.states[:, 0]

    @property
    def total(self) -> Array:
        return self.states[:, 1]

    @property
    def t(self) -> int:
        return self.sample_count // self.model.batch

    def run_task(self, T: int) -> Block:
        """A copy advanced by one task towards step T. `self` is unchanged, so a task can be retried."""
        block = copy.copy(self)
        model = self.model
        groups, p, runs = self.theta.shape
        block.states = _allocate_aligned(self.states.size).reshape(self.states.shape)
        block.stream = self.stream.copy()
        block.states[:] = self.states
        end = T * model.batch
        chunk = get_samples_per_chunk(model, runs)
        groups_per_call = max(1, chunk // end)
        buffer = _allocate_aligned(chunk * runs * (p + 1))
        cost = groups * max(runs, 16) * (p + 1)  # A narrow group is barely faster.
        while block.sample_count < end and (block.sample_count - self.sample_count) * cost < MAX_TASK_SIZE:
            samples = min(chunk, end - block.sample_count)
            pending_samples = block.sample_count % model.batch
            eta = self.step(block.t + np.arange(1.0, (pending_samples + samples) // model.batch + 1))
            for first in range(0, groups, groups_per_call):
                states = block.states[first : first + groups_per_call]
                size = len(states) * samples * runs
                eps = buffer[:size].reshape(-1, samples, runs)
                Z = buffer[size : size * (p + 1)].reshape(-1, samples, p, runs)
                fill_samples(block.stream, model, Z.reshape(-1, p, runs), eps.reshape(-1, runs))
                kernels.advance_runs(
                    Z, model.scales, eps, eta, model.batch, pending_samples, self.clip, states
                )
            block.sample_count += samples
        return block
