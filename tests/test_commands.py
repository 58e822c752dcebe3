"""`sgdtail steps`, `sgdtail --version`, and the number of kernels."""

import json
import os
import subprocess
import tomllib

import pytest

from sgdtail_helpers import resource_limits
from sgdtail_helpers.validation import InputError
from sgdtail_runner.cli import main
from sgdtail_runner.execution.kernel_launcher import get_worker_count
from sgdtail_runner.installation import CHECKOUT


def run_steps(capsys, options):
    assert main(["steps", "--delta", "0.01", *options.split()]) == 0
    return capsys.readouterr().out


def test_steps_prints_assumptions(capsys):
    output = run_steps(capsys, "--tolerance 1 --scale 2 --nu 4")
    assert "theta_0 = theta*" in output and "0.1 t^-0.55" in output
    assert "nu = 4, times 2 (standard deviation 2.828)" in output  # 2 sqrt(4 / (4 - 2))
    assert "theta_0 - theta* = -0.001" in run_steps(capsys, "--tolerance 1 --start -1e-3")


def test_steps_is_invariant_to_units(capsys):
    metres = json.loads(run_steps(capsys, "--json --tolerance 0.25 --start 0.5"))
    quarters = json.loads(run_steps(capsys, "--json --tolerance 1 --start 2 --scale 4"))
    assert (metres.pop("assumptions")["scale"], quarters.pop("assumptions")["scale"]) == (1, 4)
    assert metres["steps"] > 1 and quarters == pytest.approx(metres)


@pytest.mark.parametrize("scale", ["0", "-1e-3", "inf", "nan"])
def test_steps_rejects_invalid_scale(capsys, scale):
    assert main(["steps", "--tolerance", "1", "--delta", "0.1", "--scale", scale]) == 2
    assert capsys.readouterr().err.startswith("sgdtail: scale must be a number in")


def test_version_prints_release_and_commit(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    output = capsys.readouterr().out
    assert output.split()[1] == tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    commit = subprocess.run(["git", "rev-parse", "HEAD"], cwd=CHECKOUT, capture_output=True, text=True)
    assert commit.stdout[:10] in output


# The formats are those of the Linux kernel's guides to control groups, versions 2 and 1.
@pytest.mark.parametrize(
    "groups, limits, cores, kernels",
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 16, 8),
        ("0::/", {"cpu.max": "150000 100000"}, 2, 2),
        ("0::/", {"memory.max": 2**30}, 16, 1),
        ("0::/", {"memory.max": 2**28}, 16, 1),
        ("0::/job/step", {"job/memory.max": 2**31, "job/step/memory.max": "max"}, 16, 3),
        (
            "2:cpu,cpuacct:/docker/a",
            {"cpu,cpuacct/cpu.cfs_quota_us": 300, "cpu,cpuacct/cpu.cfs_period_us": 100},
            3,
            3,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 16, 8),
        ("4:memory:/a", {"memory/a/memory.limit_in_bytes": 2**31}, 16, 3),
    ],
)
def test_worker_count_respects_cgroup_limits(tmp_path, monkeypatch, groups, limits, cores, kernels):
    for name, text in (
        {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{k}": v for k, v in limits.items()}
    ).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(resource_limits, "_FILESYSTEM_ROOT", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 16)
    monkeypatch.delenv("SGDTAIL_WORKERS", raising=False)
    assert (resource_limits.count_processors(), get_worker_count()) == (cores, kernels)


def test_missing_cgroups_mean_no_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(resource_limits, "_FILESYSTEM_ROOT", tmp_path)
    assert resource_limits.read_cgroup_limits("memory.max") == []


def test_worker_count_can_be_overridden(monkeypatch):
    monkeypatch.setenv("SGDTAIL_WORKERS", "1")
    assert get_worker_count() == 1
    for value in ("0", "-1", "two"):
        monkeypatch.setenv("SGDTAIL_WORKERS", value)
        with pytest.raises(InputError, match="SGDTAIL_WORKERS"):
            get_worker_count()
