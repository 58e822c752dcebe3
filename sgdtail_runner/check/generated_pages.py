"""The files that are made from the notebooks: `refresh` writes them and `check` compares them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sgdtail_helpers.notebook.claims.formatting import VERDICT_SYMBOLS, format_difference, format_label
from sgdtail_helpers.notebook.claims.record import Claim
from sgdtail_helpers.paper import FIGURES, STATEMENTS

from ..results.originals import DIGEST_FILE, serialize_digests
from ..results.result import Result, collect_claims
from ..results.summary import (
    CAVEAT,
    KIND_HEADINGS,
    RESULT_DESCRIPTIONS,
    SEVERITY_HEADINGS,
    Row,
    build_rows,
    collect_differences,
    describe_basis,
    summarize_verdicts,
)

_NOTICE = (
    "`sgdtail refresh` writes this page from the notebooks, and `sgdtail check` fails if it is outdated."
)
_README_BLOCK = re.compile(r"(?<=<!-- verdicts -->\n).*?(?=<!-- end of verdicts -->)", re.DOTALL)


def render_pages(results: Sequence[Result], checkout: Path) -> dict[Path, str]:
    """The text of each page, from the results of the whole suite."""
    readme = (checkout / "README.md").read_text()
    if not _README_BLOCK.search(readme):
        readme += "\n<!-- verdicts -->\n<!-- end of verdicts -->\n"
    return {
        checkout / "README.md": _README_BLOCK.sub(
            lambda _: _quote_formulas(_render_readme_block(results)), readme
        ),
        checkout / "docs" / "claims.md": _quote_formulas(_render_claims_page(results)),
        checkout / "docs" / "differences.md": _quote_formulas(_render_differences_page(results)),
        checkout / "sgdtail_runner" / "results" / DIGEST_FILE.name: serialize_digests(results),
    }


def _quote_formulas(text: str) -> str:
    """Put each formula between $` and `$, where GitHub's Markdown leaves its backslashes and stars alone."""
    return re.sub(r"\$([^$\n]+)\$", r"$`\1`$", text)


def _format_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def _format_claim_link(claim: Claim) -> str:
    return (
        f"[{claim.where if claim.kind == 'paper' else claim.notebook}](../notebooks/{claim.notebook}.ipynb)"
    )


def _format_result_link(row: Row, root: str) -> str:
    return f"[{row.result}]({root}notebooks/{row.notebook}.ipynb)" if row.notebook else row.result


def _get_difference_url(number: int, root: str = "") -> str:
    return f"{root}docs/differences.md#difference-{number}"


def _format_verdict_cells(row: Row, root: str) -> list[str]:
    """The result with its description, its verdict with its differences, and its basis with its gaps."""
    differences, gaps = (
        " ".join(f"[[{number}]]({_get_difference_url(number, root)})" for number in numbers)
        for numbers in (row.differences, row.gaps)
    )
    return [
        f"{_format_result_link(row, root)}: {RESULT_DESCRIPTIONS[row.result]}",
        f"{row.verdict} {differences}".strip(),
        (row.basis or "") + (gaps and f"; the paper's proof has gaps {gaps}"),
    ]


def _render_readme_block(results: Sequence[Result]) -> str:
    text = f"**{summarize_verdicts(results)}** {CAVEAT}\n\n{describe_basis(results, _get_difference_url)}\n"
    for figure in range(1, len(FIGURES) + 1):
        url = f"figures/figure{figure}_published.png"
        text += f'<img src="{url}" width="49%" alt="Figure {figure}, under its published points">\n'
    text += "\nThe lines are ours, and the circles are read from the paper's four figures.\n\n"
    text += _format_row("Result", "Verdict", "Basis") + _format_row(*["---"] * 3)
    for row in sorted(build_rows(results), key=lambda row: row.result in FIGURES):
        text += _format_row(*_format_verdict_cells(row, ""))
    return text


def _render_claims_page(results: Sequence[Result]) -> str:
    text = f"# What was and was not tested\n\n{_NOTICE}\n"
    for heading, names in ("Statement", STATEMENTS), ("Figure", FIGURES):
        text += (
            "\n"
            + _format_row(heading, "Verdict", "Basis", "Tested", "Not tested")
            + _format_row(*["---"] * 5)
        )
        for row in build_rows(results):
            if row.result in names:
                text += _format_row(*_format_verdict_cells(row, "../"), row.tested, row.untested)
    text += "\nEvery claim follows. Only the statements of the paper count towards its verdict.\n"
    for kind, heading in KIND_HEADINGS.items():
        text += (
            f"\n## {heading}\n\n"
            + _format_row("Location", "Statement", "Verdict")
            + _format_row(*["---"] * 3)
        )
        for claim in collect_claims(results):
            if claim.kind == kind:
                text += _format_row(
                    _format_claim_link(claim),
                    claim.statement,
                    f"{VERDICT_SYMBOLS[claim.verdict]} {format_label(claim)}",
                )
    return text


def _render_differences_page(results: Sequence[Result]) -> str:
    text = (
        "# Where computation and print differ\n\n"
        f"In each entry the printed form, or the step that a proof needs, fails a check,\n"
        "and a corrected or weaker form passes one.\n"
        f"{_NOTICE}\n"
    )
    for difference in collect_differences(results):
        if (heading := f"\n## {SEVERITY_HEADINGS[difference.severity]}\n") not in text:
            text += heading
        text += f"\n### Difference {difference.number}\n\n**{difference.claims[0].statement}**\n"
        for claim in difference.claims:
            evidence = format_difference(replace(claim, evidence=claim.evidence or claim.check))
            text += f"\n{_format_claim_link(claim)}\n\n{evidence}"
    return text
