import numpy as np
import polars as pl
import pytest

from warehouse.analytics.shared import relationships
from warehouse.analytics.shared.relationships import RelationshipOptions, Sources, build_relationship
from warehouse.errors import DataError
from warehouse.genetics.genotypes import Calls, Genotypes

NAMES = [f"L{i:02}" for i in range(30)]


def sources_of(dosages, ploidy=2):
    """`dosages` is (SNPs, accessions)."""
    samples = pl.DataFrame({"accession": NAMES, "slot": range(len(NAMES))})
    variants = pl.DataFrame(
        {"variant_id": range(len(dosages)), "chrom": "1", "alt": "G", "is_eligible": True}
    )

    def fetch(ids, _):
        return Calls.of_ploidy(dosages[ids].astype(np.uint8), ploidy)

    return Sources(RelationshipOptions(), Genotypes("snps", False, 0, 0, samples, variants, fetch), None)


@pytest.mark.parametrize("n_snps", [20, 150])
def test_g_and_d_are_the_published_matrices_in_the_order_asked(n_snps, monkeypatch):
    monkeypatch.setattr(relationships, "block_size", lambda _: 64)
    rng = np.random.default_rng(1)
    dosages = rng.binomial(2, rng.uniform(0.2, 0.8, (n_snps, 1)), (n_snps, len(NAMES)))
    order = rng.permutation(len(NAMES))[:25]
    x = dosages[:, order].T
    p = x.mean(axis=0) / 2
    q = 1 - p
    z, w = x - 2 * p, np.choose(x, [-2 * p**2, 2 * p * q, -2 * q**2])
    for kind, expected in {"G": z @ z.T / (2 * p @ q), "D": w @ w.T / np.square(2 * p * q).sum()}.items():
        related = build_relationship(kind, sources_of(dosages), [NAMES[i] for i in order], [])
        np.testing.assert_allclose(related.among_first(25), expected, atol=1e-5)


def test_markers_cannot_relate_what_they_do_not_show():
    inbred = sources_of(2 * np.random.default_rng(1).integers(2, size=(40, len(NAMES))))
    for kind in "GD":
        with pytest.raises(DataError, match="stranger") as refused:
            build_relationship(kind, inbred, [*NAMES, "stranger"], [])
        assert "H(accession)" in refused.value.fix
    with pytest.raises(DataError, match="heterozygous"):
        build_relationship("D", inbred, NAMES, [])
