"""Fine mapping and haplotypes find the planted truth after any scan, and `candidates` and `kasp` follow."""

import functools

import numpy as np
import polars as pl
import pytest

from tests.analytics.panels import names, write_panel, write_values
from tests.support import vcf_text, write
from warehouse.analytics import import_part
from warehouse.analytics.association.locus import causes
from warehouse.errors import UsageError
from warehouse.report.texts import run_of, texts_of

N, M = 240, 200
FIRST, SECOND = 40, 70  # the second is too weak to be a lead
PAIR = (130, 131)  # `cis` gains only from a chromosome with ALT at both


def haplotypes_of(rng, ploidy, n=N):
    flips = rng.random((M, n, ploidy)) < np.where(np.arange(M) % 100, 0.12, 0.5)[:, None, None]
    return np.cumsum(flips, axis=0) % 2


def records_of(haplotypes, alleles="A G", order=slice(None)):
    calls = [" ".join("|".join(map(str, call)) for call in row) for row in haplotypes]
    return [
        f"{1 + k // 100} {1000 * (k % 100 + 1)} m{k} {alleles} . . . GT {calls[k]}" for k in range(M)[order]
    ]


@pytest.fixture(scope="module")
def planted(new_warehouse, tmp_path_factory):
    rng, folder, wh = np.random.default_rng(5), tmp_path_factory.mktemp("causes"), new_warehouse()
    wh.haplotypes = haplotypes = haplotypes_of(rng, 2)
    haplotypes[PAIR[1]] = rng.random((N, 2)) < 0.5
    x = haplotypes.sum(axis=2)
    noise = rng.normal(size=N)
    y = 2.5 * x[FIRST] - 0.55 * x[SECOND] + noise
    cis = 2 * haplotypes[list(PAIR)].prod(axis=0).sum(axis=1) + rng.normal(0, 0.5, N)
    plots = [
        f"{trial},{name},{value + rng.normal(0, 0.5) + mean:.3f}"
        for trial, mean in (("Kano", 10), ("Jos", 20))
        for name, value in zip(names(N), y, strict=True)
    ]
    genome = "".join(f">{chrom}\n{'A' * 101_000}\n" for chrom in (1, 2))
    genes = [
        f"1\t.\tgene\t{1000 * k + 900}\t{1000 * k + 1100}\t.\t+\t.\tID=g{k}\n" for k in (FIRST, 55, SECOND)
    ]
    wh.load(
        write(folder / "g.vcf", vcf_text(names(N), records_of(haplotypes))),
        write_values(folder / "v.csv", y=y, cis=cis),
        write(folder / "p.csv", "\n".join(["trial,accession,grain", *plots])),
        write(folder / "genome.fa", genome),
        write(folder / "genes.gff3", "".join(["##gff-version 3\n", *genes])),
    )
    wh.run("locus", trait=["y", "cis"], better="higher", flank_kb=3, plots=False)
    return wh


def sets_of(wh, trait, name="default"):
    return wh.sql("from locus_sets where trait = ? and name = ? order by lead, credible_set", [trait, name])


def test_a_second_cause_that_the_scan_missed_gets_its_own_set(planted):
    assert planted.sql("select variant, n_sets from loci where trait = 'y'").rows() == [("m40", 2)]
    sets = sets_of(planted, "y")
    assert sets.select("variant", "has_lead", "favourable_allele").rows() == [
        ("m40", True, "G"),
        ("m70", False, "A"),
    ]
    assert (abs(sets["effect"].to_numpy() - [2.5, -0.55]) < 2 * sets["effect_se"].to_numpy()).all()
    snps = planted.sql("from locus_snps where trait = 'y' and name = 'default'")
    assert snps.filter("is_credible")["variant"].to_list() == ["m40"]
    assert (snps["pip"].sum(), snps["region_pip"].sum()) == pytest.approx((1, 2), abs=0.1)
    assert len(snps.filter(credible_set=2)) == sets["n_snps"][1]


