"""Small notebooks and a way to call the command, for the tests of the suite."""

import subprocess
import sys

import nbformat

from sgdtail_runner.cli import main

COMMAND = [sys.executable, "-m", "sgdtail_helpers"]
DRAW = """
fig, ax = nb.subplots(figsize=(2, 1.5))
ax.plot([0, T], [0, 1], label="line")
nb.figure(fig, "line", "A line.")
"""


def write_notebook(
    directory, *cells, parameters="T = 5  # steps; integer in [1, 1e6]", text="# Demo", name="demo"
):
    code = nbformat.v4.new_code_cell
    head = [nbformat.v4.new_markdown_cell(text), code(parameters, metadata={"tags": ["parameters"]})]
    body = ['import sgdtail_helpers as sg\nnb = sg.Notebook("demo", globals())', *cells, "nb.verdict()"]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    path = directory / f"{name}.ipynb"
    notebook = nbformat.v4.new_notebook(cells=head + [code(source) for source in body], metadata=kernel)
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
    nbformat.write(notebook, path)
    return path


def call_sgdtail(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def run_command(*arguments):
    """`sgdtail run` in this process, which saves its imports. Returns the exit status."""
    return main(["run", *map(str, arguments)])


def read_files(directory):
    return {p.relative_to(directory).as_posix(): p.read_bytes() for p in directory.rglob("*") if p.is_file()}
