"""More accessions than markers, and work that does not fit."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from tests import dense
from tests.analytics.panels import write_panel, write_values
from warehouse import DataError, WarehouseError
from warehouse.analytics.association.gwas import analysis as gwas
from warehouse.analytics.selection.predict import markers as predict
from warehouse.analytics.shared.distances import matrices
from warehouse.execution import resources
from warehouse.stats.linalg import marker_space
from warehouse.stats.mixed import gblup, marker_gblup

VIEWS = {
    "predict": ["breeding_values", "marker_effects", "prediction_summary", "prediction_accuracy"],
    "pca": ["pca_scores", "pca_components"],
    "gwas": ["gwas_summary"],
}


@pytest.fixture(scope="module")
def tall(new_warehouse):
    wh, rng = new_warehouse(), np.random.default_rng(1)
    dosages = dense.structured_panel(rng, 130, 45, missing=0.03)
    a, b = (np.where(np.arange(130) % 6, dense.polygenic_trait(rng, dosages, 0.6), np.nan) for _ in "ab")
    wh.load(write_panel(wh.path / "a.vcf", dosages), write_values(wh.path / "values.csv", a=a, b=b))
    return wh


def use_kinship(monkeypatch):
    for module in (marker_space, predict, gwas):
        monkeypatch.setattr(module, "is_smaller", lambda *_: False)


@pytest.mark.parametrize("analysis", VIEWS)
def test_marker_space_has_the_kinships_results_without_its_limit(tall, monkeypatch, analysis):
    def results():
        tall.run(analysis, plots=False, force=True)
        return [tall.sql(f"select * exclude (run_id) from {view} order by all") for view in VIEWS[analysis]]

    with monkeypatch.context() as limited:
        limited.setattr(gwas, "MAX_KINSHIP_ACCESSIONS", 60)
        limited.setattr(predict, "MAX_RECORDED", 60)
        limited.setattr(matrices, "MAX_ACCESSIONS", 60)
        found = results()
        use_kinship(limited)
        with pytest.raises(DataError, match="limit"):
            results()
    use_kinship(monkeypatch)
    for own, expected in zip(found, results(), strict=True):
        assert len(own)
        assert_frame_equal(own, expected, abs_tol=2e-5)  # the kinship is in float32


@pytest.mark.parametrize("of_markers", [True, False])
def test_traits_share_the_decompositions_of_their_folds(tall, monkeypatch, of_markers):
    module, name = (marker_gblup, "reduce") if of_markers else (gblup, "decompose")
    calls, plain = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(1) or plain(*given))
    if not of_markers:
        use_kinship(monkeypatch)
        monkeypatch.setattr(predict, "MANY_TRAITS", 2)
    tall.run("predict", trait=["a", "b"], folds=3, name="shared", plots=False, force=True)
    assert len(calls) == 4


def test_work_that_cannot_fit_is_refused_and_makes_nothing_stale(tall, monkeypatch):
    tall.run("pca", plots=False)
    monkeypatch.setenv(resources.MEMORY, "500MB")
    monkeypatch.setenv(resources.THREADS, "1")
    monkeypatch.setattr(resources, "RESERVED_BYTES", 5e8)
    refusal = r"needs about 0\.6 GB of memory, and the cap is 0\.5 GB.\n.*raise WAREHOUSE_MEMORY"
    for analysis in [*VIEWS, "kinship", "duplicates"]:
        with pytest.raises(WarehouseError, match=refusal):
            tall.run(analysis, plots=False, force=True)
    assert tall.status().filter(state="stale").is_empty()
