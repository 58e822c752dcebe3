"""From claims to the verdict on the paper."""

import re
from pathlib import Path

import nbformat
import pytest
from nbformat import v4

from sgdtail_helpers import paper
from sgdtail_helpers.notebook.claims.record import Claim
from sgdtail_runner.check.generated_pages import render_pages
from sgdtail_runner.execution.discovery import find_notebooks
from sgdtail_runner.results.result import Result
from sgdtail_runner.results.summary import build_rows, collect_differences, summarize_verdicts
from tests.support.demo_notebooks import run_command, write_notebook

SCOPE = {"tested": "this", "untested": "that", "final": True, "basis": "proved here", "gaps": []}


def create_claim(verdict="replicated", where="Lemma 6", kind="paper", statement="s", **more):
    return Claim(statement, verdict, where, kind, "check", **more)


def create_result(*claims, concluded=("Lemma 6",), name="demo"):
    records = [{"claim": each.to_dict()} for each in claims]
    records += [{"scope": {"result": location} | SCOPE} for location in concluded]
    outputs = [v4.new_output("display_data", {}, metadata={"sgdtail": record}) for record in records]
    return Result(name, v4.new_notebook(cells=[v4.new_code_cell(outputs=outputs)]), Path())


def test_results_are_those_numbered_in_paper():
    kinds = [name.split()[0] for name in paper.RESULTS]
    counts = {"Figure": 4, "Theorem": 2, "Proposition": 2, "Lemma": 6, "Remark": 3, "Complexity": 2}
    assert {kind: kinds.count(kind) for kind in kinds} == counts


@pytest.mark.parametrize(
    "claims, verdict",
    [
        ([create_claim()], "holds as printed"),
        (
            [create_claim(), create_claim("differs", severity="misprint")],
            "holds after a misprint is corrected",
        ),
        (
            [create_claim("differs", "Lemma 6, constants", severity="substantive")],
            "holds with corrected constants",
        ),
        ([create_claim(), create_claim("differs", "Section 5.2", severity="misprint")], "holds as printed"),
        ([create_claim("differs", severity="substantive", survives="less")], "holds only in part"),
        ([create_claim(), create_claim("differs", severity="gap", survives="less")], "holds as printed"),
        ([create_claim(), create_claim("not applicable")], "only partly tested"),
        ([create_claim("not applicable")], "not tested"),
        ([create_claim(kind="extension"), create_claim(kind="code")], "not tested"),
        ([create_claim(), create_claim("failed"), create_claim("not applicable")], "failed"),
    ],
)
def test_verdict_uses_only_paper_claims(claims, verdict):
    assert {row.result: row.verdict for row in build_rows([create_result(*claims)])}["Lemma 6"] == verdict


def test_unconcluded_or_failed_result_has_no_verdict_or_basis():
    assert "1 is only partly tested and 14 are not tested" in summarize_verdicts(
        [create_result(create_claim(), concluded=())]
    )
    assert {row.basis for row in build_rows([create_result(create_claim("failed"))])} == {None}


def test_summary_reports_partial_or_failed_run():
    whole = create_result(
        *(create_claim(where=location) for location in paper.RESULTS), concluded=paper.RESULTS
    )
    assert summarize_verdicts([whole]) == (
        "The paper replicates. Of the paper's 15 statements, 15 hold as printed. "
        "Of its 4 figures, 4 hold as printed."
    )
    assert summarize_verdicts([create_result(create_claim())]).startswith("Partial run")
    crashed = create_result(name="other")
    crashed.notebook.cells[0].outputs.append(v4.new_output("error", ename="ZeroDivisionError", evalue=""))
    assert summarize_verdicts([whole, crashed]).startswith("Failed run (other)")


def test_shared_difference_counts_once_and_substantive_sorts_first():
    misprints = [
        create_claim("differs", where, statement="slip", severity="misprint", number=8)
        for where in ("Figure 2", "Figure 3")
    ]
    results = [
        create_result(
            *misprints, create_claim("differs", "Figure 4", statement="grave", severity="substantive")
        )
    ]
    assert [[c.where for c in each.claims] for each in collect_differences(results)] == [
        ["Figure 4"],
        ["Figure 2", "Figure 3"],
    ]
    assert {r.result: r.differences for r in build_rows(results) if r.differences} == {
        "Figure 2": [8],
        "Figure 3": [8],
        "Figure 4": [9],
    }


