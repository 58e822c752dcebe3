import copy
import signal

import pytest
from hypothesis import settings

from sgdtail_runner import commands
from sgdtail_runner.execution.papermill_runner import execute_jobs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every command that the tests start from it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def execute_with_cache(tmp_path_factory):
    """`execute_jobs`, which starts a kernel only once for each notebook and parameter set."""
    cache = {}

    def execute_job(job, style):
        key = job.path.name, job.path.read_bytes(), repr(job.overrides), style
        if key not in cache:
            (cache[key],) = execute_jobs([job], tmp_path_factory.mktemp("execution"), style)
        return copy.deepcopy(cache[key])

    return lambda jobs, _, style=None: [execute_job(job, style) for job in jobs]


@pytest.fixture
def cached_execution(execute_with_cache, monkeypatch):
    """For tests of what happens to results, with notebooks that have no side effect."""
    monkeypatch.setattr(commands, "execute_jobs", execute_with_cache)
