"""A warehouse that the first release stored must open, whole, in every later one. Never make it again."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import write
from warehouse import Warehouse
from warehouse.runs.records import is_outdated, title_of
from warehouse.schema import FORMAT_VERSION


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return Warehouse(tmp_path)


def test_its_data_and_results_read_as_they_were_stored(old):
    calls = old.sql(
        "select dosage, ploidy, dp, gq, ds, alleles from genotype_calls "
        "where dataset = 'odd' order by pos, sample"
    )
    assert calls.rows() == [
        (0, 2, 300, 99, 0.1, None),
        (3, 4, 7, None, 2.75, None),
        (2, 2, 9, 30, None, "1/2"),
        (None, None, None, None, None, None),
    ]
    assert old.sql("select count(*), sum(value) from observations").row(0) == (48, 48 * 49 / 2)
    counts = (f"(select count(*) from {view})" for view in ("loads", "samples", "blups", "gwas_results"))
    assert old.sql(f"select {', '.join(counts)}").row(0) == (4, 14, 12, 20)


def test_it_takes_new_loads_and_knows_its_plots_again(old):
    old.load(
        write(old.path / "again.csv", "trial,year,rep,plot,accession,height\nT1,2024,1,1,A000,1\n"),
        numeric="height",
    )
    assert len(old.sql("from observations")) == 48
    stored = old.sql("select effect from gwas_results order by variant_id")["effect"]
    again = old.run("gwas", dataset="panel", force=True, plots=False)["effect"]
    # The stored scan was of deregressed values that overshot the means of its 12 accessions by 12/11.
    assert again.to_list() == pytest.approx((stored * 11 / 12).to_list(), rel=1e-3)


def test_its_results_are_stale_only_where_the_method_was_corrected(old):
    results = old.status().filter(kind="result")
    stale = results.filter(state="stale")
    revised = [title_of(run) for run in old.sql("from runs where is_current").to_dicts() if is_outdated(run)]
    assert sorted(stale["name"]) == sorted(revised)


def test_its_loads_can_be_undone_and_its_data_excluded(old):
    old.exclude(accession="A000", reason="mixed up")
    old.exclude(sample="A001", dataset="panel", reason="swapped")
    old.undo("odd")
    old.vacuum(grace_minutes=0)
    assert set(old.refresh()["outcome"]) == {"recomputed"}
    assert old.sql("select n_accessions from gwas_summary").item() == 10
    assert json.loads((old.path / "store/manifest.json").read_text())["format"] == FORMAT_VERSION
