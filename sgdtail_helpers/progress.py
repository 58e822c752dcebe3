"""Progress bars for long calls."""

import io
import sys
import threading
from typing import Any

from tqdm import tqdm


def create_progress_bar(total: float, description: str) -> tqdm:
    """A bar that appears after two seconds and erases itself at the end. It is shown only interactively."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    options: dict[str, Any] = {"disable": None}  # On standard error, if that is a terminal.
    if kernel := getattr(shell, "kernel", None):
        # Papermill and nbval allow no input, and would store the bar.
        is_interactive = kernel.get_parent().get("content", {}).get("allow_stdin")
        options = {"disable": not is_interactive, "file": _CellOutput(), "ascii": False, "mininterval": 0.5}
    return _ProgressBar(total=total, desc=description, delay=2, leave=False, unit_scale=True, **options)


class _ProgressBar(tqdm):
    _lock = threading.RLock()  # tqdm's default is a named semaphore, which a killed kernel would leak.


class _CellOutput(io.TextIOBase):
    """One cell output, updated in place. An erased line of standard error would leave an empty output."""

    _handle: Any = None

    def write(self, text: str) -> int:
        if text:
            self._handle = self._handle or sys.modules["IPython.display"].display(display_id=True)
            self._handle.update({"text/plain": text.strip()} if text.strip() else {}, raw=True)
        return len(text)
