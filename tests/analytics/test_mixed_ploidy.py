"""Calls of diploids in a dataset that also has triploids."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from warehouse.analytics.linkage.locus_model import Fitted, gene_action
from warehouse.analytics.spelt_calls import spelt_calls
from warehouse.genotypes import MISSING, Calls
from warehouse.stats.few_snps import basis_of, model_of


def calls_of(dosages, ploidies):
    return Calls(np.array([dosages], np.uint8), np.array([3], np.uint8), np.array([ploidies], np.uint8))


def test_each_call_is_spelt_with_its_own_ploidy():
    rows = spelt_calls(calls_of([1, MISSING, 1, 3], [2, 1, 3, 3]), "A", "G").rows()
    assert rows == [(1, 2, "A/G"), (None, None, None), (1, 3, "A/A/G"), (3, 3, "G/G/G")]


def test_gene_action_is_per_copy_whatever_the_ploidy_of_a_missing_call():
    calls = calls_of([0, 1, 2] * 4 + [MISSING], [2] * 12 + [1])
    y = np.array([0, 3, 4] * 4 + [7 / 3])
    model = model_of(y, np.empty((0, 13)), basis_of(None, np.ones(13)))
    fitted = Fitted(model, SimpleNamespace(calls=lambda _: calls), False, "additive")
    found = gene_action(fitted, pl.DataFrame({"variant_id": [1]}), [])
    assert (found["additive"], found["dominance"]) == pytest.approx((2, 1))
