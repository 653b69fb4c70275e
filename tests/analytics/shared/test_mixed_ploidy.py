"""Calls of diploids in a dataset that also has triploids."""

import numpy as np
import polars as pl
import pytest

from tests.support import vcf_text, write
from warehouse.analytics.association.locus.effects import gene_action
from warehouse.analytics.association.locus.model import Fitted
from warehouse.analytics.shared.genotypes.call_labels import labelled_calls
from warehouse.genetics.genotypes import MISSING, Calls, Genotypes
from warehouse.stats.scan.local_model import Pool, basis_of, model_of


def calls_of(dosages, ploidies):
    return Calls(np.array([dosages], np.uint8), np.array([3], np.uint8), np.array([ploidies], np.uint8))


def test_each_call_is_spelt_with_its_own_ploidy():
    rows = labelled_calls(calls_of([1, MISSING, 1, 3], [2, 1, 3, 3]), "A", "G").rows()
    assert rows == [(1, 2, "A/G"), (None, None, None), (1, 3, "A/A/G"), (3, 3, "G/G/G")]


def test_gene_action_is_per_copy_whatever_the_ploidy_of_a_missing_call():
    calls = calls_of([0, 1, 2] * 4 + [MISSING], [2] * 12 + [1])
    y = np.array([0, 3, 4] * 4 + [7 / 3])
    model = model_of(y, np.empty((0, 13)), basis_of(None, np.ones(13)))
    samples = pl.DataFrame({"slot": range(len(model.y))})
    genotypes = Genotypes("panel", False, 0, 0, samples, pl.DataFrame(), lambda *_: calls)
    fitted = Fitted(Pool.of(model), Pool.of(model), [genotypes], [False], "additive", 1)
    found = gene_action(fitted, pl.DataFrame({"variant_id": [1]}), [])
    assert (found["additive"], found["dominance"]) == pytest.approx((2, 1))


@pytest.mark.parametrize("missing", ["./.", "."])
def test_a_dosage_without_a_call_has_its_samples_ploidy(new_warehouse, missing):
    """C and D are diploids with equal dosages, and E and F tetraploids."""
    cells = [
        f"0/0:0 0/1:1 1/1:2 {missing}:2 0/0/0/1:1 0/0/0/1:1",
        f"0/1:1 0/0:0 0/1:1 0/1:1 0/1/1/1:3 {missing}:3",
        "1/1:2 0/1:1 0/0:0 0/0:0 0/0/1/1:2 0/0/1/1:2",
    ]
    wh, records = new_warehouse(), [f"1 {i} . A G . . . GT:DS {own}" for i, own in enumerate(cells, 1)]
    wh.load(write(wh.path / "a.vcf", vcf_text("ABCDEF", records)))
    wh.run("kinship", min_call_rate=0, plots=False)
    for one, other in ("CD", "EF"):
        query = "select kinship from kinships where accession_1 = ? order by accession_2"
        first, second = (wh.sql(query, [name])["kinship"].to_list() for name in (one, other))
        assert first == pytest.approx(second)
