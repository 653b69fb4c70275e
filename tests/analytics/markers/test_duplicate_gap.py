"""The default threshold of duplicates, on planted copies among relatives and on real panels."""

import gzip

import numpy as np
import pytest

from tests.analytics.markers.test_curation import find_duplicates, groups_of, noisy
from tests.support import real

N_SNPS, N_CHROMOSOMES = 1500, 10


def gametes(rng, parent, n):
    """Return (SNPs, n) gametes of a (SNPs, 2) parent, whose chromosomes are 1.5 Morgans long."""
    rates = np.where(np.arange(N_SNPS) % (N_SNPS // N_CHROMOSOMES), 1.5 * N_CHROMOSOMES / N_SNPS, 0.5)
    return np.take_along_axis(parent, np.cumsum(rng.random((N_SNPS, n)) < rates[:, None], axis=0) % 2, 1)


def panel(rng, kind, n=60):
    pool = rng.binomial(1, rng.uniform(0.1, 0.9, (N_SNPS, 1)), (N_SNPS, 2 * n)).astype(float)
    parents = pool.reshape(N_SNPS, n, 2).transpose(1, 0, 2)
    if kind == "inbreds":
        return 2 * pool[:, :n]
    if kind == "doubled haploids":
        return 2 * gametes(rng, parents[0], n)
    if kind == "full sibs":
        return gametes(rng, parents[0], n) + gametes(rng, parents[1], n)
    selfs = gametes(rng, parents[2], 3) + gametes(rng, parents[2], 3)
    return np.c_[parents[: n - 3].sum(axis=2).T, selfs]


@pytest.mark.parametrize("kind", ["inbreds", "doubled haploids", "full sibs", "clones and selfs"])
@pytest.mark.parametrize("error", [0, 0.003, 0.02])
def test_planted_copies_and_nothing_else_are_found(kind, error):
    rng = np.random.default_rng(1)
    for copied, expected in [
        ([], []),
        ([0], [["A000", "A060"]]),
        ([0, 0, 1, 2], [["A000", "A060", "A061"], ["A001", "A062"], ["A002", "A063"]]),
    ]:
        x = panel(rng, kind)
        rows, _ = find_duplicates(noisy(rng, np.c_[x, x[:, copied]], error))
        assert groups_of(rows) == expected
        assert (rows["threshold"][0] is None) == (not copied)


def test_a_chain_of_close_relatives_has_no_gap():
    x = panel(np.random.default_rng(2), "inbreds")
    for step in range(1, 12):  # each line differs from the one before at 2% of the SNPs
        x[:, step] = x[:, step - 1]
        x[30 * step : 30 * step + 30, step] = 2 - x[30 * step : 30 * step + 30, step]
    assert groups_of(find_duplicates(x)[0]) == []
    assert groups_of(find_duplicates(np.c_[x, x[:, 5]])[0]) == [["A005", "A060"]]
    assert len(groups_of(find_duplicates(x, max_distance=0.05)[0])) >= 4


def test_exact_copies_and_mixed_samples_do_not_hide_a_widely_grown_clone():
    rng = np.random.default_rng(3)
    x = panel(rng, "clones and selfs")
    mixed = np.where(rng.random((N_SNPS, 3)) < [0.07, 0.15, 0.3], x[:, [1]], x[:, [0]])
    x = noisy(rng, np.c_[x, x[:, [0] * 40], mixed], 0.01)
    rows, _ = find_duplicates(np.c_[x, x[:, 7]])
    clone, copy = map(set, groups_of(rows))
    assert clone >= {"A000", *(f"A{i:03}" for i in range(60, 100))} and "A102" not in clone
    assert copy == {"A007", "A103"}


def test_rice_loses_only_its_exact_copies(new_warehouse, tmp_path):
    folder = real("rice-44k-plink")
    for name in ("UNL.bed", "UNL.bim"):
        (tmp_path / name).write_bytes(gzip.decompress((folder / f"{name}.gz").read_bytes()))
    (tmp_path / "UNL.fam").write_bytes((folder / "UNL.fam").read_bytes())
    wh = new_warehouse()
    wh.load(tmp_path / "UNL.bed")
    wh.run("duplicates", plots=False)
    rows = wh.sql("from duplicates")
    assert rows["is_kept"].sum() == 357
    assert rows["distance"].max() < 0.001


def test_maize_keeps_a680_apart_from_b73(new_warehouse):
    wh = new_warehouse()
    wh.load(real("maize-282-hapmap/mdp_genotype.hmp.txt.gz"))
    wh.run("duplicates", plots=False)
    assert groups_of(wh.sql("from duplicates")) == [
        ["B73", "B73HTRHM"],
        ["NC336", "NC352"],
        ["NC362", "NC364"],
    ]
