"""What gets installed. `./do wheels` checks the lock files against the package index."""

import tomllib
from pathlib import Path

import numba
import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
DECLARED = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]


def requirements(lines, **platform):
    parsed = (Requirement(line) for line in lines if not line.startswith("#"))
    return [each for each in parsed if not each.marker or each.marker.evaluate(platform)]


def test_no_numba_newer_than_the_tested_one_is_installed():
    major, minor = numba.version_info.short
    bounds = [each.specifier for each in requirements(DECLARED) if each.name == "numba"]
    assert not all(f"{major}.{minor + 1}.0" in bound for bound in bounds)


@pytest.mark.parametrize("machine", ["arm64", "x86_64"])
def test_a_mac_gets_locked_versions_that_fit_the_bounds_and_no_faiss(machine):
    mac = {"sys_platform": "darwin", "platform_machine": machine}
    lock = (ROOT / "requirements/runtime.txt").read_text().splitlines()
    locked = {
        each.name: str(each.specifier).removeprefix("==") for each in requirements(lock, **mac)
    }
    assert [x for x in requirements(DECLARED, **mac) if locked[x.name] not in x.specifier] == []
    assert "faiss-cpu" not in locked  # it has no wheel for macOS 14 or older