def test_difference_without_evidence_shows_its_check(tmp_path):
    (tmp_path / "README.md").touch()
    pages = render_pages([create_result(create_claim("differs", severity="misprint"))], tmp_path)
    assert "- **Evidence:** check." in pages[tmp_path / "docs" / "differences.md"]


def test_committed_notebooks_cover_paper_with_severity_and_basis():
    results = [Result.load(path) for path in find_notebooks()]
    assert summarize_verdicts(results).startswith("The paper replicates")
    assert sorted(each.number for each in collect_differences(results)) == list(
        range(1, len(collect_differences(results)) + 1)
    )
    for each in collect_differences(results):
        assert {(c.severity, c.number) for c in each.claims} == {(each.severity, each.number)}
        assert all(c.effect and re.search(r"\d", c.evidence) for c in each.claims)
        assert each.severity != "gap" or not any(c.effect.startswith("none") for c in each.claims)
    assert [row.result for row in build_rows(results) if not row.basis] == []
    gaps = {each.number for each in collect_differences(results) if each.severity == "gap"}
    assert {number for row in build_rows(results) for number in row.gaps} == gaps
    assert [c.statement for r in results for c in r.claims if not c.measured] == []
    assert [c.statement for r in results for c in r.claims if c.values] == []


def test_only_final_conclusion_determines_verdict():
    first, last = (Result.load(path) for path in find_notebooks(["theorem2", "theorem2_r"]))
    assert first.name == "theorem2_decaying_step"
    for results, verdict in (
        ([first], "only partly tested"),
        ([first, last], "holds with corrected constants"),
    ):
        assert {row.result: row.verdict for row in build_rows(results)}["Theorem 2"] == verdict


def write_edited_copy(path, cell):
    notebook = nbformat.read(find_notebooks(["figure4"])[0], 4)
    notebook.cells.insert(-1, cell)
    nbformat.write(notebook, path)
    return path


@pytest.mark.usefixtures("cached_execution")
def test_copy_is_listed_separately_with_own_results(tmp_path, capsys):
    failing = v4.new_code_cell('nb.section("Figure 4").claim("One is two.", sg.close(1, 2))')
    assert (
        run_command("figure4", write_edited_copy(tmp_path / "mine.ipynb", failing), "--out", tmp_path / "out")
        == 1
    )
    output = " ".join(capsys.readouterr().out.split())
    assert "Figure 4 holds as printed" in output and "mine: failed" in output and "Failed run" not in output
    index = (tmp_path / "out" / "report" / "index.html").read_text()
    assert re.search(r'"failed">\s*<th scope="row"><a href="mine.html#result-figure-4"', index)
    assert re.findall(r'href="[^"]*/(\w+\.csv)" download', index) == ["figure4.csv"]


@pytest.mark.usefixtures("cached_execution")
def test_prose_edit_is_excluded_with_working_restore_advice(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cell = v4.new_markdown_cell("My own theorem.", metadata={"tags": ["write-up"]})
    path = write_edited_copy(tmp_path / "figure4_negligibility.ipynb", cell)
    assert run_command("figure3", "figure4") == 0
    assert "1 holds after a misprint is corrected and 3 are not tested" in " ".join(
        capsys.readouterr().out.split()
    )
    index = Path("build/report/index.html").read_text()
    assert "My own theorem" not in index and "copy replaced the original of figure4_negligibility" in index

    path.rename("mine.ipynb")
    assert run_command(*re.findall(r"<code>sgdtail run (.*?)</code>", index)) == 0
    assert "replaced the original" not in Path("build/report/index.html").read_text()


@pytest.mark.usefixtures("cached_execution")
def test_run_without_paper_results_shows_notebook_outputs(tmp_path, capsys):
    path = write_notebook(tmp_path, 'nb.say("You need 123 steps.")', 'nb.claim("It holds.", sg.close(T, 5))')
    assert run_command(path, "--out", tmp_path / "out") == 0
    index = (tmp_path / "out" / "report" / "index.html").read_text()
    for text in capsys.readouterr().out.splitlines()[-1], index:
        assert "demo: 1 of 1 checks passed" in text and "not tested" not in text
    assert "You need 123 steps." in index


@pytest.mark.usefixtures("cached_execution")
def test_changed_parameters_do_not_replicate_published_curves(tmp_path):
    assert run_command("figure4", "-p", "T", "50", "--out", tmp_path) == 0
    stored = Result.load(tmp_path / "notebooks" / "figure4_negligibility.ipynb")
    row = build_rows([stored])[-1]
    assert (row.result, row.verdict) == ("Figure 4", "only partly tested")
    assert row.tested.startswith("at the default parameters only")
