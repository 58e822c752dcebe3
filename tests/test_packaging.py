"""pyproject.toml, the lock and the code agree. Nothing here needs a network."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import nbformat
import yaml
from IPython.core.inputtransformer2 import TransformerManager
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sgdtail_runner.installation import CHECKOUT as ROOT

PIP_LOCK = ROOT / "locks" / "pip.txt"
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
REQUIRED = [Requirement(line) for line in SETTINGS["project"]["dependencies"]]
OPTIONAL = [
    Requirement(line)
    for lines in (SETTINGS["project"]["optional-dependencies"] | SETTINGS["dependency-groups"]).values()
    for line in lines
]


def read_pins():
    """The locked version of each package that this platform needs."""
    lines = [Requirement(line) for line in PIP_LOCK.read_text().splitlines() if line[0] != "#"]
    applicable = [line for line in lines if not line.marker or line.marker.evaluate()]
    return {line.name: str(line.specifier).removeprefix("==") for line in applicable}


def read_code(path):
    if path.suffix == ".py":
        return [path.read_text()]
    cells = nbformat.read(path, 4).cells
    return [TransformerManager().transform_cell(cell.source) for cell in cells if cell.cell_type == "code"]


def find_imported_packages(*patterns):
    """The names on PyPI of the other people's packages that these files import."""
    modules = set()
    for source in (
        source for pattern in patterns for path in ROOT.glob(pattern) for source in read_code(path)
    ):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                modules |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.split(".")[0])
    modules -= {*sys.stdlib_module_names, "sgdtail_helpers", "sgdtail_runner", "benchmarks", "ci", "tests"}
    owners = packages_distributions()
    return {canonicalize_name(owners.get(module, [module])[0]) for module in modules}


def get_package_names(requirements):
    """Each package and its extras, since dask[distributed] brings the package of that name."""
    return {canonicalize_name(name) for r in requirements for name in (r.name, *r.extras)}


def test_product_imports_only_declared_dependencies():
    imported = find_imported_packages("sgdtail_*/**/*.py", "notebooks/*.ipynb")
    assert {"numpy", "ipywidgets"} <= imported <= get_package_names(REQUIRED)


def test_tools_import_only_declared_packages():
    imported = find_imported_packages("tests/**/*.py", "benchmarks/*.py", "ci/*.py")
    assert "hypothesis" in imported and imported <= get_package_names(REQUIRED + OPTIONAL)


def test_lock_satisfies_declared_bounds():
    pins = read_pins()
    assert [r for r in REQUIRED + OPTIONAL if pins[canonicalize_name(r.name)] not in r.specifier] == []


def test_conda_environment_uses_pip_lock():
    environment = yaml.safe_load((ROOT / "environment.yml").read_text())
    pip_entries = {"pip": ["--constraint locks/pip.txt", "--editable ."]}
    assert environment["dependencies"] == [f"python={PYTHON_VERSION}", "pip", pip_entries]
    assert SETTINGS["project"]["requires-python"] == f">={PYTHON_VERSION}"


def test_lock_contains_only_names_and_versions():
    lines = [line.split(" ; ")[0] for line in PIP_LOCK.read_text().splitlines()[2:]]
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.!+]+", line)] == []


def test_citation_has_current_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert citation["version"] == SETTINGS["project"]["version"]


def test_notebooks_and_helpers_do_not_import_runner():
    paths = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("sgdtail_helpers/**/*.py")]
    assert [path.name for path in paths if "sgdtail_runner" in path.read_text()] == ["__main__.py"]
