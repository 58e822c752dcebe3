"""Kernel processes: how many run concurrently, their environment, and their termination."""

import asyncio
import os
import subprocess
from pathlib import Path
from typing import Any

from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager

from sgdtail_helpers.resource_limits import count_processors, read_cgroup_limits
from sgdtail_helpers.validation import InputError

from ..installation import CHECKOUT

_MAX_WORKERS = 8
_KERNEL_BYTES = 600e6  # A kernel takes up to 340 MB, and this process and JupyterLab need memory too.
# This undoes any matplotlibrc. Warnings about that file, or about the font cache, then belong to no cell.
_STARTUP_CODE = '__import__("matplotlib.font_manager").rcdefaults()'
_ENVIRONMENT_OVERRIDES = {
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "PYTHONWARNINGS": "",
    "OPENBLAS_NUM_THREADS": "1",  # The notebooks already use every core.
    "OMP_NUM_THREADS": "1",
}


def get_worker_count() -> int:
    """How many kernels run at once."""
    if requested := os.environ.get("SGDTAIL_WORKERS"):
        if not requested.isdecimal() or int(requested) < 1:
            raise InputError(f"SGDTAIL_WORKERS must be a positive integer; got {requested!r}")
        return int(requested)
    memory_limits = read_cgroup_limits("memory.max") + read_cgroup_limits("memory.limit_in_bytes")
    counts_by_memory = [int(limit / _KERNEL_BYTES) for (limit,) in memory_limits]
    return max(1, min(_MAX_WORKERS, count_processors(), *counts_by_memory))


def create_kernel_environment(temporary_directory: Path, style: Path | None = None) -> dict[str, str]:
    """The kernel imports this installation. Its figures and IPython profile are in `temporary_directory`."""
    startup = temporary_directory / "ipython" / "profile_default" / "startup"
    startup.mkdir(parents=True)
    (startup / "matplotlib_defaults.py").write_text(_STARTUP_CODE)
    environment = os.environ | _ENVIRONMENT_OVERRIDES
    environment["SGDTAIL_FIGURES"] = str(temporary_directory / "figures")
    environment["SGDTAIL_STYLE"] = str(style or "")
    environment["IPYTHONDIR"] = str(temporary_directory / "ipython")
    if CHECKOUT:
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(CHECKOUT), os.getenv("PYTHONPATH")]))
    return environment


class KernelLauncher:
    """Starts one notebook's kernel in this Python, whatever kernels the user has registered."""

    def __init__(self, notebook: Path, temporary_directory: Path, style: Path | None) -> None:
        self._managers: list[AsyncKernelManager] = []
        managers = self._managers
        environment = create_kernel_environment(temporary_directory, style) | {
            "JPY_SESSION_NAME": str(notebook)
        }
        environment.pop("PYTEST_CURRENT_TEST", None)  # It would be mistaken for nbval's name of the notebook.

        class Manager(AsyncKernelManager):
            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                managers.append(self)
                self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
                options.update(env=environment, cwd=str(notebook.parent))
                options.update(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                await super().start_kernel(**options)

        self.manager_class = Manager

    def kill_kernel(self) -> None:
        """End the kernel and its children. Any thread may call this."""
        for manager in self._managers:
            if manager.provisioner:
                asyncio.run(manager.provisioner.kill())
