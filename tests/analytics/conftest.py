import pytest

from tests.analytics.panels import REAL_SETS
from tests.support import real
from warehouse.commands.init import EXAMPLE, EXAMPLE_FILES


@pytest.fixture(scope="session")
def real_set(new_warehouse):
    """A function from a real set's name to a warehouse that holds it, and the trait to analyse."""
    loaded = {}

    def get(name):
        folder, vcf, plots, trait = REAL_SETS[name]
        if name not in loaded:
            options = {
                "maize": {"column": {"accession": "Variety_ID"}},
                "cassava": {"sample_map": real(folder) / "samples.csv"},
            }.get(name, {})
            warehouse = new_warehouse()
            warehouse.load(real(folder) / vcf, real(folder) / plots, **options)
            loaded[name] = warehouse
        return loaded[name], trait

    return get


@pytest.fixture
def no_plots(monkeypatch):
    """Runs and reports draw nothing. For tests that read only the text and tables of a report."""
    monkeypatch.setattr("warehouse.report.plots.has_plots", lambda _: False)


@pytest.fixture(scope="session")
def example(new_warehouse):
    """The built-in example's genotypes and plots. Tests that share it must name their results apart."""
    warehouse = new_warehouse()
    warehouse.load([EXAMPLE / name for name in EXAMPLE_FILES[:2]])
    return warehouse
