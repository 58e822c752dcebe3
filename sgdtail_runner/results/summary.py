"""The verdict on the paper: a row for each of its results, its differences, and a summary in words."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sgdtail_helpers.notebook.claims.record import Claim
from sgdtail_helpers.notebook.claims.verdict import (
    AS_PRINTED,
    BASES,
    COMPUTED,
    FAILED,
    PARTLY_TESTED,
    PROVED_HERE,
    PROVED_IN_PAPER,
    UNTESTED,
    VERDICTS,
    compute_verdict,
)
from sgdtail_helpers.paper import FIGURES, RESULTS, STATEMENTS

from .originals import is_original, is_replacement
from .result import Result, collect_claims

CAVEAT = "Numerical checks are evidence, not proof."
KIND_HEADINGS = {
    "paper": "Statements of the paper",
    "extension": "Our own findings",
    "code": "Checks of our tools",
}
RESULT_DESCRIPTIONS = {
    "Complexity (1)": "the steps needed, by Markov's inequality",
    "Complexity (2)": "the steps needed, by the paper's bound",
    "Remark 1": "Gaussian regressors need smaller batches",
    "Theorem 2": "the tail bound for regression, with decaying steps",
    "Remark 3": "the bound on the norm of the error",
    "Theorem 4": "the tail bound with a constant step",
    "Remark 5": "the error at a given confidence, and its two regimes",
    "Lemma 6": "the bound on the effect of the initial point",
    "Lemma 7": "the bound on the effect of the noise",
    "Proposition 8": "a bound with explicit constants, for a mean",
    "Proposition 9": "the tail is a Gaussian term plus a one-jump term",
    "Lemma 10": "Burkholder's inequality",
    "Lemma 11": "Nagaev's inequality",
    "Lemma 12": "a large batch has nearly the true covariance",
    "Lemma 13": "the conditional variance concentrates",
    "Figure 1": "the two terms of (2)",
    "Figure 2": "two approximations over the exact tail",
    "Figure 3": "the decay of the variance and of the initial error",
    "Figure 4": "the largest term's fraction of the variance",
}
SEVERITY_HEADINGS = {
    "substantive": "Substantive differences",
    "gap": "Gaps in proofs",
    "misprint": "Misprints and omitted conditions",
}


@dataclass(frozen=True)
class Row:
    """A result of the paper. `notebook` determines its verdict. `tested` and `untested` are Markdown."""

    result: str
    verdict: str
    notebook: str | None
    tested: str
    untested: str
    differences: list[int]
    basis: str | None
    gaps: list[int]


@dataclass(frozen=True)
class Difference:
    number: int
    severity: str
    claims: list[Claim]  # One for each location that shows it.


def collect_differences(results: Sequence[Result]) -> list[Difference]:
    """Sorted by severity. One without a number takes the next unused one."""
    claims_by_statement: dict[str, list[Claim]] = {}
    for claim in collect_claims(results):
        if claim.kind == "paper" and claim.verdict == "differs":
            claims_by_statement.setdefault(claim.statement, []).append(claim)
    unused_numbers = itertools.count(
        1 + max((claims[0].number or 0 for claims in claims_by_statement.values()), default=0)
    )
    numbered = [
        Difference(claims[0].number or next(unused_numbers), claims[0].severity or "misprint", claims)
        for claims in claims_by_statement.values()
    ]
    return sorted(
        numbered,
        key=lambda difference: (list(SEVERITY_HEADINGS).index(difference.severity), difference.number),
    )


def build_rows(results: Sequence[Result]) -> list[Row]:
    """A row for every result. One has a verdict only if a notebook reached its conclusion about it."""
    claims = collect_claims(results)
    locations = {
        each.number: {claim.location for claim in each.claims} for each in collect_differences(results)
    }
    table = []
    for name in RESULTS:
        scopes = [scope for result in results for scope in result.scopes if scope["result"] == name]
        final = [scope for scope in scopes if scope["final"]]
        verdict = compute_verdict(name, claims)
        if not final and verdict not in (FAILED, UNTESTED):
            verdict = PARTLY_TESTED
        table.append(
            Row(
                name,
                verdict,
                notebook=(final or scopes)[0]["notebook"] if scopes else None,
                tested="; ".join(dict.fromkeys(scope["tested"] for scope in scopes)),
                untested="; ".join(dict.fromkeys(scope["untested"] for scope in scopes)),
                differences=sorted(number for number in locations if name in locations[number]),
                basis=final[0]["basis"]
                if final and verdict not in (FAILED, PARTLY_TESTED, UNTESTED)
                else None,
                gaps=sorted({number for scope in scopes for number in scope["gaps"]} & locations.keys()),
            )
        )
    return table


def summarize_verdicts(results: Sequence[Result]) -> str:
    """It begins by saying so if the run failed or did not cover the paper."""
    verdicts = {row.result: row.verdict for row in build_rows(results)}
    if failed := [result.name for result in results if result.error]:
        opening = f"Failed run ({', '.join(failed)})."
    elif {PARTLY_TESTED, UNTESTED} & {*verdicts.values()}:
        opening = "Partial run."
    elif {*verdicts.values()} == {AS_PRINTED}:
        opening = "The paper replicates."
    else:
        opening = "The paper replicates, with corrections."
    statements = _format_counts([verdicts[name] for name in STATEMENTS])
    figures = _format_counts([verdicts[name] for name in FIGURES])
    return (
        f"{opening} Of the paper's {len(STATEMENTS)} statements, {statements}. "
        f"Of its {len(FIGURES)} figures, {figures}."
    )


def has_tested_paper(results: Sequence[Result]) -> bool:
    """Whether an original notebook among `results` tested a result of the paper."""
    return any(row.verdict != UNTESTED for row in build_rows(list(filter(is_original, results))))


def summarize_run(results: Sequence[Result]) -> str:
    """The summary of a run directory. If it tests no result of the paper, that of its notebooks."""
    if not has_tested_paper(results):
        return " ".join(f"{result.label}: {result.outcome}." for result in results)
    originals = list(filter(is_original, results))
    sentences = [summarize_verdicts(originals)]
    if any(result.changed_parameters for result in originals):
        sentences.insert(0, "Run with changed parameters.")
    if excluded_count := len(results) - len(originals):
        sentences.append(
            f"Copies and edited notebooks ({excluded_count}) are listed separately, and not counted."
        )
    return " ".join(sentences)


def describe_replacements(results: Sequence[Result]) -> list[str]:
    """A note on the copies that displace an original from the verdict, if there are any."""
    names = [result.name for result in results if is_replacement(result)]
    if not (names and has_tested_paper(results)):
        return []
    return [
        f"An edited or older copy replaced the original of {', '.join(names)}. To restore it, "
        f"rename your copy or undo the edit, and then run `sgdtail run {' '.join(names)}` "
        "with the same `--out`."
    ]


def describe_basis(results: Sequence[Result], link: Callable[[int], str]) -> str:
    """A Markdown list of what is false, proved and only computed. `link` gives the URL of a difference."""

    def cite(severity: str) -> list[tuple[str, str]]:
        matching = (each for each in collect_differences(results) if each.severity == severity)
        return [(each.claims[0].statement, f"[[{each.number}]]({link(each.number)})") for each in matching]

    rows = build_rows(results)
    names = {basis: _join_words([row.result for row in rows if row.basis == basis]) for basis in BASES}
    gaps = [citation for _, citation in cite("gap")]
    affected = _join_words([row.result for row in rows if row.gaps])
    items = {
        "Where the print fails": " ".join(
            f"{text.rstrip('.')} {citation}." for text, citation in cite("substantive")
        ),
        "Gaps": gaps
        and affected
        and f"The paper's proof has {len(gaps)} gaps, {_join_words(gaps)}, which affect {affected}.",
        "Proved here": names[PROVED_HERE]
        and f"{names[PROVED_HERE]}, with the corrections below. **No person has refereed our proofs.**",
        "Proved in the paper and checked": names[PROVED_IN_PAPER] and f"{names[PROVED_IN_PAPER]}.",
        "Only computed": names[COMPUTED] and f"{names[COMPUTED]}.",
    }
    return "".join(f"- **{label}:** {text}\n" for label, text in items.items() if text)


def _join_words(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _format_counts(verdicts: list[str]) -> str:
    counts = Counter(verdicts)
    parts = []
    for verdict in filter(counts.get, VERDICTS):
        singular = f"is {verdict}" if verdict.endswith("tested") else verdict
        plural = re.sub(r"(hold|fail)s", r"\1", re.sub("^is", "are", singular))
        parts.append(f"{counts[verdict]} {singular if counts[verdict] == 1 else plural}")
    return _join_words(parts)
