import hashlib
import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

# numba's cache misses a change to a kernel that another file calls, so key it by all of them.
sources = sorted((ROOT / "shared/tsnemble/numerics").rglob("*.py"))
digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".numba_cache" / digest[:12]))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def team():
    from tsnemble.numerics.team import open_team

    with open_team(2) as opened:
        yield opened
