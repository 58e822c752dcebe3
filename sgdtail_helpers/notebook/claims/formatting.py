"""Claims as Markdown. Notebooks, the generated pages and the report all use this wording."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..markdown import escape_html
from .record import Claim

VERDICT_SYMBOLS = {"replicated": "✓", "differs": "≠", "not applicable": "–", "failed": "✗"}
_PASSED_LABELS = {"paper": "Replicated", "extension": "Our finding", "code": "Our tools checked"}
_SEVERITY_LABELS = {"substantive": "Substantive difference", "gap": "Gap in a proof", "misprint": "Misprint"}


def format_label(claim: Claim) -> str:
    """The verdict as readers see it. Only a statement of the paper is called replicated."""
    if claim.verdict == "replicated" and claim.kind:
        return _PASSED_LABELS[claim.kind]
    return (
        _SEVERITY_LABELS[claim.severity]
        if claim.verdict == "differs" and claim.severity
        else claim.verdict.capitalize()
    )


def format_headline(claim: Claim) -> str:
    symbol = VERDICT_SYMBOLS[claim.verdict]
    prefix = f"**{symbol} {format_label(claim)}.**" if claim.kind else symbol
    return escape_html(f"{prefix} {claim.statement}")


def format_difference(claim: Claim) -> str:
    """The forms, the evidence and the effect of a difference, as a list. A gap has no printed form."""
    forms = {
        "Needed" if claim.severity == "gap" else "Printed": claim.printed,
        "Corrected": claim.corrected,
        "What survives": claim.survives,
    }
    return _format_list(forms | {"Evidence": claim.evidence, "Effect on the conclusions": claim.effect})


def format_details(claim: Claim) -> str:
    """All the evidence, as a list."""
    location = {"Location": claim.where if claim.kind in ("paper", None) else None}
    method = {
        "Measured": claim.measured,
        "Check": claim.check,
        "Algebra": claim.algebra and "it compares formulas, and says nothing of how sharp they are",
        "Source": claim.source,
        "Tolerance": claim.reason,
        "Monte Carlo": claim.false_alarm and f"its false-alarm rate is about {claim.false_alarm:.1g} or less",
    }
    return (_format_list(location) + format_difference(claim) + _format_list(method)).rstrip()


def format_box(claim: Claim) -> str:
    """What a notebook shows: the headline, with the evidence collapsed unless the claim failed."""
    opening_tag = "<details open>" if claim.verdict == "failed" else "<details>"
    details = f"{opening_tag}<summary>Evidence</summary>\n\n{format_details(claim)}\n\n</details>"
    return "\n".join(f"> {line}".rstrip() for line in f"{format_headline(claim)}\n\n{details}".splitlines())


def format_tally(claims: Iterable[Claim]) -> str:
    """Such as '7 of 8 checks passed, 1 failed'. A difference passes when its correction does."""
    verdicts = [claim.verdict for claim in claims]
    checked_count = len(verdicts) - verdicts.count("not applicable")
    text = f"{checked_count - verdicts.count('failed')} of {checked_count} checks passed"
    return text + "".join(f", {verdicts.count(v)} {v}" for v in ("failed", "not applicable") if v in verdicts)


def _format_list(items: Mapping[str, Any]) -> str:
    return escape_html(
        "".join(f"- **{name}:** {text.rstrip('.')}.\n" for name, text in items.items() if text)
    )
