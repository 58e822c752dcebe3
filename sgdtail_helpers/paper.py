"""The paper: how to cite it, its locations, and the reading order of the notebooks."""

AUTHORS = "Zhipeng Lou, Wanrong Zhu and Wei Biao Wu"
TITLE = "Beyond Sub-Gaussian Noises: Sharp Concentration Analysis for Stochastic Gradient Descent"
JOURNAL = "Journal of Machine Learning Research 23 (2022), 1–22"
URL = "https://jmlr.org/papers/v23/21-0560.html"

# In the paper's order. A claim's `where` starts with one of these.
LOCATIONS = [
    "Introduction", "Complexity (1)", "Complexity (2)", "Figure 1", "Assumption 1", "Assumption 2",
    "Remark 1", "Section 3.1", "Theorem 2", "Remark 3", "Theorem 4", "Remark 5", "Section 3.2", "Lemma 6",
    "Lemma 7", "Section 4", "Proposition 8", "Proposition 9", "Section 4.2", "Section 4.3", "Figure 2",
    "Lemma 10", "Lemma 11", "Lemma 12", "Section 5.2", "Lemma 13", "Section 5.3", "Section 5.5", "Figure 3",
    "Section 5.6", "Figure 4", "Section 6",
]  # fmt: skip
RESULTS = [
    location for location in LOCATIONS if not location.startswith(("Introduction", "Assumption", "Section"))
]
FIGURES = [result for result in RESULTS if result.startswith("Figure")]
STATEMENTS = [result for result in RESULTS if result not in FIGURES]

# A notebook that is not listed comes after these.
READING_ORDER = [
    "00_start_here",
    "figure2_exact_deviation",
    "proposition9_exact_asymptotics",
    "figure3_orders",
    "figure4_negligibility",
    "proposition8_nagaev_bound",
    "remark5_two_regimes",
    "figure1_sample_complexity",
    "assumption1_any_noise",
    "theorem2_decaying_step",
    "theorem4_constant_step",
    "lemma10_11_classical_inequalities",
    "lemma12_batch_size",
    "lemma6_initial_point",
    "lemma7_summed_noise",
    "lemma13_conditional_variance",
    "theorem2_mended",
    "theorem2_regression_proof",
    "beyond_explorer",
    "beyond_how_many_steps",
    "beyond_robust_sgd",
    "beyond_your_own_problem",
    "beyond_the_largest_residual",
    "beyond_independent_noise",
]


def get_paper_order(location: str) -> int:
    """A key that sorts locations into the paper's order, with unknown ones last."""
    return LOCATIONS.index(location) if location in LOCATIONS else len(LOCATIONS)


def get_reading_order(name: str) -> tuple[int, str]:
    """A key that sorts the names of notebooks."""
    index = READING_ORDER.index(name) if name in READING_ORDER else len(READING_ORDER)
    return index, name
