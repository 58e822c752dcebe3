"""Build hook: put the notebooks, and nothing else from their directory, inside the wheel."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NotebookBuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":  # An editable install reads them from the checkout.
            for path in Path(self.root, "notebooks").glob("*.ipynb"):
                build_data["force_include"][str(path)] = f"sgdtail_runner/notebooks/{path.name}"
