"""The static HTML report. Its directory is self-contained, and it needs no script and no network."""

import base64
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

import jinja2
from nbformat import NotebookNode

from sgdtail_helpers import paper
from sgdtail_helpers.notebook.claims import formatting, verdict

from ..results import summary
from ..results.originals import get_exclusion_reason, is_original
from ..results.result import Result, collect_claims, get_figure_filenames
from . import markup

_RESERVED_PAGES = ["index", "gallery", "claims"]


@dataclass(frozen=True)
class Image:
    """An output's image. `files` are its PNG and then any that it was saved with, by their paths."""

    caption: str
    width: int
    files: dict[str, bytes]


def build_report(results: Sequence[Result], figures: Mapping[str, Mapping[str, bytes]]) -> dict[str, bytes]:
    """The report's files by name. `figures` holds each notebook's figure files, also by name."""
    files = {"claims.json": _serialize_claims(results)}

    for result in results:
        files[f"notebooks/{result.name}.ipynb"] = result.to_bytes()
        for output in _get_image_outputs(result):
            files.update(_create_image(result, output, figures[result.name]).files)

    pages = {r.name: quote(_get_page_name(r)) for r in results}
    links = {id(c): f"{pages[r.name]}#claim-{n}" for r in results for n, c in enumerate(r.claims, 1)}
    renderer = markup.Renderer(pages)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True
    )
    templates.filters.update(
        markdown=renderer.render_blocks,
        inline=renderer.render_line,
        python=markup.highlight_python,
        traceback=markup.format_traceback,
        anchor=lambda result: "result-" + re.sub(r"\W+", "-", result).strip("-").lower(),
        headline=formatting.format_headline,
        details=formatting.format_details,
        difference=formatting.format_difference,
    )
    originals = list(filter(is_original, results))
    templates.globals.update(
        code_style=markup.CODE_STYLE,
        paper=paper,
        verdict=verdict,
        summary=summary,
        results=results,
        originals=originals,
        exclusion_reasons={
            result.name: get_exclusion_reason(result) for result in results if not is_original(result)
        },
        claims=collect_claims(originals),
        pages=pages,
        get_difference_url="#difference-{}".format,
        create_image=lambda result, output: _create_image(result, output, figures[result.name]),
        get_claim_url=lambda claim: links[id(claim)],  # Two claims can be equal in every field.
    )
    for result in results:
        files[_get_page_name(result)] = templates.get_template("notebook.html").render(result=result).encode()
    for name in _RESERVED_PAGES:
        template = "outputs" if name == "index" and not summary.has_tested_paper(results) else name
        files[f"{name}.html"] = templates.get_template(f"{template}.html").render().encode()
    return files


def _get_image_outputs(result: Result) -> list[NotebookNode]:
    outputs = (output for cell in result.notebook.cells for output in cell.get("outputs", []))
    return [output for output in outputs if "image/png" in output.get("data", {})]


def _create_image(result: Result, output: NotebookNode, saved: Mapping[str, bytes]) -> Image:
    """Saved files are offered only if they show the same, since a later cell may have overwritten them."""
    png = base64.b64decode(output.data["image/png"])
    figure = output.metadata.get("sgdtail", {}).get("figure", {})
    if figure and saved.get(get_figure_filenames(figure)[0]) == png:
        files = {name: saved[name] for name in get_figure_filenames(figure) if name in saved}
    else:
        files = {f"{zlib.crc32(png)}.png": png}
    return Image(
        figure.get("caption", "Figure"),
        output.metadata.get("image/png", {}).get("width", 630),
        {f"figures/{result.name}/{name}": content for name, content in files.items()},
    )


def _get_page_name(result: Result) -> str:
    """A notebook called "index", say, must not overwrite the front page."""
    is_reserved = result.name.partition(".")[0].lower() in _RESERVED_PAGES
    return f"{result.name}.ipynb.html" if is_reserved else f"{result.name}.html"


def _serialize_claims(results: Sequence[Result]) -> bytes:
    runs: dict[str | None, dict[str, object]] = {
        result.name: {"parameters": result.run["parameters"], "original": is_original(result)}
        for result in results
    }
    records = [vars(claim) | runs[claim.notebook] for claim in collect_claims(results)]
    return (json.dumps(records, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode()
