"""The run directory shows one consistent state, and a run touches only what runs wrote."""

import errno
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from sgdtail_runner import commands
from tests.support.demo_notebooks import COMMAND, DRAW, read_files, run_command, write_notebook

OS_REPLACE = os.replace
BUILD = Path("build")
CLAIM = 'nb.section("Figure 1").claim("It holds.", sg.close(T, T))'
CONCLUDE = 'nb.conclude("Figure 1", tested="this", untested="that")'
OTHER = DRAW.replace('fig, "line"', 'fig, "other"')

pytestmark = pytest.mark.usefixtures("cached_execution")


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def initial_run(tmp_path_factory):
    home = tmp_path_factory.mktemp("first")
    paths = write_notebook(home, DRAW, CLAIM), write_notebook(home, OTHER, CLAIM, name="other")
    assert run_command(*paths, "--out", home / "build") == 0
    return home


@pytest.fixture
def before(initial_run, tmp_path):
    """The files of a run of demo.ipynb and other.ipynb, which is copied to the working directory."""
    shutil.copytree(initial_run, tmp_path, dirs_exist_ok=True)
    return read_files(BUILD)


def read_recorded_parameters():
    return {c["notebook"]: c["parameters"] for c in json.loads((BUILD / "claims.json").read_bytes())}


def read_last_x(name):
    return float((BUILD / name).read_text().splitlines()[-1].split(",")[2])


def read_index():
    return (BUILD / "report" / "index.html").read_text()


def test_run_replaces_only_its_notebooks(before, capsys):
    assert run_command("demo.ipynb", "-p", "T", "9") == 0
    assert read_recorded_parameters() == {"demo": {"T": 9}, "other": {"T": 5}}
    after = read_files(BUILD)
    assert after.keys() == before.keys() and read_last_x("figures/line.csv") == 9
    assert all(after[name] == before[name] for name in before if "other" in name)
    output = capsys.readouterr().out
    assert (
        "Replaced the earlier results of demo." in output and "Kept the earlier results of other." in output
    )
    assert run_command("demo.ipynb") == 0
    assert "Replaced the earlier results of demo (T = 9)." in capsys.readouterr().out
    assert read_files(BUILD) == before


def test_executed_notebook_reruns_with_recorded_values(before):
    assert run_command("demo.ipynb", "-p", "T", "9") == 0
    for given, T in [([], 9), (["-p", "T", "5"], 5)]:
        assert run_command("build/notebooks/demo.ipynb", *given) == 0
        assert read_recorded_parameters()["demo"] == {"T": T} and read_last_x("figures/line.csv") == T


def test_renamed_copy_has_separate_figures(before, capsys):
    shutil.copy("demo.ipynb", "copy.ipynb")
    assert run_command("copy.ipynb", "-p", "T", "9") == 0
    assert str(BUILD / "figures" / "copy") in capsys.readouterr().out
    assert [read_last_x(f"figures/{name}.csv") for name in ("line", "copy/line")] == [5, 9]
    assert [read_last_x(f"report/figures/{name}/line.csv") for name in ("demo", "copy")] == [5, 9]


def test_overwritten_figure_keeps_its_image(tmp_path):
    assert run_command(write_notebook(tmp_path, DRAW, DRAW.replace("[0, 1]", "[1, 0]"))) == 0
    gallery = (BUILD / "report" / "gallery.html").read_text()
    shown = [(BUILD / "report" / name).read_bytes() for name in re.findall(r'<img src="(.*?)"', gallery)]
    assert shown[0] != shown[1] == (BUILD / "figures" / "line.png").read_bytes()
    assert gallery.count(">CSV<") == 1


def test_reserved_and_special_names_get_own_pages(tmp_path):
    names = ["index", "index.ipynb", "claims", "a {b} #1 100% é & 'c'?"]
    assert (
        run_command(
            *(write_notebook(tmp_path, text=f"# Title {n}", name=name) for n, name in enumerate(names))
        )
        == 0
    )
    pages = [page.read_text() for page in BUILD.glob("report/*.html")]
    for title in ("Notebooks and claims", "Results of this run", "Title 0", "Title 1", "Title 2", "Title 3"):
        assert sum(f"<h1>{title}</h1>" in page for page in pages) == 1


@pytest.mark.parametrize("name", ["..", "two\nlines"])
def test_invalid_notebook_name_is_rejected(tmp_path, capsys, name):
    assert run_command(write_notebook(tmp_path, name=name)) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


CONFLICTING_PATHS = ["claims.json", "report/index.html", "notebooks/demo.ipynb", "figures/line.pdf"]


def write_files(names, content):
    for name in names:
        (BUILD / name).parent.mkdir(parents=True, exist_ok=True)
        (BUILD / name).write_bytes(content)


@pytest.mark.parametrize("name", [*CONFLICTING_PATHS, "figures/chapter1.png"])
def test_run_rejects_unmanaged_output_directory(tmp_path, monkeypatch, capsys, name):
    write_files([name], b"mine")
    monkeypatch.delattr(commands, "execute_jobs")
    assert run_command(write_notebook(tmp_path, DRAW)) == 2
    assert "build is not a run directory" in capsys.readouterr().err
    assert read_files(BUILD) == {name: b"mine"}


