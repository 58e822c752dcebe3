"""The output of `sgdtail steps`."""

import argparse
import dataclasses
import json
import math
from typing import Any

import numpy as np

from sgdtail_helpers.noise import Gaussian, StudentT
from sgdtail_helpers.planning.mean_model import estimate_steps, risk, steps_needed
from sgdtail_helpers.steps import StepSize
from sgdtail_helpers.validation import AccuracyError, InputError
lazy from sgdtail_helpers.regression.estimate import estimate_regression_steps
lazy from sgdtail_helpers.regression.table import select_columns

lazy from .table_file import read_table

_MEAN_DEFAULTS = {"nu": 3.0, "scale": 1.0, "start": 0.0}
_REGRESSION_OPTIONS = ["response", "regressors", "decimal"]
_BOUNDS = [("proposition8", "Proposition 8:", "nagaev"), ("chebyshev", "Chebyshev:", "chebyshev")]


def format_steps_report(args: argparse.Namespace) -> str:
    """The output for the regression on `--data`, or else for the mean model."""
    inapplicable = _REGRESSION_OPTIONS if args.data is None else _MEAN_DEFAULTS
    for name in inapplicable:
        if getattr(args, name) is not None:
            raise InputError(
                f"--{name} {'requires' if args.data is None else 'cannot be combined with'} --data"
            )
    try:
        step = StepSize(args.eta0, args.alpha)
        if args.data is not None:
            return _format_regression_report(args, step)
        options = {name: getattr(args, name) for name in _MEAN_DEFAULTS if getattr(args, name) is not None}
        return _format_mean_report(args.tolerance, args.delta, step, args.json, **_MEAN_DEFAULTS | options)
    except (ValueError, AccuracyError) as error:
        raise InputError(error) from None


def _format_regression_report(args: argparse.Namespace, step: StepSize) -> str:
    if args.response is None or args.regressors is None:
        raise InputError("--data requires --response and --regressors")
    cells = read_table(args.data)
    table = select_columns(cells, [args.response, *args.regressors], args.decimal or ".")
    table = table[cells.notna().any(axis="columns").to_numpy()]  # Spreadsheets export empty rows.
    if len(table) > 2 and np.allclose(table.iloc[:-1].sum(), table.iloc[-1], rtol=1e-6, atol=0):
        raise InputError(f"the last row of {args.data} is the total of the other rows: remove it")
    result = estimate_regression_steps(
        table, table.columns[0], table.columns[1:], args.tolerance, args.delta, step
    )
    return json.dumps(dataclasses.asdict(result)) if args.json else str(result)


def _format_mean_report(
    tolerance: float, delta: float, step: StepSize, as_json: bool, nu: float, scale: float, start: float
) -> str:
    noise = StudentT(nu, scale)
    T = steps_needed(tolerance, delta, step, noise, start)
    answer: dict[str, Any] = {"steps": T, "risk": risk(T, tolerance, step, noise, start)}
    lines = {"Exact:": f"{_format_steps(T)}, whose risk is {answer['risk']:.6g}"}
    try:
        clt = steps_needed(tolerance, delta, step, Gaussian(noise.std()), start)
        answer |= {"clt_steps": clt, "clt_risk": risk(clt, tolerance, step, noise, start)}
        lines["CLT:"] = (
            f"{_format_steps(clt)} by the finite-T variance, whose true risk is {answer['clt_risk']:.2g}"
        )
    except ValueError as error:  # With nu near 2 the variance is huge, and the CLT asks for far too much.
        answer |= {"clt_steps": None, "clt_risk": None}
        lines["CLT:"] = str(error)
    for key, label, bound in _BOUNDS:
        estimate = float(f"{estimate_steps(tolerance, delta, step, noise, start, bound):.3g}")
        answer[f"{key}_steps"] = estimate if math.isfinite(estimate) else None
        lines[label] = f"about {_format_steps(estimate, '.3g')}, by {bound.title()}'s inequality"
    if as_json:
        assumptions = {"nu": nu, "scale": scale, "eta0": step.eta0, "alpha": step.alpha, "start": start}
        return json.dumps(answer | {"assumptions": assumptions})
    assumption_lines = {
        "Model:": "SGD estimates a mean, one sample a step, and averages every iterate",
        "Noise:": f"Student's t, nu = {nu:.15g}, times {scale:.15g} (standard deviation {noise.std():.4g})",
        "Step size:": f"{step.eta0:.15g} t^-{step.alpha:.15g}",
        "Start:": f"theta_0 - theta* = {start:.15g}" if start else "theta_0 = theta*",
    }
    goal = f"For P(|average - theta*| > {tolerance:.15g}) to stay at or below {delta:.15g}:"
    return "\n".join([goal, *_align_lines(lines), "Assuming:", *_align_lines(assumption_lines)])


def _format_steps(number: float, format_spec: str = "") -> str:
    return f"{number:{format_spec}} {'step' if number == 1 else 'steps'}"


def _align_lines(lines: dict[str, str]) -> list[str]:
    return [f"  {label:<16}{text}" for label, text in lines.items()]
