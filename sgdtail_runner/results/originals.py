"""Only the suite's own notebooks, with their code and prose unedited, count towards the verdict."""

import functools
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from ..execution.jobs import INJECTED_TAG
from .result import Result

DIGEST_FILE = Path(__file__).with_suffix(".json")  # `sgdtail refresh` writes it.


def serialize_digests(results: Iterable[Result]) -> str:
    """The content of DIGEST_FILE."""
    return json.dumps({result.name: _compute_digest(result) for result in results}, indent=1) + "\n"


def is_original(result: Result) -> bool:
    return _read_digests().get(result.name) == _compute_digest(result)


def is_replacement(result: Result) -> bool:
    """Whether it has the name of one of the suite's notebooks, but other content."""
    return result.name in _read_digests() and not is_original(result)


def get_exclusion_reason(result: Result) -> str:
    return "edited, or from another release" if is_replacement(result) else "not one of the suite's notebooks"


@functools.cache
def _read_digests() -> dict[str, str]:
    return json.loads(DIGEST_FILE.read_bytes())


def _compute_digest(result: Result) -> str:
    cells = [
        (cell.cell_type, cell.metadata.get("tags", []), cell.source.strip()) for cell in result.notebook.cells
    ]
    content = [cell for cell in cells if cell[2] and INJECTED_TAG not in cell[1]]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
