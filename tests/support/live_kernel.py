"""A live kernel, driven as VS Code drives it: cells have ids, and none is ever reported as deleted."""

import os
from contextlib import contextmanager

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager

from sgdtail_runner.installation import CHECKOUT


@contextmanager
def start_kernel(directory):
    """A function that runs code as the named cell, and returns the contents of its outputs."""
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))  # This Python.
    settings = {"PYTHONPATH": str(CHECKOUT), "IPYTHONDIR": str(directory / "ipython")}
    manager.start_kernel(cwd=directory, env=os.environ | settings)
    client = manager.client()

    def run_cell(cell_id, code, allow_stdin=True):
        content = {"code": code, "silent": False, "allow_stdin": allow_stdin, "stop_on_error": False}
        request = client.session.msg("execute_request", content)
        request["metadata"] = {"cellId": cell_id} if cell_id else {}
        client.shell_channel.send(request)
        outputs = []
        while True:
            message = client.get_iopub_msg(timeout=300)
            if message["parent_header"].get("msg_id") == request["msg_id"]:
                if message["content"].get("execution_state") == "idle":
                    return outputs
                output = message["content"]
                if message["msg_type"] == "stream" and outputs and outputs[-1].get("name") == output["name"]:
                    outputs[-1]["text"] += output["text"]  # One print can arrive in pieces.
                elif message["msg_type"] not in ("status", "execute_input"):
                    outputs.append(output)

    try:
        client.wait_for_ready(timeout=120)
        yield run_cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def extract_text(outputs):
    """The visible text of `outputs`."""
    parts = []
    for output in outputs:
        data = output.get("data", {})
        parts += output.get("traceback") or [
            output.get("text") or data.get("text/markdown") or data.get("text/html")
        ]
    return "\n".join(filter(None, parts)).strip()
