import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest

from sgdtail_runner.check import committed_files as committed
from sgdtail_runner.installation import CHECKOUT
from sgdtail_runner.results.result import RUN_METADATA_KEY, Result
from tests.support.demo_notebooks import COMMAND, DRAW, call_sgdtail, read_files, run_command, write_notebook

BUILD = Path("build")
CLAIM = 'nb.claim("T is five.", sg.close(T, 5), where="Figure 1")'
SHOW = "import matplotlib.pyplot as plt\nplt.plot([0, 1])\nplt.show()"


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_outputs(name="demo"):
    cells = nbformat.read(BUILD / "notebooks" / f"{name}.ipynb", 4).cells
    return [output for cell in cells for output in cell.get("outputs", [])]


def test_run_is_reproducible_under_other_user_configuration(tmp_path):
    path = write_notebook(tmp_path, DRAW, SHOW, "__import__('warnings').warn('', ImportWarning)")
    assert run_command(path, "-p", "T", "6") == 0
    assert [("image/png" in output.data) for output in read_outputs()].count(True) == 2

    kernel = tmp_path / "jupyter" / "kernels" / "python3"
    kernel.mkdir(parents=True)
    (kernel / "kernel.json").write_text('{"argv": ["false"], "display_name": "other", "language": "python"}')
    (tmp_path / "matplotlibrc").write_text("lines.linewidth: 9\naxes.grid: True\nno.such.key: 1")
    settings = {name: value for name, value in os.environ.items() if not name.startswith(("XDG", "MPL"))}
    settings |= {"JUPYTER_PATH": str(tmp_path / "jupyter"), "MATPLOTLIBRC": str(tmp_path / "matplotlibrc")}
    settings |= {"HOME": str(path), "MPLBACKEND": "pdf", "PYTHONIOENCODING": "cp1252"}  # A file is no home.
    settings |= {"PYTHONWARNINGS": "error::ImportWarning"}
    out = tmp_path / "résultats {à} ν"
    process = call_sgdtail("run", path, "-p", "T", "6", "--out", out, env=settings, encoding="cp1252")
    assert (process.returncode, process.stderr) == (
        0,
        "[1/1] demo: 0 of 0 checks passed\n",
    )
    assert read_files(out) == read_files(BUILD)


def test_overrides_reach_claims_and_figures(tmp_path):
    before = read_files(CHECKOUT / "figures")
    (tmp_path / "p.yaml").write_text("T: 7\neta0: 5e-1\n")
    assert run_command("figure4", "-f", "p.yaml", "-p", "T", "3e2") == 0
    claims = json.loads((BUILD / "claims.json").read_bytes())
    assert {claim["verdict"] for claim in claims} == {"not applicable", "replicated"}
    assert {(claim["parameters"]["T"], claim["parameters"]["eta0"]) for claim in claims} == {(300, 0.5)}
    rows = (BUILD / "figures" / "figure4.csv").read_text().splitlines()
    second = 0.5 * 2**-0.55  # By hand at T = 2: the weights are 0.5 (2 - second) and second.
    assert float(rows[2].split(",")[1]) == pytest.approx(1 / (1 + (second / (1 - second / 2)) ** 2))
    assert len(rows) == 301
    assert read_files(CHECKOUT / "figures") == before
    manual = (CHECKOUT / "docs" / "commands.md").read_text()
    assert [field for field in claims[0] if f"`{field}`" not in manual] == []


def test_edited_copy_reports_parameters_and_imports_from_its_directory(tmp_path, capsys):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "neighbour.py").touch()
    assert (
        run_command(write_notebook(tmp_path / "mine", "import neighbour", name="figure4_negligibility")) == 0
    )
    assert "Changed parameters: figure4_negligibility (T = 5)." in capsys.readouterr().out


@pytest.mark.parametrize("name, changed", [("figure4_negligibility", True), ("mine", False)])
@pytest.mark.parametrize(
    "code", ["T = abs(-7)  # n; integer in [1, 9]", "T = 5  # n; integer in [1, 9]\nif True:\n    T = 7"]
)
def test_computed_parameter_is_recorded(tmp_path, capsys, name, changed, code):
    assert run_command(write_notebook(tmp_path, CLAIM.replace("5", "7"), parameters=code, name=name)) == 0
    assert json.loads((BUILD / "claims.json").read_bytes())[0]["parameters"] == {"T": 7}
    assert (f"Changed parameters: {name} (T = 7)." in capsys.readouterr().out) == changed


def test_value_reassigned_before_validation_is_recorded(tmp_path, capsys):
    notebook = nbformat.read(path := write_notebook(tmp_path), 4)
    notebook.cells[2].source = f"T = 7\n{notebook.cells[2].source}"
    nbformat.write(notebook, path)
    assert run_command(path) == 0
    assert "Changed parameters: demo (T = 7)." in capsys.readouterr().out


@pytest.mark.usefixtures("cached_execution")
def test_output_ends_with_table_and_summary(capsys):
    assert run_command("figure4", "-p", "T", "50") == 0
    output = capsys.readouterr().out
    table, verdict = output.split("\n\n")[-2:]
    assert " ".join(table.split()) == "Figure Verdict Figure 4 only partly tested"
    assert verdict.startswith("Run with changed parameters. Partial run. ")
    assert max(map(len, output.splitlines())) <= 80


