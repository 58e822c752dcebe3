"""The object through which a notebook validates its parameters, records claims and saves figures."""

from __future__ import annotations

import base64
import html
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from IPython.display import display
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..paper import RESULTS
from ..validation import reject_unknown_names
from .claims.formatting import format_box, format_tally
from .claims.log import ClaimLog
from .claims.record import Claim
from .claims.section import Section
from .claims.verdict import BASES, FAILED, PARTLY_TESTED, UNTESTED, compute_verdict
from .figures.export import get_extra_formats, save_figure
from .figures.style import apply_style, create_figure, get_display_size
from .markdown import escape_html, format_table
from .parameters.declaration import ParameterError, resolve_values
from .parameters.parsing import find_declared_parameters, read_parameters


class FailedClaims(AssertionError):
    """Raised by the last cell of a notebook in which a claim failed."""

    _render_traceback_ = ParameterError._render_traceback_


class Notebook(Section):
    """Call `Notebook(name, globals())` in the cell after the parameters.

    It validates each parameter against the range in its comment, and converts it in place to the type named
    there. Records are stored in the outputs' metadata, which the runner reads and nbval ignores.
    """

    def __init__(self, name: str, namespace: dict[str, Any]) -> None:
        self._name = name
        self._path = _find_notebook_path(name, namespace)
        if history := namespace.get("In", [])[1:]:
            declared = find_declared_parameters(history[:-1])
        else:  # nbval keeps no history of executed cells.
            declared = read_parameters(Path(self._path.name)) if Path(self._path.name).exists() else {}
        values = resolve_values(declared, namespace)
        namespace.update(values)
        values_with_range = {name: value for name, value in values.items() if declared[name].brackets}
        display({}, raw=True, metadata={"sgdtail": {"parameters": values_with_range}})

        super().__init__(None, self._record_claim)
        self._claim_log = ClaimLog(namespace, values)
        apply_style()

    def say(self, text: str) -> None:
        """Display Markdown, for sentences that contain computed numbers."""
        display({"text/markdown": text}, raw=True)

    def table(self, columns: Mapping[str, Any]) -> None:
        """Display columns of equal length as a table. Floats are shown to four digits."""
        self.say(format_table(columns))

    def subplots(
        self, panels: int = 1, rows: int = 1, figsize: tuple[float, float] | None = None, **options: Any
    ) -> tuple[Figure, Any]:
        """A figure in the suite's style, with `panels` axes in each row. `figsize` is in inches."""
        return create_figure(panels, rows, figsize, **options)

    def figure(
        self, fig: Figure, name: str, caption: str, data: Mapping[str, ArrayLike] | None = None
    ) -> None:
        """Add legends, then display and save the figure. The CSV holds `data`, or every plotted point."""
        if not re.fullmatch(r"\w+", name):
            raise ValueError(f"name must contain only letters, digits and underscores; got {name!r}")
        directory = Path(os.environ.get("SGDTAIL_FIGURES", self._get_figure_directory()))
        png = base64.b64encode(save_figure(fig, directory / name, data)).decode()
        record = {"name": name, "caption": caption, "extra_formats": get_extra_formats()}
        metadata = {"image/png": get_display_size(fig), "sgdtail": {"figure": record}}
        display({"image/png": png, "text/plain": name}, raw=True, metadata=metadata)
        self.say(f"*{caption}*")
        # This text is constant, since nbval compares it. The report shows the Markdown, and so omits it.
        path = html.escape((self._get_figure_directory() / name).as_posix())
        note = f"<small>In Jupyter, this is saved as {path}.png, .pdf and .csv.</small>"
        display({"text/html": note, "text/markdown": ""}, raw=True)

    def section(self, place: str) -> Section:
        """Claims made through the returned object test the paper at the location `place`."""
        return Section(place, self._record_claim)

    def conclude(
        self,
        result: str,
        *,
        tested: str,
        untested: str,
        final: bool = True,
        basis: str | None = None,
        gaps: Sequence[int] = (),
    ) -> None:
        """Give a result of the paper its row in the table of verdicts, from the claims made so far.

        If `final` is false, another notebook determines the verdict. `basis` is "proved here", "proved in the
        paper and checked" or "only computed". `gaps` numbers the differences that are gaps in the paper's
        proof.
        """
        reject_unknown_names("result", [result], RESULTS)
        reject_unknown_names("basis", filter(None, [basis]), BASES)
        verdict = compute_verdict(result, self._claim_log.get_claims())
        if verdict in (PARTLY_TESTED, UNTESTED):
            tested = f"at the default parameters only, {tested}"
        if not final and verdict not in (FAILED, UNTESTED):
            verdict = f"{PARTLY_TESTED} here"
        label = "Would be tested" if verdict == UNTESTED else "Tested"
        text = f"**{result}: {verdict}.**\n\n- **{label}:** {tested}.\n- **Not tested:** {untested}."
        text += f"\n- **Basis:** {basis}." if basis and verdict != FAILED else ""
        scope = {"result": result, "tested": tested, "untested": untested, "final": final}
        scope |= {"basis": basis, "gaps": list(gaps)}
        display({"text/markdown": escape_html(text)}, raw=True, metadata={"sgdtail": {"scope": scope}})

    def verdict(self) -> None:
        """Display the number of checks, and raise if any failed. Call it in the last cell."""
        claims = self._claim_log.get_claims()
        self.say(f"In this notebook, {format_tally(claims)}.")
        if failed := [claim.statement for claim in claims if claim.verdict == "failed"]:
            raise FailedClaims("failed claims: " + " | ".join(failed))

    def _get_figure_directory(self) -> Path:
        """A copy has its own subdirectory. A kernel can detect a rename only by the missing file."""
        if self._path.stem != self._name:
            return Path("build/figures", self._path.stem)
        is_renamed = self._path.is_absolute() and not self._path.exists()
        return Path("build/figures/renamed" if is_renamed else "build/figures")

    def _record_claim(self, claim: Claim) -> None:
        self._claim_log.add_claim(claim)
        display(
            {"text/markdown": format_box(claim)}, raw=True, metadata={"sgdtail": {"claim": claim.to_dict()}}
        )


def _find_notebook_path(name: str, namespace: dict[str, Any]) -> Path:
    """The notebook's file, as VS Code, nbval or Jupyter names it. A copy need not be called `name`."""
    for hint in (
        namespace.get("__vsc_ipynb_file__", ""),
        os.environ.get("PYTEST_CURRENT_TEST", ""),
        os.environ.get("JPY_SESSION_NAME", ""),
    ):
        if path := re.match(r".*\.ipynb", hint):
            return Path(path[0])
    return Path(f"{name}.ipynb")
