import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import sgdtail_helpers as sg
from sgdtail_helpers.notebook.claims.comparison_summary import describe_comparison, serialize_values
from sgdtail_helpers.notebook.claims.formatting import format_box, format_headline
from sgdtail_helpers.notebook.claims.record import Claim
from sgdtail_helpers.notebook.claims.section import Section
from sgdtail_runner.check.csv_comparison import compare_csv


@pytest.mark.parametrize(
    "check, holds",
    [
        (sg.close([1, 2.001], [1, 2], rtol=1e-3), True),
        (sg.close([1, 2.003], [1, 2], rtol=1e-3), False),
        (sg.close(1e-200, 2e-200, rtol=0.1), False),
        (sg.close(np.nan, np.nan, atol=1), False),
        (sg.close(1, np.inf, rtol=1), False),
        (sg.close([], [], atol=1), False),
        (sg.at_most([1, 3], [2, 3]), True),
        (sg.at_most([1, 3.1], [2, 3]), False),
        (sg.at_most([], 1), False),
        (sg.counts_match([], 10, 0.1), False),
        (sg.at_least([2, np.nan], 1), False),
        (sg.at_least(0.5, 1), False),
        (sg.at_least(np.ma.masked_equal([2, 3], 3), 1), False),
        (sg.between([1, 5], 0, 4), False),
    ],
)
def test_comparison_holds_only_within_tolerance(check, holds):
    assert check.holds is holds


@pytest.mark.parametrize("expected", [0, 0.3, [0.3, 7]])
def test_description_omits_rounding_error(expected):
    one, other = (
        sg.close(np.add(expected, difference), expected, atol=1e-10) for difference in (1e-15, -3e-16)
    )
    assert describe_comparison(one) == describe_comparison(other)
    assert serialize_values(one) != serialize_values(other)


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=30), st.data())
def test_description_names_failing_entry(values, data):
    i = data.draw(st.integers(0, len(values) - 1))
    wrong = np.array(values)
    wrong[i] = data.draw(st.sampled_from([7, np.nan, np.inf]))
    for check in sg.close(wrong, values, atol=0.1), sg.at_most(wrong, 1), sg.between(wrong, -1, 1):
        assert describe_comparison(check).startswith(
            f"1 of {len(values)} values fail. The worst, number {i + 1},"
        )


@pytest.mark.parametrize(
    "check, closest",
    [
        (sg.at_most([1e-9, 1e-6, 1e-8], 1), "1e-06"),
        (sg.at_most([0.99996, 0.99999], 1), "0.99999"),
        (sg.at_least([1e9, 1e6], 1), "1e+06"),
        (sg.close([1.00001, 1.00003], 1, atol=1), "1.00003"),
    ],
)
def test_description_reports_smallest_margin(check, closest):
    assert f"The smallest margin is at {closest}," in describe_comparison(check)


def create_section(location=None):
    claims = []
    return Section(location, claims.append), claims


@pytest.mark.parametrize(
    "printed, corrected, applies, verdict, expected_text",
    [
        (2, 1, True, "differs", "The printed form fails"),
        (1, 1, True, "failed", "The printed form should fail, and does not"),
        (2, 2, True, "failed", "The corrected form should hold, and does not"),
        (np.nan, 1, True, "failed", "The printed form should fail, and does not"),
        (1, 2, False, "not applicable", "does not apply"),
    ],
)
def test_difference_checks_both_forms(printed, corrected, applies, verdict, expected_text):
    section, claims = create_section("Lemma 6")
    forms = {"printed": ("a", sg.close(printed, 1)), "corrected": ("b", sg.close(corrected, 1))}
    section.differs("s", **forms, effect="e", severity="misprint", applies=applies)
    assert claims[0].verdict == verdict and expected_text in claims[0].check


@pytest.mark.parametrize(
    "location, options, label",
    [
        ("Lemma 6", {}, "Replicated"),
        (None, {}, "Our finding"),
        (None, {"where": "Lemma 6", "source": "s", "reason": "r"}, "Replicated"),
        ("Lemma 6", {"kind": "extension"}, "Our finding"),
        (None, {"kind": "code"}, "Our tools checked"),
    ],
)
def test_only_paper_claims_are_labelled_replicated(location, options, label):
    section, claims = create_section(location)
    section.claim("One is one.", sg.close(1, 1), **options)
    assert (claims[0].verdict, format_headline(claims[0])) == ("replicated", f"**✓ {label}.** One is one.")
    assert Claim(**claims[0].to_dict()) == claims[0]


def test_box_is_collapsed_unless_failed_and_escapes_html():
    section, claims = create_section()
    for value in 1, 2:
        section.claim("$a < b$ and </details>", sg.close(value, 1))
    assert ["<details open>" in format_box(claim) for claim in claims] == [False, True]
    assert "$a < b$ and &lt;/details>" in format_box(claims[0])