@pytest.mark.parametrize(
    "cell, message",
    [
        (CLAIM, "the claim fails: T is five."),
        ("assert T == 5, 'failed claims'", "AssertionError: failed claims"),
        ("T == 5 or __import__('sys').exit()", "SystemExit"),
        ("T == 5 or __import__('os')._exit(1)", "DeadKernelError: Kernel died"),
    ],
)
@pytest.mark.usefixtures("cached_execution")
def test_failure_names_cell_and_preserves_previous_figures(tmp_path, capsys, cell, message):
    path = write_notebook(tmp_path, cell, DRAW)
    assert run_command(path) == 0
    previous_figures = read_files(BUILD / "figures")
    assert run_command(path, "-p", "T", "6") == 1
    output, error_output = capsys.readouterr()
    assert error_output.splitlines()[-1].startswith(f"FAILED: demo failed in cell 5: {message}")
    assert "demo: failed" in output
    assert read_files(BUILD / "figures") == previous_figures
    index = (BUILD / "report" / "index.html").read_text()
    assert f'href="demo.html#{"claim-1" if cell == CLAIM else "cell-5"}"' in index


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_interrupt_stops_kernel_and_writes_nothing(tmp_path, interrupt):
    wait = "import os, pathlib, time\npathlib.Path('pid').write_text(str(os.getpid()))\ntime.sleep(300)"
    command = [*COMMAND, "run", write_notebook(tmp_path, DRAW, wait)]
    environment = os.environ | {"TMPDIR": str(tmp_path.parent)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not ((tmp_path / "pid").exists() and (tmp_path / "pid").read_text()):
            time.sleep(0.05)
        process.send_signal(interrupt)
        error_output = process.communicate(timeout=120)[1]
    if interrupt != signal.SIGKILL:  # Then the pipe's closing, above, shows that the kernel ended too.
        assert process.returncode == 130 and "demo, cell 5" in error_output
        with pytest.raises(ProcessLookupError):
            os.kill(int((tmp_path / "pid").read_text()), 0)
    assert not read_files(BUILD)


def test_exception_shows_traceback(tmp_path):
    assert run_command(write_notebook(tmp_path, "def inner():\n    return 1 / 0\n\ninner()")) == 1
    page = (BUILD / "report" / "demo.html").read_text()
    assert "Traceback" in page and "in inner()" in page and "\x1b" not in page


def test_unseeded_notebooks_have_independent_streams(tmp_path):
    cell = "import numpy, random\nprint(numpy.random.random(), random.random())"
    assert run_command(*(write_notebook(tmp_path, cell, name=name) for name in "ab")) == 0
    first, second = (read_outputs(name)[-2].text.split() for name in "ab")
    assert len({*first, *second}) == 4


def test_child_processes_end_with_notebook(tmp_path):
    pool = "import concurrent.futures, os\npool = concurrent.futures.ProcessPoolExecutor(1)\n"
    process = call_sgdtail(
        "run", write_notebook(tmp_path, pool + "print(pool.submit(os.getpid).result())"), timeout=120
    )
    assert process.returncode == 0, process.stderr
    child = subprocess.run(["ps", "-o", "stat=", "-p", read_outputs()[-2].text.strip()], capture_output=True)
    assert child.stdout.strip()[:1] in (b"", b"Z")  # Gone, or dead and not yet collected.


def test_refresh_removes_raw_values_and_renamed_figures(tmp_path, monkeypatch):
    assert run_command(write_notebook(tmp_path, DRAW, CLAIM)) == 0
    for name in ("old.png", "old.pdf", "old.csv", "photograph.png"):
        (tmp_path / "checkout" / "figures").mkdir(parents=True, exist_ok=True)
        (tmp_path / "checkout" / "figures" / name).touch()
    monkeypatch.setattr(committed, "complete_results", list)
    monkeypatch.setattr(committed, "render_pages", lambda *_: {})
    committed.rewrite_committed_files(
        [Result.load(BUILD / "notebooks" / "demo.ipynb")], tmp_path / "checkout"
    )
    stored = Result.load(tmp_path / "checkout" / "notebooks" / "demo.ipynb")
    assert read_files(stored.figure_directory).keys() == {
        "line.png",
        "line.pdf",
        "line.csv",
        "photograph.png",
    }
    assert [claim.values for claim in stored.claims] == [
        None
    ] and RUN_METADATA_KEY not in stored.notebook.metadata


@pytest.mark.parametrize("name, error_output", [("T", ""), ("TT", "did you mean 'T'")])
def test_plain_papermill_validates_parameters(tmp_path, name, error_output):
    path = write_notebook(tmp_path, "print(repr(T))")
    command = [sys.executable, "-m", "papermill", path, "out.ipynb", "-p", name, "1e5"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert bool(process.returncode) == bool(error_output) and error_output in process.stderr
    if not error_output:
        assert nbformat.read(tmp_path / "out.ipynb", 4).cells[-2].outputs[0].text == "100000\n"


@pytest.mark.parametrize(
    "code, absent",
    [
        ("from sgdtail_runner.cli import main; main(['list'])", "numpy"),
        ("import sgdtail_helpers as sg; sg.Notebook, sg.reference_sf; sg.steps_needed(1, 0.1)", "numba"),
    ],
)
def test_heavy_modules_are_imported_lazily(code, absent):
    check = f"{code}; import sys; sys.exit({absent!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True).returncode == 0


def test_progress_bar_leaks_no_semaphore():
    code = (
        "import multiprocessing, os; from sgdtail_helpers.progress import create_progress_bar\n"
        "multiprocessing.set_start_method('spawn'); create_progress_bar(1, 'x'); os._exit(0)"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")


def test_stream_output_is_coalesced(tmp_path):
    path = write_notebook(tmp_path, "print('one', end=' ', flush=True)\nprint('line')")
    assert run_command(path, "--out", tmp_path / "out") == 0
    outputs = nbformat.read(tmp_path / "out" / "notebooks" / "demo.ipynb", 4).cells[-2].outputs
    assert [output.text for output in outputs] == ["one line\n"]
