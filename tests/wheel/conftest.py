import contextlib
import json
import os
import shutil
import subprocess
import time

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browser():
    names = [os.environ.get("CHROMIUM", "chromium"), "google-chrome", "chromium-browser"]
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def open_in_jupyterlab(browser, tmp_path):
    """A function that serves a notebook in JupyterLab on loopback, and returns its page."""
    directories = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("RUNTIME", "CONFIG", "DATA")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--LabApp.expose_app_in_browser=True"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]

    def open_notebook(python, path):
        command = [python, "-m", "jupyterlab", *options]
        server = stack.enter_context(subprocess.Popen(command, cwd=path.parent, env=os.environ | directories))
        stack.callback(server.terminate)
        while not list(tmp_path.glob("RUNTIME/jpserver-*-open.html")):
            assert server.poll() is None
            time.sleep(0.1)
        info = json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_text())
        page = browser.new_page(viewport={"width": 1280, "height": 1700})
        stack.callback(page.close)
        page.set_default_timeout(120_000)
        page.goto(f"{info['url']}lab/tree/{path.name}?token={info['token']}")
        return page

    with contextlib.ExitStack() as stack:
        yield open_notebook
