import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def threads():
    from tsnemble.numerics.threads import open_threads

    with open_threads(2) as opened:
        yield opened
