"""Markdown and Python as HTML. Formulas become MathML, which needs no script. Raw HTML stays text."""

import functools
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

import mistune
import pygments
from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

_UNSPACED_OPERATORS = (
    "&#x0007C;",
    "&#x02016;",
    "&#x0002F;",
)  # Browsers would space bars and slashes like relations.
_DETAILS_TAG = "<details><summary>{}</summary>"
_ESCAPED_DETAILS_TAG = str(escape(_DETAILS_TAG)).format(r"(Solution(?: \d+)?)")
_SOLUTION = re.compile(f"<p>{_ESCAPED_DETAILS_TAG}</p>(.*?)<p>{escape('</details>')}</p>", re.DOTALL)
_FORMULA_WITH_PUNCTUATION = re.compile(
    r"<math\b(?:(?!</math>).)*</math>[.,;:?)]"
)  # No line may start with its punctuation.
_ENVIRONMENT = r"\\begin\{(?P<environment_name>\w+\*?)\}[\s\S]*?\\end\{(?P=environment_name)\}"
_LEXER = PythonLexer()
_FORMATTER = HtmlFormatter(nowrap=True, style="xcode")
CODE_STYLE = Markup("\n".join(_FORMATTER.get_token_style_defs("pre")))


def highlight_python(source: str) -> Markup:
    return Markup(f'<pre class="code">{pygments.highlight(source, _LEXER, _FORMATTER)}</pre>')


def format_traceback(lines: list[str]) -> str:
    """IPython's traceback without its colours."""
    return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(lines))


@functools.cache
def _convert_to_mathml(latex: str, display: str) -> str:
    supported = latex.replace("{aligned}", "{align*}").replace("{gathered}", "{matrix}")
    try:
        return _serialize_element(convert_to_element(supported, display=display))
    except Exception:  # The converter has no common error class, and a user's typo must not abort the report.
        return f'<code class="bad-formula">{escape(latex)}</code>'


def _serialize_element(element: Any) -> str:
    """The converter writes symbols as character references. All other text is escaped, and links dropped."""
    attribute_values = {k: v for k, v in element.attrib.items() if k not in ("href", "xmlns")}
    if (
        element.tag == "mo"
        and element.text in _UNSPACED_OPERATORS
        and attribute_values.get("fence") != "true"
    ):
        attribute_values |= {"stretchy": "false", "lspace": "0", "rspace": "0"}
    if element.tag == "mi" and re.fullmatch("[a-z]{2,}", element.text or ""):
        attribute_values["style"] = "padding: 0 .12em"  # Sets off names such as log, as TeX does.
    attributes = "".join(f' {k}="{escape(v)}"' for k, v in attribute_values.items())
    text = re.sub(r"&amp;(#x[0-9A-Fa-f]+;)", r"&\1", str(escape(element.text or "")))
    return f"<{element.tag}{attributes}>{text}{''.join(map(_serialize_element, element))}</{element.tag}>"


def _parse_environment(_: object, match: re.Match[str], state: mistune.InlineState) -> int:
    """Jupyter displays a LaTeX environment even without $$ around it."""
    state.append_token({"type": "block_math", "raw": match[0]})
    return match.end()


class Renderer(mistune.HTMLRenderer):
    """Links to the notebooks named in `pages` lead to their pages. Other local links become text."""

    def __init__(self, pages: Mapping[str, str]) -> None:
        super().__init__(escape=True)
        self._pages = pages
        markdown = mistune.create_markdown(renderer=self, plugins=["math", "table"])
        markdown.inline.register("environment", _ENVIRONMENT, _parse_environment, before="codespan")
        self._markdown = functools.cache(markdown)

    def render_blocks(self, markdown: str) -> Markup:
        """The one piece of HTML that takes effect is the <details> element around an exercise's solution."""
        html = _FORMULA_WITH_PUNCTUATION.sub(
            r'<span class="whole">\g<0></span>', str(self._markdown(markdown))
        )
        return Markup(_SOLUTION.sub(_DETAILS_TAG.format(r"\1") + r"\2</details>", html))

    def render_line(self, markdown: str) -> Markup:
        return Markup(self.render_blocks(markdown).strip().removeprefix("<p>").removesuffix("</p>"))

    def text(self, text: str) -> str:
        return mistune.safe_entity(text)  # "&lt;" reads as "<", as it does in JupyterLab.

    def block_text(self, text: str) -> str:
        return self.paragraph(text)  # A paragraph can scroll, and a list item cannot.

    def block_code(self, code: str, info: str | None = None) -> str:
        return str(highlight_python(code)) if info == "python" else super().block_code(code, info)

    def inline_math(self, text: str) -> str:
        return _convert_to_mathml(text, "inline")

    def block_math(self, text: str) -> str:
        return f'<span class="wide formula">{_convert_to_mathml(text, "block")}</span>'

    def table(self, text: str) -> str:
        return f'<div class="wide"><table>{text}</table></div>'

    def link(self, text: str, url: str, title: str | None = None) -> str:
        target = (
            url
            if "://" in url or url.startswith("#difference-")
            else self._pages.get(unquote(url).partition(".ipynb")[0])
        )
        return super().link(text, target, title) if target else text
