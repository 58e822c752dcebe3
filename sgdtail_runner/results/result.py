"""What an executed notebook holds: its claims, figures and failures, read from its outputs."""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from sgdtail_helpers.notebook.claims.formatting import format_tally
from sgdtail_helpers.notebook.claims.record import Claim
from sgdtail_helpers.notebook.parameters.declaration import Value
from sgdtail_helpers.paper import get_paper_order
from sgdtail_helpers.validation import InputError

FIGURE_FORMATS = ("png", "pdf", "csv")
RUN_METADATA_KEY = (
    "sgdtail_run"  # The key, in a notebook's metadata, of its `parameters`, `defaults` and `software`.
)


@dataclass
class Result:
    name: str
    notebook: NotebookNode
    figure_directory: Path

    @classmethod
    def load(cls, path: Path) -> Result:
        """Read a stored notebook, whose figures are in the sibling directory figures/."""
        content = path.read_bytes()
        try:
            notebook = nbformat.reads(content, as_version=4)
        except Exception:  # nbformat has no common class of errors.
            raise InputError(f"{path} is not a notebook") from None
        return cls(path.stem, notebook, path.parent.parent / "figures")

    def to_bytes(self) -> bytes:
        return (nbformat.writes(self.notebook) + "\n").encode()

    @property
    def title(self) -> str:
        headings = [cell.source for cell in self.notebook.cells if cell.cell_type == "markdown"]
        return next((text.splitlines()[0][2:] for text in headings if text.startswith("# ")), self.name)

    @property
    def run(self) -> dict[str, Any]:
        return self.notebook.metadata.get(RUN_METADATA_KEY, {})

    @property
    def changed_parameters(self) -> dict[str, Value]:
        """The parameters that differed from their defaults."""
        values = sorted(self.run["parameters"].items())
        return {name: value for name, value in values if value != self.run["defaults"][name]}

    @property
    def label(self) -> str:
        """Its name, with any changed parameters."""
        changes = ", ".join(f"{name} = {value}" for name, value in self.changed_parameters.items())
        return f"{self.name} ({changes})" if changes else self.name

    @property
    def outcome(self) -> str:
        return "failed" if self.error else format_tally(self.claims)

    @cached_property
    def claims(self) -> list[Claim]:
        names = {field.name for field in fields(Claim)}
        return [
            Claim(**{k: v for k, v in record.items() if k in names}) for record in self._get_records("claim")
        ]

    @cached_property
    def failures(self) -> list[tuple[int, Claim | str]]:
        """Each failed claim, and whatever stopped the notebook, after the number of its cell."""
        failures: list[tuple[int, Claim | str]] = [
            (record["cell"], claim)
            for record, claim in zip(self._get_records("claim"), self.claims, strict=True)
            if claim.verdict == "failed"
        ]
        for number, cell in enumerate(self.notebook.cells, 1):
            for output in cell.get("outputs", []):
                if output.output_type == "error":
                    is_duplicate = failures and output.ename == "FailedClaims"
                    return (
                        failures
                        if is_duplicate
                        else [*failures, (number, f"{output.ename}: {output.evalue}")]
                    )
            if cell.cell_type == "code" and cell.source.strip() and cell.execution_count is None:
                return [*failures, (number, "it has not been run")]
        return failures

    @property
    def error(self) -> str:
        """A description of the failures, or an empty string."""
        return "\n  and in ".join(
            f"cell {number}: "
            + (cause if isinstance(cause, str) else f"the claim fails: {cause.statement} {cause.check}")
            for number, cause in self.failures
        )

    @cached_property
    def scopes(self) -> list[dict[str, Any]]:
        """What was and was not tested, for each result of the paper that the notebook concludes on."""
        return self._get_records("scope")

    @property
    def validated_parameters(self) -> dict[str, Value]:
        """The values that `Notebook` found in the kernel, if the set-up cell ran."""
        records = (output.metadata.sgdtail["parameters"] for _, output in self._get_outputs("parameters"))
        return dict(next(records, {}))

    @cached_property
    def figures(self) -> list[dict[str, Any]]:
        records = self._get_records("figure")
        return [figure | {"png": base64.b64decode(figure["output"].data["image/png"])} for figure in records]

    @property
    def figure_files(self) -> list[str]:
        return [name for figure in self.figures for name in get_figure_filenames(figure)]

    def _get_records(self, kind: str) -> list[dict[str, Any]]:
        return [
            {"notebook": self.name, "cell": number, "output": output} | output.metadata.sgdtail[kind]
            for number, output in self._get_outputs(kind)
        ]

    def _get_outputs(self, kind: str) -> list[tuple[int, NotebookNode]]:
        """The outputs that carry one kind of record, each after the number of its cell."""
        return [
            (number, output)
            for number, cell in enumerate(self.notebook.cells, 1)
            for output in cell.get("outputs", [])
            if kind in output.get("metadata", {}).get("sgdtail", {})
        ]


def get_figure_filenames(figure: Mapping[str, Any]) -> list[str]:
    """The names of a figure's files, with the PNG first."""
    return [f"{figure['name']}.{suffix}" for suffix in (*FIGURE_FORMATS, *figure["extra_formats"])]


def collect_claims(results: Iterable[Result]) -> list[Claim]:
    """The claims of several notebooks, in the paper's order."""
    return sorted(
        (claim for result in results for claim in result.claims),
        key=lambda claim: get_paper_order(claim.location),
    )
