import pytest

from tests.queries.panel import fill


@pytest.fixture(scope="session")
def scanned_panel(new_warehouse):
    return fill(new_warehouse())
