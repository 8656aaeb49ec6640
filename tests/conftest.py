import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def team():
    from tsnemble.numerics.team import open_team

    with open_team(2) as opened:
        yield opened
