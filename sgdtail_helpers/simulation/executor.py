"""Execution of blocks in a thread pool, or on any executor."""

import collections
import itertools
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import cast

from ..resource_limits import count_processors
from ..validation import validate_integer
from .blocks import Block

ProgressCallback = Callable[[int, Block, int], None]
_MAX_PENDING_TASKS = 1024  # Submitted at once to an executor, whose size is unknown.


def run_blocks(
    blocks: Iterable[Block], T: int, workers: int | Executor | None, on_progress: ProgressCallback
) -> None:
    """Advance every block to step T. Each task is followed by `on_progress(index, block, steps)` here."""
    if hasattr(workers, "submit"):
        return _run_on_executor(cast(Executor, workers), _MAX_PENDING_TASKS, blocks, T, on_progress)
    try:
        thread_count = count_processors() if workers is None else validate_integer("workers", workers)
    except ValueError:
        raise ValueError(f"workers must be a positive integer or an Executor; got {workers!r}") from None
    if thread_count > 1:
        with ThreadPoolExecutor(thread_count) as pool:
            return _run_on_executor(pool, 2 * thread_count, blocks, T, on_progress)
    for index, block in enumerate(blocks):  # A single worker would only contend with this thread for the GIL.
        while (previous_t := block.t) < T:
            block = block.run_task(T)
            on_progress(index, block, block.t - previous_t)


def _run_on_executor(
    executor: Executor, max_pending: int, blocks: Iterable[Block], T: int, on_progress: ProgressCallback
) -> None:
    """Keep up to `max_pending` tasks submitted. After an error or Ctrl-C, cancel those not yet started."""
    unsubmitted = enumerate(blocks)
    pending: collections.deque[tuple[int, int, Future[Block]]] = collections.deque()
    try:
        while True:
            for index, block in itertools.islice(unsubmitted, max_pending - len(pending)):
                pending.append((index, block.t, executor.submit(Block.run_task, block, T)))
            if not pending:
                return
            index, previous_t, future = pending.popleft()  # Tasks have equal sizes, so the oldest ends first.
            block = future.result()
            on_progress(index, block, block.t - previous_t)
            if block.t < T:
                pending.append((index, block.t, executor.submit(Block.run_task, block, T)))
    finally:
        for *_, future in pending:
            future.cancel()
