"""How often does averaged SGD miss? Helpers for a replication of Lou, Zhu and Wu (JMLR 2022).

New here? Run `sgdtail copy class` in a terminal, and open class/00_start_here.ipynb. Or try:

>>> import sgdtail_helpers as sg
>>> sg.steps_needed(tolerance=0.1, delta=1e-6)  # For a mean under heavy-tailed noise.
51181

The main names follow. `sg.name?` explains each, with an example.

Noise       StudentT, Gaussian, Pareto, and Empirical for your own data
Steps       StepSize, and weights for the coefficient of each noise in the error
Tails       WeightedSum, the exact distribution of that error
Planning    risk, steps_needed, estimate_steps
Regression  LinearModel, ResampledModel, simulate, conditional_tail, estimate_regression_steps
"""

# Each name is imported on first use, so only simulations import numba.
lazy from .formulas import nagaev_bound, one_jump, truncation_bound, upsilon
lazy from .noise import Empirical, Gaussian, Pareto, StudentT
lazy from .notebook.claims.comparisons import at_least, at_most, between, close, counts_match
lazy from .notebook.figures.counts import plot_counts
lazy from .notebook.figures.grids import log_grid
lazy from .notebook.figures.published_curves import matches_published, plot_published, published
lazy from .notebook.notebook import Notebook
lazy from .planning.mean_model import estimate_steps, risk, steps_needed
lazy from .planning.search import steps_until
lazy from .regression.estimate import estimate_regression_steps
lazy from .simulation.conditional import conditional_tail
lazy from .simulation.conditional_sum import conditional_weights
lazy from .simulation.models import LinearModel, MeanModel, ResampledModel
lazy from .simulation.simulate import draw, simulate
lazy from .steps import StepSize, coarse_weights, start_factor, sum_of_squared_weights, weights
lazy from .tails.reference import reference_sf
lazy from .tails.weighted_sum import WeightedSum
lazy from .validation import AccuracyError

__all__ = [name for name in dir() if not name.startswith("_")]