def test_directory_with_copied_figure_is_rejected_with_working_advice(before, capsys):
    shutil.copytree("build/figures", "thesis/figures")
    assert run_command("demo.ipynb", "--out", "thesis") == 2
    assert run_command("demo.ipynb", *capsys.readouterr().err.split()[-2:]) == 0


def test_conflicting_files_are_backed_up(before, capsys):
    for content in (b"first", b"second"):
        write_files(CONFLICTING_PATHS, content)
        assert run_command("demo.ipynb") == 0
        assert f"Moved 4 files that a run would overwrite to {BUILD / 'kept'}." in capsys.readouterr().out
    kept = {f"kept/{name}": b"first" for name in CONFLICTING_PATHS}
    kept |= {f"kept/{name.replace('.', ' (2).')}": b"second" for name in CONFLICTING_PATHS}
    assert read_files(BUILD) == before | kept


def test_file_at_directory_path_is_backed_up(before):
    shutil.rmtree(BUILD / "report")
    write_files(["report"], b"mine")
    assert run_command("demo.ipynb") == 0
    assert read_files(BUILD) == before | {"kept/report": b"mine"}


def test_edit_during_run_is_backed_up(before, tmp_path):
    edit = "p = __import__('pathlib').Path('build/notebooks/demo.ipynb')\n"
    edit += "p.write_text(p.read_text().replace('# Demo', '# My notes'))"
    assert run_command(write_notebook(tmp_path, DRAW, edit)) == 0
    name = "notebooks/demo.ipynb"
    assert read_files(BUILD / "kept") == {name: before[name].replace(b"# Demo", b"# My notes")}


def test_plain_papermill_figures_are_backed_up(tmp_path):
    path = write_notebook(tmp_path, DRAW)
    subprocess.run([sys.executable, "-m", "papermill", path, "out.ipynb", "-p", "T", "9"], check=True)
    assert run_command(path) == 0
    assert [read_last_x(name) for name in ("figures/line.csv", "kept/figures/line.csv")] == [5, 9]


def test_jupyterlab_figures_of_copy_are_backed_up(before):
    shutil.copy("demo.ipynb", "copy.ipynb")
    write_files(["figures/copy/line.csv"], b"saved")
    assert run_command("copy.ipynb", "-p", "T", "9") == 0
    assert read_last_x("figures/copy/line.csv") == 9
    assert read_files(BUILD / "kept") == {"figures/copy/line.csv": b"saved"}


def test_unrelated_edits_are_preserved_and_excluded_from_report(before):
    user_files = {
        "notebooks/other.ipynb": b"mine",
        "figures/other.csv": b"mine",
        "report/notes.html": b"mine",
    }
    for name, content in user_files.items():
        (BUILD / name).write_bytes(content)
    resaved = BUILD / "notebooks" / "demo.ipynb"  # As JupyterLab does to any notebook that it opens.
    resaved.write_text(json.dumps(json.loads(resaved.read_bytes())))
    assert run_command("demo.ipynb") == 0
    assert read_files(BUILD) == before | user_files


def test_deleted_report_is_regenerated(before):
    shutil.rmtree(BUILD / "report")
    assert run_command("demo.ipynb") == 0
    assert read_files(BUILD) == before


def test_obsolete_files_are_removed(before, tmp_path):
    (BUILD / "notebooks" / "other.ipynb").unlink()
    assert run_command(write_notebook(tmp_path, CLAIM)) == 0
    assert read_recorded_parameters().keys() == {"demo"}
    assert read_files(BUILD / "figures").keys() == {"other.png", "other.pdf", "other.csv"}
    assert not [name for name in read_files(BUILD / "report") if "other" in name or "line" in name]


@pytest.mark.parametrize("error, status", [(OSError(errno.ENOSPC, "No space"), 2), (KeyboardInterrupt, 130)])
def test_write_error_changes_nothing(before, monkeypatch, error, status):
    def write_bytes(path, content):
        path.touch()
        if content.startswith(b'{"files"'):  # The last of all.
            raise error

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    assert run_command("demo.ipynb", "-p", "T", "9") == status
    assert read_files(BUILD) == before


def test_ctrl_c_is_ignored_during_replacement(before, monkeypatch):
    def replace(source, target):
        OS_REPLACE(source, target)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(os, "replace", replace)
    assert run_command("demo.ipynb", "-p", "T", "9") == 0
    assert (
        read_last_x("figures/line.csv") == read_recorded_parameters()["demo"]["T"] == 9
        and "T = 9" in read_index()
    )


def test_unwritable_directory_is_detected_before_execution(before, monkeypatch, capsys):
    monkeypatch.delattr(commands, "execute_jobs")
    assert (
        run_command("demo.ipynb", "--out", "other.ipynb/run") == 2
    )  # Unlike a permission, this stops root too.
    assert "other.ipynb" in capsys.readouterr().err


