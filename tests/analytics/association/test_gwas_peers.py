"""`gwas` on the real files, against a dense model, gaston, GEMMA and PLINK."""

import functools
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests import dense
from tests.analytics.panels import REAL_SETS, read_panel, write_panel, write_values
from tests.support import cli, peer, r_script, real, write

GASTON = """
arguments <- commandArgs(TRUE); x <- read.bed.matrix(arguments[1], verbose = FALSE); standardize(x) <- "p"
y <- scan(arguments[2], quiet = TRUE); chroms <- unique(x@snps$chr)
sums <- lapply(chroms, function(c) (sum(x@snps$chr == c) - 1) * GRM(x[, x@snps$chr == c], autosome.only = F))
for (own in chroms) {
others <- chroms != own | length(chroms) == 1
k <- Reduce("+", sums[others]) / (sum(x@snps$chr %in% chroms[others]) - 1)
tests <- association.test(x[, x@snps$chr == own], y, method = "lmm", test = "score", K = k, verbose = FALSE)
writeLines(paste(tests$id, -log10(tests$p))) }
"""


@pytest.fixture(scope="module")
def scanned(real_set, tmp_path_factory):
    """A function that gives a real set's scan, what entered it, and the same calls as PLINK files."""

    @functools.cache
    def get(name):
        warehouse, trait = real_set(name)
        run = functools.partial(
            warehouse.run,
            "gwas",
            trait=trait,
            weighted=False,
            transform="none",
            trial_groups=False,
            plots=False,
        )
        results = run(dosages="calls", name="calls")
        used = warehouse.sql("from gwas_phenotypes where name = 'calls' order by sample")
        vcf = real(REAL_SETS[name][0]) / REAL_SETS[name][1]
        variants, chroms, called, imputed = read_panel(vcf, used["sample"])
        copies = np.minimum(called.sum(axis=1), 2 * len(used) - called.sum(axis=1))
        kept = copies >= 0.05 * 2 * len(used)
        folder = tmp_path_factory.mktemp(name)
        y = used["value"].to_numpy()
        np.savetxt(folder / "y", y)

        @functools.cache
        def bed():
            write(folder / "keep", "".join(f"0 {sample}\n" for sample in used["sample"]))
            write(folder / "snps", "\n".join(variants[kept]))
            options = ["--const-fid", "--keep", "keep", "--indiv-sort", "file", "keep", "--extract", "snps"]
            peer(
                "plink1.9",
                "--vcf",
                vcf,
                *options,
                "--keep-allele-order",
                "--make-bed",
                "--out",
                "p",
                cwd=folder,
            )
            return folder / "p"

        arrays = {"variants": variants, "chroms": chroms, "called": called, "imputed": imputed}
        kept_arrays = {key: values[kept] for key, values in arrays.items()}
        return SimpleNamespace(
            warehouse=warehouse,
            run=run,
            results=results,
            used=used,
            y=y,
            folder=folder,
            bed=bed,
            **kept_arrays,
        )

    return get


def gap(results, theirs):
    """The largest difference in -log10 p, over the very same SNPs."""
    ours = dict(results.select("variant", "neg_log10_p").rows())
    assert ours.keys() == theirs.keys()
    return np.max([abs(ours[variant] - value) for variant, value in theirs.items()])


@pytest.mark.parametrize("name", REAL_SETS)
def test_the_plain_scan_matches_the_dense_model(scanned, name):
    s = scanned(name)
    results = s.run()
    effect, se, neg_log10_p = dense.mixed_scan(s.y, s.imputed, None if name == "cassava" else s.chroms)
    assert gap(results, dict(zip(s.variants, neg_log10_p, strict=True))) < 0.02
    assert_allclose(results["effect"] / se, effect / se, atol=0.01)
    summary = s.warehouse.sql("select dosages, loco from gwas_summary where name = 'default'")
    assert summary.row(0) == (("DS", False) if name == "cassava" else ("GT", True))


@pytest.mark.parametrize("name", REAL_SETS)
def test_loco_matches_gaston(scanned, name):
    s = scanned(name)
    lines = r_script("gaston", GASTON.strip().replace("{\n", "{").replace("\n", ";"), s.bed(), s.folder / "y")
    assert gap(s.results, {v: float(p) for v, p in map(str.split, lines.splitlines())}) < 0.02


