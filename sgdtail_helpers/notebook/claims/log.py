"""The claims made since the set-up cell ran, each with the parameter values under which it was made."""

import copy
from typing import Any, NamedTuple

import numpy as np
from IPython import get_ipython

from ..parameters.declaration import ParameterError
from .record import Claim


class _Entry(NamedTuple):
    claim: Claim
    cell_id: str | None
    execution_id: str | None
    changed_parameters: list[str]


class ClaimLog:
    """`parameters` are the validated values in `namespace` at set-up."""

    def __init__(self, namespace: dict[str, Any], parameters: dict[str, Any]) -> None:
        self._namespace = namespace
        self._parameters = copy.deepcopy(parameters)
        self._entries: list[_Entry] = []

    def add_claim(self, claim: Claim) -> None:
        """A cell's claims replace those of its previous execution, if the front end identifies cells."""
        kernel = getattr(get_ipython(), "kernel", None)
        request = kernel.get_parent() if kernel else {}
        cell_id = request.get("metadata", {}).get("cellId")
        execution_id = request.get("header", {}).get("msg_id")
        if cell_id:
            self._entries = [
                e for e in self._entries if e.cell_id != cell_id or e.execution_id == execution_id
            ]
        changed = [
            n
            for n, value in self._parameters.items()
            if not np.array_equal(self._namespace.get(n, np.nan), value)
        ]
        self._entries.append(_Entry(claim, cell_id, execution_id, changed))

    def get_claims(self) -> list[Claim]:
        """All claims, if they were made under the parameters of the set-up cell."""
        claims = [entry.claim for entry in self._entries]
        if changed := [name for entry in self._entries for name in entry.changed_parameters]:
            failures = "".join(f" This claim failed: {c.statement}" for c in claims if c.verdict == "failed")
            raise ParameterError(
                f"There is no verdict, because a claim was made after {changed[0]} changed from "
                f"{self._parameters[changed[0]]}. Assign to {changed[0]} only in the parameters cell, "
                f"and run all cells.{failures}"
            )
        return claims
