import numpy as np
import pytest

from tests.analytics.panels import write_panel, write_values
from tests.support import peer, real
from warehouse.analytics.shared.genotypes.panel import PanelOptions, build_panel
from warehouse.errors import DataError, UsageError
from warehouse.genetics.genotypes import Genotypes
from warehouse.stats.ld.pruning import prune


def linked(rng, m, n, missing=0.0):
    dosages = rng.binomial(2, rng.uniform(0.2, 0.8, (m, 1)), (m, n)).astype(float)
    for row in range(1, m):
        copied = rng.random(n) < rng.choice([0, 0.8, 0.95])
        dosages[row, copied] = dosages[max(row - rng.integers(1, 6), 0), copied]
    return np.where(rng.random((m, n)) < missing, np.nan, dosages)


def pruned(dosages, chroms, **options):
    p = np.nanmean(dosages, axis=1) / 2
    return prune(lambda a, b: dosages[a:b].astype(np.float32), chroms, np.minimum(p, 1 - p), **options)


@pytest.mark.parametrize(("window", "step", "missing"), [(10, 3, 0.1), (4, 4, 0), (80, 5, 0.1)])
def test_no_pair_of_a_window_is_left_above_the_threshold(window, step, missing):
    dosages, chroms = (
        linked(np.random.default_rng(window), 200, 60, missing),
        np.repeat([1, 2, 3], [130, 1, 69]),
    )
    kept = pruned(dosages, chroms, window=window, step=step, max_r2=0.5, block=1000)
    assert (kept == pruned(dosages, chroms, window=window, step=step, max_r2=0.5, block=7)).all()
    pairs = set()
    for chrom in (1, 2, 3):
        own = np.flatnonzero(chroms == chrom)
        for start in range(0, len(own), step):
            pairs |= {
                (i, j) for i in own[start : start + window] for j in own[start : start + window] if i < j
            }
    both = ~np.isnan(dosages)
    high = [(i, j) for i, j in pairs if np.corrcoef(dosages[[i, j]][:, both[i] & both[j]])[0, 1] ** 2 > 0.5]
    assert high and not any(kept[i] and kept[j] for i, j in high)
    assert set(np.flatnonzero(~kept)) <= set(np.ravel(high))


def test_keeps_about_as_many_as_plink(real_set, tmp_path):
    warehouse, _ = real_set("yam")
    warehouse.run("prune", name="like_plink", plots=False)
    vcf = real("yam-iita-2020/genotypeFile_Chr9and11.vcf.gz")
    filters = ["--maf", 0.05, "--geno", 0.2, "--allow-extra-chr", "--double-id", "--biallelic-only", "strict"]
    peer("plink1.9", "--vcf", vcf, *filters, "--indep-pairwise", 50, 5, 0.5, cwd=tmp_path)
    theirs = len((tmp_path / "plink.prune.in").read_text().split())
    # PLINK 1.9 and 2 themselves differ by a few percent.
    assert len(warehouse.sql("from snp_sets where name = 'like_plink'")) == pytest.approx(theirs, rel=0.05)


def test_analyses_take_a_set_and_keep_it_fresh(wh, tmp_path):
    rng = np.random.default_rng(1)
    wh.load(write_panel(tmp_path / "a.vcf", linked(rng, 90, 40)))
    wh.load(write_values(tmp_path / "y.csv", y=rng.normal(size=40)))
    with pytest.raises(DataError, match="no result of prune named 'thin'"):
        wh.run("gwas", trait="y", snps="thin", plots=False)
    wh.run("prune", name="thin", plots=False)

    def tested():
        wh.run("gwas", trait="y", snps="thin", plots=False)
        own = set(wh.sql("from gwas_results")["variant"])
        assert own == set(wh.sql("from snp_sets")["variant"])
        return len(own)

    before = tested()
    assert f" {90 - before} " in wh.notes.of("variants_kept") and "thin" in wh.notes.of("variants_kept")
    (wh.path / "warehouse.toml").write_text("[prune]\nmax_r2 = 0.2\n")
    assert tested() < before < 90
    wh.load(write_panel(tmp_path / "b.vcf", linked(rng, 30, 40)), dataset="b")
    wh.run("prune", name="thin", dataset="b", plots=False)
    with pytest.raises(DataError, match="of the dataset b, not of a"):
        wh.run("gwas", trait="y", snps="thin", dataset="a", plots=False)


def test_a_set_is_never_ignored():
    with pytest.raises(UsageError, match="--snps"):
        build_panel(Genotypes("a", False, 0, 0, None, None, None), PanelOptions(snps="thin"))