def test_inapplicable_check_is_not_evaluated():
    section, claims = create_section()
    section.claim("s", lambda: 1 / 0, applies=False)
    assert claims[0].verdict == "not applicable"


@given(st.integers(1, 300), st.floats(0, 1))
def test_counts_match_false_alarm_rate_is_at_most_1e_minus_6(runs, probability):
    check = sg.counts_match(0, runs, probability)
    low, high = check.arrays["low"][0], check.arrays["high"][0]
    rejected = [k for k in range(runs + 1) if not low <= k <= high]
    assert (
        sum(math.comb(runs, k) * probability**k * (1 - probability) ** (runs - k) for k in rejected) <= 1e-6
    )


def test_counts_match_rejects_probability_error_of_10_percent():
    assert sg.counts_match([10_000], 10**6, 0.01).holds
    assert not sg.counts_match([10_000], 10**6, 0.011).holds
    assert sg.counts_match([10_000], 10**6, 0, up_to=0.011).holds


def test_log_grid_returns_integers_and_validates_bounds():
    assert sg.log_grid(1, 1e18, 3).tolist() == [1, 10**9, 10**18]
    assert sg.log_grid(1, 3, 1e2).tolist() == [1, 2, 3]
    for first, last, name in (1, 1e20, "last"), (0, 10, "first"), (1, math.nan, "last"):
        with pytest.raises(ValueError, match=f"^{name} must be a number in"):
            sg.log_grid(first, last, 5)


def test_error_bars_are_clopper_pearson_intervals():
    ax = Figure().subplots()
    sg.plot_counts(ax, [1, 2], [10, 0], 10)
    (bar,) = ax.collections[0].get_segments()
    np.testing.assert_allclose(
        bar, [[1, 0.025**0.1], [1, 1]]
    )  # With 10 of 10, the limit solves p^10 = 0.025.


def test_rare_event_error_bar_has_full_precision():
    ax, runs = Figure().subplots(), 200_000
    sg.plot_counts(ax, [1], [1], runs)
    low = -math.expm1(math.log(0.975) / runs)  # One hit or more has the chance 1 - (1 - p)^runs = 0.025.
    assert ax.collections[0].get_segments()[0][0, 1] == pytest.approx(low, rel=1e-11, abs=0)


def test_matches_published_rejects_small_offset():
    delta = np.linspace(0.001, 0.2, 50)
    assert sg.matches_published("fig1_solid", delta, -100 * np.log(delta)).holds  # The caption's formula.
    assert not sg.matches_published("fig1_solid", delta, -100 * np.log(delta) + 0.07).holds


@pytest.mark.parametrize(
    "stored, fresh, same",
    [
        ("1\n1e-200", "1.000000009\n1e-200", True),
        ("1\n1e-200", "1.00000002\n1e-200", False),
        ("1\n1e-200", "1\n1.0000001e-200", False),
        ("1\n-1\n1e-17", "1\n-1\n-2e-17", True),
        ("1\nnan", "1\n2", False),
        ("1\n2", "1", False),
    ],
)
def test_csv_comparison_uses_eight_digits(tmp_path, stored, fresh, same):
    (tmp_path / "a").write_text(f"y\n{stored}\n")
    (tmp_path / "b").write_text(f"y\n{fresh}\n")
    assert (compare_csv(tmp_path / "a", tmp_path / "b") is None) is same


@pytest.mark.parametrize("where", ["figure 1", "Figure 5", "Figure 1 caption"])
def test_unknown_location_is_rejected_with_valid_locations(where):
    section, _ = create_section()
    forms = {"printed": ("a", sg.close(2, 1)), "corrected": ("b", sg.close(1, 1))}
    for call in (
        lambda: section.claim("s", sg.close(1, 1), where=where),
        lambda: section.differs("s", **forms, effect="e", where=where),
        lambda: create_section(where),
    ):
        with pytest.raises(ValueError, match=f"one of Introduction, .*Figure 1, .*; got '{where}'"):
            call()


@pytest.mark.parametrize("check", [True, np.ones(3).all(), lambda: 1 < 2])
def test_boolean_check_is_rejected_with_comparison_names(check):
    section, _ = create_section()
    with pytest.raises(ValueError, match="check must be the result of sg.close, sg.at_most"):
        section.claim("s", check)
    with pytest.raises(ValueError, match="printed must be the result of sg.close"):
        section.differs("s", printed=("a", check), corrected=("b", sg.close(1, 1)), effect="e")


@pytest.mark.parametrize("values", [(9, 1), (1, 9)])
def test_failed_claim_is_not_hidden_by_same_statement(values):
    nb = sg.Notebook("demo", {})
    for x in values:
        nb.claim("Small.", sg.at_most(x, 2))
    with pytest.raises(AssertionError, match="failed claims: Small."):
        nb.verdict()
