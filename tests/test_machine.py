import psutil
import pytest

from tsnemble import machine

TOTAL = psutil.virtual_memory().total


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"memory.max": "1000"}, 1000),  # a container
        ("0::/", {"memory.max": "max"}, TOTAL),
        ("0::/job/step", {"job/memory.max": "2000", "job/step/memory.max": "max"}, 2000),  # Slurm
        ("0::/job", {"other/memory.max": "2000"}, TOTAL),
        ("4:memory:/job\n1:cpu:/", {"memory/job/memory.limit_in_bytes": "3000"}, 3000),
        ("4:memory:/host/name", {"memory/memory.limit_in_bytes": "4000"}, 4000),
        ("4:memory:/", {"memory/memory.limit_in_bytes": "9223372036854771712"}, TOTAL),
        (None, {}, TOTAL),  # not Linux
    ],
)
def test_memory_is_the_least_limit_above_us(tmp_path, monkeypatch, membership, files, expected):
    for name, text in (files | ({"cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "cgroup")

    assert machine.memory_bytes() == expected
