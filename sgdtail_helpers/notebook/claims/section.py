"""Claims about one location in the paper, or about none."""

from __future__ import annotations

from collections.abc import Callable
from typing import get_args

from ...paper import LOCATIONS
from ...validation import InputError, reject_unknown_names
from .comparison_summary import describe_comparison, serialize_values
from .comparisons import Comparison
from .record import Claim, Kind, Severity

_BEYOND_THE_PAPER = "Beyond the paper"
_NOT_APPLICABLE = "This comparison does not apply with these parameters."


class Section:
    """Turns checks into claims, and passes each to `on_claim`. Without a location, they are our findings."""

    def __init__(self, location: str | None, on_claim: Callable[[Claim], None]) -> None:
        self._location = _validate_location(location)
        self._on_claim = on_claim

    def claim(
        self,
        statement: str,
        check: Comparison | Callable[[], Comparison] | None = None,
        *,
        measured: str | None = None,
        where: str | None = None,
        kind: Kind | None = None,
        source: str | None = None,
        reason: str | None = None,
        applies: bool = True,
        false_alarm: float | None = None,
        algebra: bool = False,
    ) -> None:
        """Record a one-sentence statement, which holds or fails with its check.

        `measured` names the quantity that is compared, `source` says where the expected value comes from,
        and `reason` why the tolerance is what it is.
        `applies` is false when the parameters make the check meaningless; one that could not even be
        computed then is omitted, or passed as a function. A Monte Carlo check gives its false-alarm rate as
        `false_alarm`. `where` overrides the location, and `kind="code"` marks a check of our own tools.
        `algebra` marks one that only compares formulas, with no true value in it.
        """
        where = _validate_location(where) or self._location
        kind = kind or ("paper" if where else "extension")
        reject_unknown_names("kind", [kind], get_args(Kind))
        if not applies:
            return self._on_claim(
                Claim(statement, "not applicable", where or _BEYOND_THE_PAPER, kind, _NOT_APPLICABLE)
            )
        check = _validate_comparison("check", check() if callable(check) else check)
        claim = Claim(
            statement,
            "replicated" if check.holds else "failed",
            where or _BEYOND_THE_PAPER,
            kind,
            describe_comparison(check),
            measured=measured,
            source=source,
            reason=reason,
            false_alarm=false_alarm or check.false_alarm,
            algebra=algebra or None,
            values=serialize_values(check),
        )
        self._on_claim(claim)

    def differs(
        self,
        statement: str,
        *,
        printed: tuple[str, Comparison],
        corrected: tuple[str, Comparison] | None = None,
        survives: tuple[str, Comparison] | None = None,
        effect: str,
        number: int | None = None,
        severity: Severity | None = None,
        evidence: str | None = None,
        measured: str | None = None,
        where: str | None = None,
        source: str | None = None,
        reason: str | None = None,
        applies: bool = True,
        false_alarm: float | None = None,
        algebra: bool = False,
    ) -> None:
        """Record a difference from the paper: the printed form must fail and the corrected form hold.

        Each form is its wording and its check. Where no correction is known, `survives` gives a weaker
        statement instead. `evidence` gives the case in words that an author could verify, and `effect`
        says whether a conclusion changes. Differences with one statement count once, under their `number`.
        """
        where = _validate_location(where) or self._location or _BEYOND_THE_PAPER
        reject_unknown_names("severity", filter(None, [severity]), get_args(Severity))
        replacement = corrected or survives
        if not replacement or (corrected and survives):
            raise ValueError("exactly one of corrected and survives must be given")
        if not applies:
            return self._on_claim(Claim(statement, "not applicable", where, "paper", _NOT_APPLICABLE))
        printed_check = _validate_comparison("printed", printed[1])
        replacement_check = _validate_comparison("corrected" if corrected else "survives", replacement[1])
        description = (
            f"The printed form {'fails' if printed_check.is_refuted else 'should fail, and does not'}. "
            f"{describe_comparison(printed_check)} "
            f"The {'corrected' if corrected else 'weaker'} form "
            f"{'holds' if replacement_check.holds else 'should hold, and does not'}. "
            f"{describe_comparison(replacement_check)}"
        )
        claim = Claim(
            statement,
            "differs" if printed_check.is_refuted and replacement_check.holds else "failed",
            where,
            "paper",
            description,
            measured=measured,
            source=source,
            reason=reason,
            false_alarm=false_alarm or replacement_check.false_alarm or printed_check.false_alarm,
            severity=severity,
            printed=printed[0],
            corrected=corrected[0] if corrected else None,
            survives=survives[0] if survives else None,
            number=number,
            algebra=algebra or None,
            evidence=evidence,
            effect=effect,
            values=serialize_values(replacement_check),
        )
        self._on_claim(claim)


def _validate_location(where: str | None) -> str | None:
    """`where` may add a detail after a comma, as in "Figure 2, caption"."""
    if where and where.partition(",")[0] not in [*LOCATIONS, _BEYOND_THE_PAPER]:
        raise InputError(f"the location must be one of {', '.join(LOCATIONS)}; got {where!r}")
    return where


def _validate_comparison(name: str, check: object) -> Comparison:
    if not isinstance(check, Comparison):
        raise InputError(
            f"{name} must be the result of sg.close, sg.at_most, sg.at_least, sg.between, sg.counts_match "
            f"or sg.matches_published; got a {type(check).__name__}"
        )
    return check
