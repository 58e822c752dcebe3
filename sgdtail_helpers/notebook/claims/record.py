"""The record of a claim, as a notebook stores it in the metadata of an output."""

from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["paper", "extension", "code"]
Severity = Literal["substantive", "gap", "misprint"]
Verdict = Literal["replicated", "differs", "not applicable", "failed"]


@dataclass(frozen=True)
class Claim:
    """A statement and the outcome of its check. docs/commands.md describes each field."""

    statement: str
    verdict: Verdict
    where: str
    kind: Kind | None  # None in format 1.
    check: str
    measured: str | None = None
    source: str | None = None
    reason: str | None = None
    false_alarm: float | None = None
    severity: Severity | None = None
    printed: str | None = None
    corrected: str | None = None
    survives: str | None = None
    number: int | None = None
    algebra: bool | None = None
    evidence: str | None = None
    effect: str | None = None
    values: dict[str, Any] | None = None
    notebook: str | None = None  # Known once the claim is read from an executed notebook.

    @property
    def location(self) -> str:
        """The part of the paper that it concerns: "Figure 2" for "Figure 2, caption"."""
        return self.where.partition(",")[0]

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}
