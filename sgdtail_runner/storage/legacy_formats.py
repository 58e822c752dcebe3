"""All code that reads run directories of earlier formats.

Format 1 (d09e2ab) has no manifest, claims without a kind, and checks in three fields. Format 2 (1769b7e) has
no extra figure formats, and every conclusion is final. Format 3 (d2c2de5) has no basis or gaps in a
conclusion.
"""

from pathlib import Path
from typing import Any

from ..execution.jobs import plan_jobs, read_defaults
from ..results.result import RUN_METADATA_KEY, Result

_RECORD_DEFAULTS: dict[str, dict[str, object]] = {
    "claim": {"kind": None},
    "figure": {"extra_formats": []},
    "scope": {"final": True, "basis": None, "gaps": []},
}


def is_format_1_directory(root: Path) -> bool:
    """Whether `root` has claims.json and a notebook that a run executed."""
    notebooks = root.glob("notebooks/*.ipynb")
    return (root / "claims.json").is_file() and any(
        RUN_METADATA_KEY.encode() in p.read_bytes() for p in notebooks
    )


def migrate_result(result: Result, path: Path) -> None:
    """Update the metadata of `result`, loaded from `path`, to the current format. The file is unchanged."""
    if "software" not in result.run:  # Format 1 did not record values injected by an earlier run.
        result.notebook.metadata[RUN_METADATA_KEY] = {
            "parameters": plan_jobs([path], {})[0].parameters,
            "defaults": read_defaults(path),
            "software": "an earlier release of sgdtail",
        }
    for output in (output for cell in result.notebook.cells for output in cell.get("outputs", [])):
        for kind, record in output.get("metadata", {}).get("sgdtail", {}).items():
            for key, default in _RECORD_DEFAULTS.get(kind, {}).items():
                record.setdefault(key, default)
            if kind == "claim" and "check" not in record:
                record["check"] = _join_format_1_check(record)


def _join_format_1_check(record: dict[str, Any]) -> str:
    format_check = "Computed {computed}; expected {expected}; tolerance {tolerance}.".format_map
    if "printed_check" in record:
        return f"As printed: {format_check(record['printed_check'])} As corrected: {format_check(record)}"
    return format_check(record)
