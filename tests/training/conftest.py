import pytest

from bowdrill.testing.parity import plain_bowdrill


@pytest.fixture
def torch():
    """Bowdrill, seeded, on the back end that has nothing to compile."""
    with plain_bowdrill() as bowdrill:
        bowdrill.manual_seed(0)
        yield bowdrill
