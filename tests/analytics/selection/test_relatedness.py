"""The limit on relatedness of `select`, by pedigree and by markers."""

import numpy as np
import polars as pl
import pytest

from tests.analytics.panels import names, write_panel
from tests.support import ROOT, write
from warehouse.errors import DataError
from warehouse.stats.population.robust_relationship import robust_relationships, robust_sums

FAULTS = ROOT / "tests/faults/design"
OPTIONS = {"weight": {"yield": 1}, "source": "blup", "crosses": 1, "plots": False}


def progeny(rng, *parents):
    """Each parent is (SNPs, ploidy) alleles, and passes on half of them."""
    return np.hstack([rng.permuted(parent, axis=1)[:, : parent.shape[1] // 2] for parent in parents])


def founders(rng, n, n_snps, ploidy=2):
    return rng.random((n, n_snps, ploidy)) < rng.uniform(0.1, 0.9, (n_snps, 1))


def test_ten_markers_do_not_cross_a_mother_with_her_daughter(wh):
    wh.load(FAULTS / "md_plots.csv", FAULTS / "md_ped.csv", FAULTS / "md.vcf")
    columns = ("parent_1", "parent_2", "relatedness", "relatedness_from")
    assert wh.run("select", **OPTIONS)[columns].rows() == [("MUM", "U1", 0, "pedigree")]
    assert wh.run("select", max_relatedness=1, **OPTIONS)[columns].rows() == [("MUM", "KID", 0.5, "pedigree")]


@pytest.mark.parametrize("pedigree", ["Mother/DAD", "MUM x DAD", "MUM/?"])
def test_a_single_cross_written_as_text_is_a_pedigree(wh, tmp_path, pedigree):
    wh.load(
        FAULTS / "md_plots.csv",
        write(tmp_path / "p.csv", f"accession,country,pedigree\nKID,NGA,{pedigree}\n"),
    )
    wh.load(write(tmp_path / "s.csv", "accession,synonym\nMUM,Mother\n"))
    assert wh.run("select", **OPTIONS)["parent_1", "parent_2"].rows() == [("MUM", "U1")]


@pytest.mark.parametrize("ploidy", [2, 4])
def test_robust_coefficients_are_those_of_the_pedigree(ploidy):
    rng = np.random.default_rng(ploidy)
    mother, father, other = founders(rng, 3, 8000, ploidy)
    child, sib, half_sib = (progeny(rng, mother, mate) for mate in (father, father, other))
    dosages = np.array([child, child, mother, sib, half_sib, other]).sum(axis=2).T.astype(float)
    for missing in (0, 0.2):
        dosages[rng.random(dosages.shape) < missing] = np.nan
        found = robust_relationships(robust_sums(dosages, np.full(8000, ploidy, np.uint8)))[0, 1:]
        assert found == pytest.approx([1, 0.5, 0.5, 0.25, 0], abs=0.05)  # the largest SE is 0.02


def test_markers_find_sibs_in_a_dataset_of_one_family_and_a_pedigree_does_not_hide_them(wh, tmp_path):
    rng = np.random.default_rng(0)
    mother, father, stranger = founders(rng, 3, 1500)
    dosages = np.array([mother, *(progeny(rng, mother, father) for _ in range(18)), stranger]).sum(axis=2).T
    rows = [
        ("T", rep, name, 40 - i + rng.normal(0, 0.1)) for i, name in enumerate(names(20)) for rep in (1, 2)
    ]
    pl.DataFrame(rows, ["trial", "rep", "accession", "yield"], orient="row").write_csv(tmp_path / "t.csv")
    wrong = write(tmp_path / "p.csv", "accession,female,male\nA000,P1,P2\nA001,P3,P4\n")
    wh.load(write_panel(tmp_path / "p.vcf", dosages.astype(float)), tmp_path / "t.csv", wrong)
    assert wh.run("select", **OPTIONS)["parent_1", "parent_2"].rows() == [("A000", "A019")]
    with pytest.raises(DataError, match="No two"):
        wh.run("select", accessions=names(19), **OPTIONS)
    # The pedigree holds too, where many markers show no relationship.
    wh.load(write(tmp_path / "q.csv", "accession,female,male\nA019,P1,P2\n"))
    assert wh.run("select", **OPTIONS)["parent_1", "parent_2"].rows() == [("A001", "A019")]
