"""The mutation run. It fails unless the survivors are exactly those of survivors.yaml."""

import argparse
import copy
import hashlib
import multiprocessing
import pickle
import sys
import warnings
from collections import Counter
from pathlib import Path

import yaml

import sgdtail_helpers as sg
from sgdtail_helpers.notebook.notebook import FailedClaims
from sgdtail_helpers.resource_limits import count_processors
from sgdtail_runner.execution.discovery import find_notebooks
from tests.mutation.mutants import generate_mutants
from tests.support.in_process import FailedReferenceClaim, execute_sources, is_formula, read_cells

OUTCOMES = ["by a true value", "by algebra alone", "not caught"]


def build_trials(path):
    """The code of the notebook with each mutant substituted, by the mutant's name."""
    cells = [cell for cell in read_cells(path) if cell.cell_type == "code"]
    return {
        mutant.name: [mutant.source if other is cell else other.source for other in cells]
        for cell in filter(is_formula, cells)
        for mutant in generate_mutants(cell.source)
    }


def read_known_survivors(name):
    """How many mutants of each of a notebook's formulas are known to survive."""
    listed = yaml.safe_load(Path(__file__).with_name("survivors.yaml").read_bytes())
    return Counter({formula: entry["survivors"] for formula, entry in listed.get(name, {}).items()})


def memoize(function):
    """Most mutants leave a notebook's expensive calls unchanged, so their results can be cached."""
    cache = {}

    def call_memoized(*arguments, **options):
        key = hashlib.sha256(pickle.dumps((arguments, options))).digest()
        if key not in cache:
            cache[key] = function(*arguments, **options)
        return copy.deepcopy(cache[key])

    return call_memoized


def classify_mutant(sources):
    """Only a failed claim counts as catching a mutant. A crash would stop CI too, but tests no formula."""
    try:
        with warnings.catch_warnings(action="ignore"):
            execute_sources(sources)
    except FailedReferenceClaim:
        return "by a true value"
    except FailedClaims:
        return "by algebra alone"
    except Exception:
        pass
    return "not caught"


def main():
    parser = argparse.ArgumentParser(prog="ci/mutate", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a notebook (default: all)")
    paths = find_notebooks(parser.parse_args().names)
    for name in "conditional_tail", "simulate", "reference_sf", "estimate_steps":
        setattr(sg, name, memoize(getattr(sg, name)))

    print("| Notebook | Caught by a true value | By algebra alone | Not caught |\n| --- | --: | --: | --: |")
    total = Counter()
    mismatches = []
    for path in filter(build_trials, paths):
        # The unmodified notebook must pass. Running it also loads everything that the forks will share.
        execute_sources(cell.source for cell in read_cells(path) if cell.cell_type == "code")
        code = build_trials(path)
        with multiprocessing.get_context("fork").Pool(count_processors()) as pool:
            outcomes = dict(zip(code, pool.map(classify_mutant, code.values(), chunksize=1), strict=True))
        counts = Counter(outcomes.values())
        total += counts
        print(f"| {path.stem} | {' | '.join(str(counts[each]) for each in OUTCOMES)} |", flush=True)
        survivors = [mutant for mutant, result in outcomes.items() if result == "not caught"]
        if Counter(mutant.partition(":")[0] for mutant in survivors) != read_known_survivors(path.stem):
            mismatches.append(f"survivors.yaml is wrong about {path.stem}, whose survivors are {survivors}")
    totals = [f"{total[each]} ({total[each] / max(total.total(), 1):.0%})" for each in OUTCOMES]
    print(f"| All | {' | '.join(totals)} |", *mismatches, sep="\n")
    return int(bool(mismatches))


if __name__ == "__main__":
    sys.exit(main())
