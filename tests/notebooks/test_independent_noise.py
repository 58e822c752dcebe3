"""The functions of beyond_independent_noise, on input unlike its example."""

import numpy as np
import pandas as pd
import pytest

import sgdtail_helpers as sg
from tests.support.in_process import load_definitions

notebook = load_definitions("beyond_independent_noise")


def test_model_has_coefficient_in_original_units():
    a = np.tile([0.001, 0.002, 0.004], 2)
    b = np.repeat([10, 30], 3)
    data = pd.DataFrame({"b": b, "price": 7 - 2000 * a + 0.5 * b, "town": "North", "a": a})
    data.loc[6] = [20, np.nan, "South", 0.003]
    model, unit = notebook.create_model(data, "price", ["a", "b"])
    assert unit * model.theta_star[0] == pytest.approx(-2000)


def test_linearisation_matches_forward_recursion():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 3)) / 2
    model = sg.ResampledModel(X, rng.normal(size=40))
    gradient_noises = rng.normal(size=(25, 3))
    step = sg.StepSize(0.2, 0.6)
    path = [-model.theta_star]
    for t, noise in enumerate(gradient_noises, 1):
        path.append(path[-1] + step(t) * (noise - X.T @ X / 40 @ path[-1]))
    bias, h = notebook.compute_bias_and_weights(model, step, 25)
    assert bias + np.sum(h * gradient_noises) == pytest.approx(np.mean(path[1:], axis=0)[0])
