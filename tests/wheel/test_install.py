"""The wheel, installed in a new environment."""

import json
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from sgdtail_runner.check.csv_comparison import compare_csv
from sgdtail_runner.execution.discovery import find_notebooks
from sgdtail_runner.installation import CHECKOUT
from sgdtail_runner.results.result import Result
from tests.support.source_archive import write_source_archive


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A directory with a new environment, installed from a ZIP as the README says."""
    directory = tmp_path_factory.mktemp("wheel")
    shutil.unpack_archive(write_source_archive(directory / "sgdtail.zip"), directory / "download")
    subprocess.run([sys.executable, "-m", "venv", directory / "env"], check=True)
    options = ["--quiet", "--no-compile", "--constraint", "locks/pip.txt"]
    subprocess.run(
        [directory / "env/bin/pip", "install", *options, "."], cwd=directory / "download", check=True
    )
    shutil.rmtree(directory / "download")
    with pytest.MonkeyPatch.context() as patch:  # Only the modules in use are compiled, and only once.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield directory


def test_wheel_runs_outside_checkout(installed):
    """These two read all the package's data files. `sgdtail check` runs the other notebooks."""
    names = ["figure1", "beyond_independent_noise"]
    subprocess.run([installed / "env/bin/sgdtail", "run", *names], cwd=installed, check=True)
    fresh = json.loads((installed / "build" / "claims.json").read_text())
    stored = [claim for path in find_notebooks(names) for claim in Result.load(path).claims]
    assert {(c["statement"], c["verdict"]) for c in fresh} == {(c.statement, c.verdict) for c in stored}
    assert all(claim["original"] for claim in fresh)
    for path in (installed / "build" / "figures").glob("*.csv"):
        assert compare_csv(CHECKOUT / "figures" / path.name, path) is None


def test_wheel_contains_every_source_file_and_notebook(installed):
    (site_packages,) = installed.glob("env/lib/*/site-packages")
    tracked = subprocess.check_output(["git", "ls-files", "sgdtail_*"], cwd=CHECKOUT, text=True).split()
    assert [name for name in tracked if not (site_packages / name).is_file()] == []
    for path in find_notebooks():
        assert (site_packages / "sgdtail_runner" / "notebooks" / path.name).read_bytes() == path.read_bytes()


def test_copied_notebooks_run_by_path_and_under_nbval(installed):
    def run_program(program, *arguments):
        return subprocess.run([installed / "env/bin" / program, *arguments], cwd=installed).returncode

    assert run_program("sgdtail", "copy", "mes carnets") == 0
    assert (installed / "mes carnets" / "rand_hie.csv").is_file()
    assert (
        run_program(
            "sgdtail", "run", "mes carnets/figure4_negligibility.ipynb", "-p", "T", "50", "--out", "own"
        )
        == 0
    )
    assert run_program("pytest", "--nbval", "mes carnets/figure4_negligibility.ipynb") == 0
    assert run_program("sgdtail", "refresh") == 2


def test_git_install_contains_notebooks(tmp_path):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path]
    subprocess.run([*install, f"git+{CHECKOUT.as_uri()}"], check=True)
    assert {p.name for p in (tmp_path / "sgdtail_runner" / "notebooks").iterdir()} == {
        p.name for p in find_notebooks()
    }


def test_each_slider_redraws_explorer_while_dragged(installed, open_in_jupyterlab, tmp_path):
    subprocess.run([installed / "env/bin/sgdtail", "copy", tmp_path / "work"], check=True)
    page = open_in_jupyterlab(installed / "env/bin/python", tmp_path / "work" / "beyond_explorer.ipynb")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    image = page.locator("img.widget-image")
    image.scroll_into_view_if_needed()
    handles = page.locator(".noUi-handle")
    expect(handles).to_have_count(4)
    for handle in handles.all():
        handle.hover()
        before = image.get_attribute("src")
        box = handle.bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] + 40, box["y"] + box["height"] / 2)
        expect(image).not_to_have_attribute("src", before, timeout=60_000)
        page.mouse.up()
    page.screenshot(path=CHECKOUT / "build" / "screenshots" / "explorer-in-jupyterlab.png")