def test_a_narrow_window_and_a_cut_chromosome_still_find_the_cause(planted, monkeypatch):
    monkeypatch.setattr(causes, "MAX_CELLS", 1)
    monkeypatch.setattr(causes, "MIN_SNPS", 30)
    planted.run("locus", trait="y", variant="m38", window_kb=1, name="narrow", plots=False)
    assert sets_of(planted, "y", "narrow").select("variant", "has_lead").rows() == [("m40", False)]
    assert "m70" in planted.notes.of("distant_causes")


def test_haplotypes_show_an_effect_that_only_phase_reveals(planted):
    lead = planted.sql("select variant from loci where trait = 'cis' order by neg_log10_p desc")["variant"][0]
    where = f"where trait = 'cis' and lead = '{lead}'"
    snps = planted.sql(f"select variant from locus_snps {where} and in_haplotypes order by pos")["variant"]
    rows = [int(name[1:]) for name in snps]
    assert set(PAIR) <= set(rows)
    haplotypes = planted.sql(f"from locus_haplotypes {where} order by haplotype")
    assert haplotypes["frequency"].sum() == pytest.approx(1)
    carriers, truth = planted.sql(f"from locus_haplotype_carriers {where}"), []
    for row in haplotypes.drop_nulls("alleles").to_dicts():
        is_alt = np.array(row["alleles"].split()) == "G"
        copies = (planted.haplotypes[rows] == is_alt[:, None, None]).all(axis=0).sum(axis=1)
        found = carriers.filter(haplotype=row["haplotype"]).select("accession", "copies")
        assert dict(found.rows()) == {name: n for name, n in zip(names(N), copies, strict=True) if n}
        truth.append(2 * all(is_alt[rows.index(snp)] for snp in PAIR))
        assert row["effect"] == pytest.approx(truth[-1] - truth[0], abs=3.5 * (row["effect_se"] or 0))
    assert set(truth) == {0, 2}


@pytest.mark.parametrize(("scan", "trait"), [(None, "y"), ("farmcpu", "y"), ("meta", "grain")])
def test_candidates_and_kasp_follow_each_set_of_any_scan(planted, scan, trait):
    genes = planted.run("candidates", trait=trait, scan=scan, plots=False)
    assert genes["name"].unique().to_list() == [f"{scan}-scan" if scan else "default"]
    assert sorted(genes["gene"]) == ["g40", "g70"]
    assert genes["pip"].min() > 0.5
    assert sorted(planted.run("kasp", trait=trait, scan=scan)["variant"]) == ["m40", "m70"]
    if scan is None:
        assert genes.sort("gene").select("credible_set", "set_distance").rows() == [(None, None), (2, 0)]
        assert planted.run("kasp", trait=trait, credible_sets=False)["variant"].to_list() == ["m40"]
    if scan == "meta":
        lead = planted.sql("from loci where name = 'meta-scan' and variant = 'm40'").row(0, named=True)
        alone = planted.sql("from loci where name = 'default' and trait = 'y'").row(0, named=True)
        assert (lead["effect"], lead["effect_se"]) == pytest.approx(
            (alone["effect"], alone["effect_se"]), 0.2
        )


@pytest.mark.parametrize(
    "options",
    [{"scan": "blup"}, {"scan": "meta", "gwas_name": "other"}, {"scan": "farmcpu", "name": "meta-scan"}],
)
def test_an_unclear_scan_is_refused(planted, options):
    with pytest.raises(UsageError):
        planted.run("locus", trait="y", **options)


def test_sets_and_haplotypes_have_words_and_figures(planted):
    where = "where name = 'default' and trait = 'y'"
    run = run_of(planted.sql(f"from runs {where} and analysis = 'locus'").row(0, named=True))
    tables = functools.cache(lambda view: planted.sql(f"from {view} {where}").reverse())
    figures = import_part("locus", "plots").figures(run, tables)
    (_, region), (kind, _) = next(figures), next(figures)
    assert len(region.axes[1].get_legend().get_texts()) == 3  # a heading and two sets
    assert kind == "haplotypes-m40"
    assert all(word in texts_of("locus").summary(tables) for word in ("m70", "H2"))


