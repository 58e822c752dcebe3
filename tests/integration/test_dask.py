"""A seed gives the same result on a real Dask cluster of two processes as in one thread."""

import numpy as np
import pytest
from distributed import Client, LocalCluster

import sgdtail_helpers as sg


@pytest.fixture(scope="module")
def client():
    addresses = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize(
    ("model", "T", "runs"),
    [
        (sg.LinearModel(np.eye(3) + 0.5, sg.StudentT(3), batch=4), 200, 5000),
        (sg.MeanModel(sg.StudentT(3)), 10**7, 2),  # Each run passes through more than one task.
    ],
)
def test_dask_result_equals_single_thread_result(client, model, T, runs):
    expected = sg.simulate(model, sg.StepSize(), T, runs, seed=3, workers=1)
    for workers in client.get_executor(), client:
        before = len(client.get_task_stream())
        np.testing.assert_array_equal(
            sg.simulate(model, sg.StepSize(), T, runs, 3, workers=workers), expected
        )
        assert len(client.get_task_stream()) > before
