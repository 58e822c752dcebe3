import json
import math

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgdtail_helpers.notebook.parameters.parsing import read_parameters
from sgdtail_helpers.validation import InputError
from sgdtail_runner.cli import main
from sgdtail_runner.execution import discovery, jobs
from sgdtail_runner.installation import CHECKOUT
from tests.support.demo_notebooks import call_sgdtail, write_notebook


def resolve_parameters(name, **given):
    return jobs.plan_jobs(discovery.find_notebooks([name]), given)[0].parameters


@given(st.integers(1, 10**7), st.sampled_from([int, float, str, "{:.7e}".format, " {:_} ".format]))
def test_integer_accepts_any_spelling(T, spell):
    value = resolve_parameters("figure2", T=spell(T))["T"]
    assert value == T and type(value) is int


@pytest.mark.parametrize("given", ["[100, 200]", "100,200", "100 2e2", "(100, 200,)", [100.0, "2e2"]])
def test_list_accepts_any_spelling(given):
    assert resolve_parameters("remark5", horizons=given)["horizons"] == [100, 200]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("figure2 -p T 2.5", "T must be an integer"),
        ("figure2 -p T -1e3", "T must be"),
        ("figure2 -p T 1e9", "T must be"),
        ("figure2 -p nu nan", "nu must be"),
        ("figure2 -p nu 2", "nu must be"),
        ("figure2 -p nu __import__('os')", "nu must be"),
        ("figure2 -p nu [3]", "nu must be"),
        ("figure2 -p alfa 0.5", "did you mean 'alpha'"),
        ("figure2 -p t 10", "did you mean 'T'"),
        ("remark5 -p horizons []", "horizons must be"),
        ("proposition8 -p nu 2.4", "q must be a number in (2, nu) with nu = 2.4; got 2.5"),
        ("figure", "could mean"),
        ("figur2_exact", "did you mean 'figure2_exact_deviation'"),
        ("fig2", "did you mean 'figure2_exact_deviation'"),
        ("nothere.ipynb", "no file nothere.ipynb"),
        ("figure2 -f missing.yaml", "missing.yaml"),
        ("figure2 -p T", "expected 2 arguments"),
    ],
)
def test_invalid_input_exits_2_with_one_line_and_writes_nothing(arguments, message, capsys, tmp_path):
    assert main(["run", "--out", str(tmp_path / "out"), *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_parameter_file_accepts_common_encodings(tmp_path, encoding):
    path = tmp_path / "mes paramètres.yaml"
    path.write_bytes("# é\r\n\r\nT: 1e5  # steps\r\nnu: '4.5'\r\nseed: 010\r\n".encode(encoding))
    values = resolve_parameters("figure2", **jobs.read_parameter_file(path))
    assert (values["T"], values["nu"], values["seed"]) == (100_000, 4.5, 10)


@pytest.mark.parametrize(
    "text, message",
    [("T: 1\nT: 2", "twice"), ("T = 5", "name: value"), ("T: {a: 1}", "must be a number"), ("T: [1", "YAML")],
)
def test_ambiguous_parameter_file_is_rejected(tmp_path, text, message):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        jobs.read_parameter_file(tmp_path / "p.yaml")


EDITED = """
import math
T = 10**5  # steps; integer in [1, 1e6]
alpha = 2/3  # decay; in [0, 1]
nu = math.sqrt(9)  # tail; in (2, 9]
q = 2.5  # order; in (2, nu)
seed = 3
k = 2  # a count; integer in [1, 9]
k = 4
title = "mine # not a comment"
n = 2 * k
"""


def test_edited_parameters_cell_works_from_command_line(tmp_path, capsys):
    path = write_notebook(tmp_path, "print(T, alpha, nu, seed, n)", parameters=EDITED)
    assert jobs.plan_jobs([path], {})[0].parameters == {
        "T": 100_000,
        "alpha": 2 / 3,
        "q": 2.5,
        "seed": 3,
        "k": 4,
    }
    assert main(["list", str(path)]) == 0
    assert "nu = math.sqrt(9)" in capsys.readouterr().out
    process = call_sgdtail("run", path, "-p", "nu", "4", "-p", "seed", "1e1", "--out", tmp_path / "out")
    assert process.returncode == 0, process.stderr
    cells = nbformat.read(tmp_path / "out" / "notebooks" / path.name, 4).cells
    assert cells[-2].outputs[0].text == f"100000 {2 / 3} 4.0 10 8\n"


@pytest.mark.parametrize(
    "cell, given, message",
    [
        (EDITED, {"k": "5"}, "another line of the parameters cell uses k"),
        (EDITED, {"n": "5"}, "unknown parameter 'n'"),
        (EDITED, {"seed": "x"}, "seed must be a number; got 'x'"),
        ("T = abs(-5)  # steps; in [1, 9]\nn = 2 * T", {"T": "3"}, "unknown parameter 'T'"),
        ("T = 10**7  # steps; in [1, 9]", {}, "T must be a number in"),
        ("T = = 5", {}, "line 1 of the parameters"),
        ("T = 5  # steps; integer in [1, 10**3]", {"T": "1e9"}, r"in \[1, 1000]; got '1e9'"),
        ("T = 5  # steps; integer in [2 ** 2, 2 * (4 + 1)]", {"T": "3"}, r"in \[4, 10]; got '3'"),
        ("T = 5  # steps; integer in [1, 10^3]", {}, "a bound of T must be a number or an earlier"),
        ("T = 5  # steps; integer in [1, n]\nn = 9", {}, "a bound of T must be .*; got 'n'"),
    ],
)
def test_unsafe_override_or_range_is_rejected(tmp_path, cell, given, message):
    with pytest.raises(InputError, match=message):
        jobs.plan_jobs([write_notebook(tmp_path, parameters=cell)], given)


def test_reading_parameters_executes_no_code(tmp_path):
    cell = f"T = open({str(tmp_path / 'ran')!r}, 'w')  # steps; in [1, 9]"
    assert list(read_parameters(write_notebook(tmp_path, parameters=cell))) == ["T"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("path", discovery.find_notebooks(), ids=lambda path: path.stem)
def test_suite_parameters_have_ranges_and_can_be_overridden(path):
    declared = read_parameters(path)
    for parameter in declared.values():
        assert parameter.brackets and not parameter.is_referenced and not isinstance(parameter.default, str)
        assert all(end in declared or float(end) < math.inf for end in (parameter.low, parameter.high))


def test_declared_type_overrides_literal_type(tmp_path):
    lines = ["T = 1e4  # a; integer in [1, 1e5]", "q = 3  # b; in [2, 9]", "ns = 5  # c; integers in [1, 9]"]
    (job,) = jobs.plan_jobs([write_notebook(tmp_path, parameters="\n".join(lines))], {"q": "3.5"})
    assert repr(job.parameters) == "{'T': 10000, 'q': 3.5, 'ns': [5]}"


def test_tuple_default_is_not_an_override(tmp_path):
    (job,) = jobs.plan_jobs([write_notebook(tmp_path, parameters="ns = (1, 2)  # a; integers in [1, 9]")], {})
    assert (job.parameters, job.overrides) == ({"ns": [1, 2]}, {})


@pytest.mark.parametrize(
    "damage",
    [
        lambda notebook: notebook["cells"][0].pop("metadata"),
        lambda notebook: notebook["cells"][0].update(metadata=[]),
        lambda notebook: notebook["cells"].append(None),
        lambda notebook: notebook["cells"][2].pop("source"),
        lambda notebook: notebook["cells"][2].pop("cell_type"),
        lambda notebook: notebook["cells"][2].update(outputs=[3]),
        lambda notebook: notebook.pop("metadata"),
        lambda notebook: notebook.update(nbformat=9),
    ],
)
def test_corrupt_notebook_gives_one_line_error(tmp_path, capsys, monkeypatch, damage):
    monkeypatch.chdir(tmp_path)
    notebook = json.loads((path := write_notebook(tmp_path)).read_bytes())
    damage(notebook)
    path.write_text(json.dumps(notebook))
    assert main(["run", str(path)]) == 2
    assert capsys.readouterr().err == f"sgdtail: {path} is not a notebook\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_notebook_in_other_encoding_runs(tmp_path, encoding):
    path = write_notebook(tmp_path, text="# Démo")
    path.write_text(path.read_text(), encoding)
    assert main(["run", str(path), "--out", str(tmp_path / "out")]) == 0
    assert "<h1>Démo</h1>" in (tmp_path / "out" / "report" / "demo.html").read_text()


def test_list_prints_description_default_and_range(capsys):
    assert main(["list", "figure2"]) == 0
    assert "T = 2000 number of steps; an integer in [1, 1e7]" in " ".join(capsys.readouterr().out.split())


def test_name_resolves_to_nearest_notebook(tmp_path, monkeypatch):
    tmp_path = tmp_path.resolve()
    for name in ("sgdtail_helpers", "notebooks", "class"):
        (tmp_path / name).mkdir()
    in_clone = write_notebook(tmp_path / "notebooks", name="figure3_orders")
    copied = write_notebook(tmp_path / "class", name="figure4_negligibility")
    own = write_notebook(tmp_path / "class", name="mine")
    monkeypatch.chdir(tmp_path / "class")
    for name in ("figure4", "figure4_negligibility", "figure4_negligibility.ipynb"):
        assert discovery.find_notebooks([name, "figure3", "mine"]) == [copied, in_clone, own]
    assert set(discovery.find_notebooks()) - set(discovery.get_suite_notebooks()) == {copied, in_clone}


@pytest.mark.parametrize("command", ["check", "refresh"])
def test_check_and_refresh_reject_other_checkout(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    write_notebook(tmp_path, name="figure4_negligibility")
    for _ in range(2):
        assert main([command, "figure4"]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert str(tmp_path.resolve()) in line and str(CHECKOUT) in line
        for name in ("sgdtail_helpers", "notebooks"):  # The second time, it is a clone.
            (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / "figure4_negligibility.ipynb").unlink(missing_ok=True)


def test_copy_preserves_existing_files(tmp_path):
    mine = tmp_path / "00_start_here.ipynb"
    mine.write_text("mine")
    assert main(["copy", str(tmp_path)]) == 0
    assert mine.read_text() == "mine"
    assert (
        len(list(tmp_path.iterdir())) == len(discovery.find_notebooks()) + 1
        and (tmp_path / "rand_hie.csv").exists()
    )


@pytest.mark.parametrize("value", ["[\n    1,\n    2,\n]", "[1, 2]  # mine", '"1, 2"'])
def test_injected_cell_is_parsed_as_python(tmp_path, value):
    """Papermill formats the cell with black, if that is installed."""
    path = write_notebook(tmp_path, parameters="ns = [5]  # sizes; integers in [1, 9]")
    notebook = nbformat.read(path, 4)
    source = f"# Parameters\nns = {value}\n"
    notebook.cells.insert(2, nbformat.v4.new_code_cell(source, metadata={"tags": [jobs.INJECTED_TAG]}))
    nbformat.write(notebook, path)
    assert jobs.plan_jobs([path], {})[0].parameters == {"ns": [1, 2]}