def test_a_meta_analysis_of_two_datasets_aligns_their_alleles(wh, tmp_path):
    """The second dataset has REF and ALT the other way round, and lacks the first ten SNPs."""
    rng = np.random.default_rng(3)
    haplotypes = haplotypes_of(rng, 2)
    y = haplotypes[FIRST].sum(axis=1) * 1.5 + rng.normal(size=N)
    wh.load(write_values(tmp_path / "v.csv", y=y))
    first, second = records_of(haplotypes[:, :120]), records_of(1 - haplotypes[:, 120:], "G A", slice(10, M))
    for name, samples, records in (("west", names(N)[:120], first), ("east", names(N)[120:], second)):
        wh.load(write(tmp_path / f"{name}.vcf", vcf_text(samples, records)), dataset=name)
        wh.run("gwas", dataset=name, name=name, plots=False)
    wh.run("meta", gwas_name=["west", "east"], name="both", plots=False)
    lead = wh.run("locus", scan="meta:both", better="higher", plots=False).row(0, named=True)
    assert (lead["variant"], lead["n_credible"], lead["favourable_allele"]) == ("m40", 1, "G")
    assert lead["effect"] == pytest.approx(1.5, abs=2.5 * lead["effect_se"])
    carriers = wh.sql("from locus_carriers where lead = 'm40' order by accession")
    assert carriers["favourable_copies"].to_list() == haplotypes[FIRST].sum(axis=1).tolist()


def test_the_causes_of_a_tetraploid_each_have_their_own_gene_action(wh, tmp_path):
    rng = np.random.default_rng(4)
    haplotypes = haplotypes_of(rng, 4)
    x = haplotypes.sum(axis=2)
    traits = {"y": 3.0 * (x[FIRST] >= 2) + 0.6 * x[SECOND], "peaked": 2.5 * (x[FIRST] == 2) + 0.3 * x[FIRST]}
    values = write_values(tmp_path / "v.csv", **{k: v + rng.normal(0, 0.7, N) for k, v in traits.items()})
    wh.load(write(tmp_path / "g.vcf", vcf_text(names(N), records_of(haplotypes))), values)
    wh.run("gwas", coding="auto", plots=False)
    wh.run("locus", better="higher", plots=False)
    found = sets_of(wh, "y").select("variant", "coding", "n_snps", "favourable_allele").sort("variant")
    assert found.rows() == [("m40", "duplex-alt", 1, "G"), ("m70", "additive", 1, "G")]
    assert sets_of(wh, "peaked").select("variant", "coding", "favourable_allele").rows() == [
        ("m40", "general", None)
    ]
    assert wh.sql("from loci where trait = 'peaked'")["favourable_allele"].is_null().all()
    copies = wh.sql("select sum(copies) from locus_haplotype_carriers group by trait, lead, accession")
    assert copies.to_series().unique().to_list() == [4]


def test_a_dominant_cause_is_named_and_judged_by_its_own_coding(wh, tmp_path):
    rng = np.random.default_rng(2)
    x = rng.binomial(4, 0.5, (60, N))
    x[[10, 30, 50]] = rng.choice([2, 3, 4], (3, N))  # so diplo-additive is the same term as simplex-ref
    x[5] = rng.permutation(np.repeat([0, 1, 2, 3, 4], [52, 52, 52, 64, 20]))
    rare = 2.5 * (x[5] == 4) + rng.normal(size=N)
    rare -= (np.polyfit(x[5], rare, 1)[0] - 0.07) * x[5]  # the dose alone is not significant
    values = write_values(
        tmp_path / "v.csv", rare=rare, tied=2 * (x[[10, 30, 50]] == 4).sum(axis=0) + rng.normal(size=N)
    )
    wh.load(write_panel(tmp_path / "g.vcf", x, ploidy=4), values)
    wh.run("gwas", trait="rare", coding="simplex-ref", plots=False)
    wh.run("gwas", trait="tied", plots=False)
    wh.run("locus", better="higher", plots=False)
    own = sets_of(wh, "rare").filter(pl.col("has_lead")).row(0, named=True)
    assert 0 < own["effect"] < 1.9 * own["effect_se"]
    assert (own["variant"], own["coding"], own["favourable_allele"]) == ("m5", "simplex-ref", "G")
    assert sets_of(wh, "tied")["coding"].to_list() == ["simplex-ref"] * 3
