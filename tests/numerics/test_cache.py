"""numba's cache, on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tsnemble

LEAST = """import numpy
from tsnemble.numerics.geometry import bounds
print(bounds(numpy.arange(32, dtype="f")[:, None])[0, 0])"""


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(tsnemble.__file__).parent, tmp_path / "tsnemble", ignore=ignored)


def least(package, **variables):
    variables = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-B", "-c", LEAST]
    return float(subprocess.check_output(command, cwd=package.parent, env=variables))


def test_an_upgrade_of_what_a_kernel_calls_is_noticed(package):
    assert least(package) == 0
    lanes = package / "numerics/simd.py"
    lanes.write_text(lanes.read_text("utf-8").replace('"<", a, b', '">", a, b'), "utf-8")
    assert least(package) == 16


def test_it_runs_with_nowhere_to_keep_the_kernels(package):
    (blocked := package / "numerics/__pycache__").touch()
    assert least(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == 0


@pytest.mark.parametrize(("ending", "kept"), [("nbi", 0), ("nbc", 0.5)])
def test_a_damaged_cache_is_compiled_and_written_again(package, ending, kept):
    least(package)
    (file,) = package.rglob(f"*.{ending}")
    size = len(content := file.read_bytes())
    file.write_bytes(content[: int(kept * size)])
    assert least(package) == 0
    assert file.stat().st_size > 0.9 * size


def test_it_runs_when_the_disk_fills_up(package):
    resource = pytest.importorskip("resource")
    printed = subprocess.check_output(
        [sys.executable, "-B", "-c", LEAST],
        cwd=package.parent,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert float(printed) == 0
    assert not [*package.rglob("*.nbi")]
