"""How the claims on one of the paper's results determine its verdict."""

from collections.abc import Iterable

from .record import Claim

AS_PRINTED = "holds as printed"
AFTER_MISPRINT = "holds after a misprint is corrected"
CORRECTED = "holds with corrected constants"
IN_PART = "holds only in part"
FAILED = "failed"
PARTLY_TESTED = "only partly tested"
UNTESTED = "not tested"
VERDICTS = [AS_PRINTED, AFTER_MISPRINT, CORRECTED, IN_PART, FAILED, PARTLY_TESTED, UNTESTED]
BASES = PROVED_HERE, PROVED_IN_PAPER, COMPUTED = (
    "proved here",
    "proved in the paper and checked",
    "only computed",
)


def compute_verdict(result: str, claims: Iterable[Claim]) -> str:
    """The worst outcome among the claims of kind "paper" at the location `result`."""
    relevant = [claim for claim in claims if claim.kind == "paper" and claim.location == result]
    verdicts = {claim.verdict for claim in relevant}
    if "failed" in verdicts:
        return FAILED
    if verdicts <= {"not applicable"}:
        return UNTESTED
    if "not applicable" in verdicts:
        return PARTLY_TESTED
    differences = [claim for claim in relevant if claim.verdict == "differs" and claim.severity != "gap"]
    if any(claim.survives for claim in differences):
        return IN_PART
    if any(claim.severity == "substantive" for claim in differences):
        return CORRECTED
    return AFTER_MISPRINT if differences else AS_PRINTED