@pytest.mark.parametrize("damage", [b"{", b"", b"[]", b'{"files": [[1, 2, 3]]}', b"\xff", None])
def test_corrupt_or_missing_manifest_loses_nothing(before, damage):
    write_files(["sgdtail.json"], damage) if damage is not None else (BUILD / "sgdtail.json").unlink()
    assert run_command("demo.ipynb", "-p", "T", "9") == 0
    assert read_recorded_parameters() == {"demo": {"T": 9}, "other": {"T": 5}}
    assert set(before.values()) - set(read_files(BUILD).values()) == {before["sgdtail.json"]}


def test_locked_file_does_not_block_other_files(before, monkeypatch, capsys):
    def replace(source, target):
        if Path(target) == BUILD / "figures" / "line.csv":
            raise PermissionError(errno.EACCES, "Access is denied", str(target))
        OS_REPLACE(source, target)

    with monkeypatch.context() as windows:
        windows.setattr(os, "replace", replace)
        assert run_command("demo.ipynb", "-p", "T", "9") == 2
    assert "line.csv" in capsys.readouterr().err and read_last_x("report/figures/demo/line.csv") == 9
    assert run_command("demo.ipynb") == 0
    assert read_files(BUILD) == before


def test_manifest_cannot_reference_outside_paths(before):
    Path("outside").touch()
    listed = json.loads(before["sgdtail.json"])
    listed["files"].append(["../outside", "demo", hashlib.sha256().hexdigest()])
    (BUILD / "sgdtail.json").write_text(json.dumps(listed))
    assert run_command("demo.ipynb") == 0 and Path("outside").exists()


def test_concurrent_runs_are_serialized(tmp_path):
    write_files(["sgdtail.lock"], b"")
    paths = [write_notebook(tmp_path, CLAIM, name=name) for name in "abc"]
    runs = [subprocess.Popen([*COMMAND, "run", path]) for path in paths]
    assert [process.wait(timeout=300) for process in runs] == [0, 0, 0]
    assert read_recorded_parameters().keys() == {*"abc"}


@pytest.mark.parametrize("commit", ["1769b7e", "d2c2de5"])
def test_format_2_and_3_directories_open(tmp_path, commit):
    # It ran `old` with -p T 7, which has a claim on Figure 2 and draws "line", and `copy` with -p T 8,
    # which draws "line" too. Then it ran `broken`, which draws "last_good", and failed with -p T 6.
    zipfile.ZipFile(Path(__file__).parent / "data" / f"run_of_{commit}.zip").extractall(BUILD)
    before = read_files(BUILD)
    assert run_command(write_notebook(tmp_path, CLAIM)) == 0
    after = read_files(BUILD)
    assert all(
        after[name] == before[name] for name in before if re.match("(report/)?figures/|notebooks/", name)
    )
    assert read_recorded_parameters() == {"demo": {"T": 5}, "old": {"T": 7}}
    assert "broken, cell 6" in read_index() and not (BUILD / "kept").exists()
    assert run_command(write_notebook(tmp_path, DRAW, name="copy")) == 0
    assert [read_last_x(f"figures/{name}.csv") for name in ("line", "copy/line")] == [7, 5]


def test_format_1_directory_opens(tmp_path, capsys):
    # d09e2ab ran `old` with -p T 7, which has a claim and a difference on Figure 1 and draws "line".
    # Then it ran `broken`, which draws "last_good", and ran it again with -p T 6, which fails in cell 5.
    zipfile.ZipFile(Path(__file__).parent / "data" / "run_of_d09e2ab.zip").extractall(BUILD)
    before = read_files(BUILD)
    assert run_command(write_notebook(tmp_path, CLAIM, CONCLUDE)) == 0
    after = read_files(BUILD)
    assert all(after[name] == before[name] for name in before if name.startswith(("figures", "notebooks")))
    assert read_recorded_parameters() == {"demo": {"T": 5}, "old": {"T": 7}}
    old = [claim for claim in json.loads(after["claims.json"]) if claim["notebook"] == "old"]
    assert [(c["verdict"], c["kind"], c["values"]["value"]) for c in old] == [
        ("replicated", None, 7),
        ("differs", None, 2),
    ]
    assert after["report/figures/old/line.pdf"] == before["figures/line.pdf"]
    assert b"An old claim." in after["report/claims.html"] and "broken, cell 5" in read_index()
    assert b"Replicated" not in after["report/old.html"]
    output = " ".join(capsys.readouterr().out.split())
    assert "broken: failed" in output and "old (T = 7)" in output
    assert [claim["original"] for claim in old] == [False, False]

    assert (
        run_command(write_notebook(tmp_path, DRAW.replace('fig, "line"', 'fig, "last_good"'), name="broken"))
        == 0
    )
    assert read_files(BUILD)["figures/last_good.png"] != before["figures/last_good.png"]
    assert set(before.values()) <= set(read_files(BUILD).values())


def test_drive_without_locks_loses_nothing(before, monkeypatch):
    def fail_to_lock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", fail_to_lock)
    assert run_command("demo.ipynb", "-p", "T", "9") == 0
    assert read_last_x("figures/line.csv") == 9 and not (BUILD / "sgdtail.softlock").exists()
