import pytest

from tests.commands.programme import analysed


@pytest.fixture(scope="session")
def programme(new_warehouse):
    return analysed(new_warehouse())


@pytest.fixture
def done(programme, copy_of):
    """A warehouse with one trial, a panel, and fresh BLUPs and GWAS of hcn."""
    return copy_of(programme)