@pytest.mark.parametrize("name", REAL_SETS)
def test_exact_matches_gemma(scanned, name):
    s = scanned(name)
    np.savetxt(s.folder / "k", dense.kinship(s.called))
    # Given the kinship, each SNP is tested alone, so GEMMA needs only a sample.
    sample = np.random.default_rng(1).permutation(s.variants)[:3000].tolist()
    write(s.folder / "sample", "\n".join([*sample, ""]))
    options = ["-k", "k", "-p", "y", "-snps", "sample", "-lmm", 1, "-maf", 0, "-o", "gemma"]
    peer("gemma", "-bfile", s.bed(), *options, cwd=s.folder)
    theirs = pl.read_csv(s.folder / "output/gemma.assoc.txt", separator="\t")
    ours = s.run(dosages="calls", loco=False, exact=True, name="exact")
    assert ours["variant"].to_list() == s.variants.tolist()
    ours = ours.filter(pl.col("variant").is_in(sample))
    # GEMMA's search fails on nine maize SNPs, whose variance ratio is at its upper bound.
    converged = theirs["p_wald"].is_not_nan()
    assert converged.mean() > 0.999
    ours, theirs = ours.filter(converged), theirs.filter(converged)
    assert gap(ours, dict(zip(theirs["rs"], -theirs["p_wald"].log10(), strict=True))) < 0.01
    assert ours["effect_allele"].equals(theirs["allele1"])
    assert_allclose(ours["effect"] / theirs["se"], theirs["beta"] / theirs["se"], atol=0.01)


def test_plain_regression_matches_plink(scanned):
    s = scanned("yam")
    write(s.folder / "pheno", "".join(f"0 {a} {v}\n" for a, v in s.used.select("sample", "value").rows()))
    options = ["--pheno", "pheno", "--glm", "allow-no-covars", "omit-ref", "--out", "glm"]
    peer("plink2", "--bfile", s.bed(), *options, cwd=s.folder)
    theirs = pl.read_csv(s.folder / "glm.PHENO1.glm.linear", separator="\t")
    ours = s.run(model="linear", name="linear")
    for column, other in (("effect", "BETA"), ("se", "SE"), ("p_value", "P")):
        assert_allclose(ours[column], theirs[other], rtol=1e-5)  # PLINK prints six digits


def test_the_first_lead_has_plinks_clump(scanned, wh, tmp_path):
    s = scanned("maize")
    # PLINK clumps by the r² of haplotypes, which is that of dosages only without heterozygotes.
    dosages = np.where(s.called == 1, np.nan, s.called)[s.chroms == "6"]
    vcf = write_panel(tmp_path / "g.vcf", dosages)
    wh.load(vcf, write_values(tmp_path / "v.csv", grain=s.y))
    wh.run("gwas", model="linear", transform="none", clump_r2=0.2, clump_kb=100.5, plots=False)
    # Ranks stand for p-values, so that ties are broken alike.
    hits = wh.sql(
        "select variant as SNP, row_number() over (order by neg_log10_p desc, variant_id) / 1e5 as P "
        "from gwas_results where fdr <= 0.05"
    )
    hits.write_csv(tmp_path / "hits", separator="\t")
    limits = ["--clump-p1", 1, "--clump-p2", 1, "--clump-r2", 0.2, "--clump-kb", 100.5]
    peer("plink1.9", "--vcf", vcf, "--clump", "hits", *limits, "--out", "clumps", cwd=tmp_path)
    rows = [line.split() for line in (tmp_path / "clumps.clumped").read_text().splitlines()[1:] if line]
    leads = wh.sql("select variant, n_snps from gwas_leads order by step")
    assert len(rows) > 100 > 10 > len(leads) > 1  # most of PLINK's clumps do not hold given the others
    assert leads.row(0) == (rows[0][2], int(rows[0][5]) + 1)


def test_commands_find_the_published_maize_yield_locus(real_set, copy_of):
    loaded, trait = real_set("maize")
    assert "246 accessions with both" in loaded.notes.text
    wh = copy_of(loaded)
    ran = cli("run", "gwas", "--trait", trait, "--no-plots", cwd=wh.path)
    assert "PZE-106021419" in ran.stdout
    query = "select chrom, pos, effect < 0, threshold from gwas_leads where name = 'default' order by p_value"
    assert wh.sql(query).row(0) == ("6", 18991091, True, "bonferroni")
