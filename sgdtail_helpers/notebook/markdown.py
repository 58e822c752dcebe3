"""Escaping of text for Markdown. Formulas between $ signs and code spans still render."""

import re
from collections.abc import Mapping
from typing import Any

# Markdown and HTML syntax. A "_" inside a word is inert, and ":", "." and "@" matter only in autolinks.
_ACTIVE_CHARACTER = r"[<&|$\\\[\]*~`@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."


def escape_html(markdown: str) -> str:
    """Prevent a "<" outside formulas and code from opening an HTML tag."""
    return re.sub(r"(\$[^$\n]*\$|`[^`\n]*`)|<", lambda match: match[1] or "&lt;", markdown)


def format_table(columns: Mapping[str, Any]) -> str:
    """A table of columns of equal length. Floats are shown to four digits."""
    rows = [list(columns), ["--:"] * len(columns), *zip(*columns.values(), strict=True)]
    cells = [[f"{v:.4g}" if isinstance(v, float) else _escape_cell(str(v)) for v in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _escape_cell(text: str) -> str:
    def escape_match(match: re.Match[str]) -> str:
        if formula := match[1]:
            return formula.replace(r"\|", r"\Vert ").replace("|", r"\vert ")
        return match[2].replace("|", r"\|") if match[2] else f"&#{ord(match[0])};"

    return re.sub(rf"(\$[^$]+\$)|(`[^`]+`)|{_ACTIVE_CHARACTER}", escape_match, " ".join(text.split()))
