"""Dosages without calls, maps in cM and a file per chromosome, in a warehouse."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.support import real, vcf_text, write
from warehouse.errors import InputError

FILES = Path(__file__).parents[2] / "faults" / "files"
SAMPLES = ["a", "b", "c"]


def chromosome_file(folder, name, chrom, samples=SAMPLES, call="0/1"):
    folder.mkdir(exist_ok=True)
    return write(folder / name, vcf_text(samples, [f"{chrom} 5 . A G . . . GT" + f" {call}" * len(samples)]))


def sizes(wh):
    return dict(wh.sql("select dataset, n_variants from datasets").rows())


def test_the_frequencies_of_pools_come_from_their_fractions(wh):
    wh.load(FILES / "pools.csv", marker_map=FILES / "pools-map.txt", dosage_coding="share")
    shares = pl.read_csv(FILES / "pools.csv")["m1"]
    query = "select maf from filtered_snps where variant = 'm1'"
    assert wh.sql(query).item() == pytest.approx(shares.mean()) == pytest.approx(0.159, abs=5e-4)
    more = write(wh.path / "more.csv", "taxa,m1,m2,m3\nQ,0.9,0.5,0.5\n")
    options = {"marker_map": FILES / "pools-map.txt", "dosage_coding": "share", "counted_allele": "alt"}
    wh.load(FILES / "pools.csv", **options)
    wh.load(more, dataset="pools", join=True, **options)
    wh.exclude(sample="P0", reason="contaminated")
    assert wh.sql(query).item() == pytest.approx(np.mean([*shares[1:], 0.9]))


def test_a_scan_runs_on_ds_alone_and_keeps_a_snp_whose_calls_are_all_zero(wh):
    lines = (FILES / "ds_only.vcf").read_text().splitlines()
    samples, ds = lines[3].split("\t")[9:], np.random.default_rng(1).uniform(0, 0.45, 30).round(3)
    record = "\t".join(["1", "99000", "low", "A", "G", ".", "PASS", ".", "DS", *map(str, ds)])
    rows = [
        f"{s},{rep},{9 * d + rep + (i + rep) % 3 / 9}"
        for i, (s, d) in enumerate(zip(samples, ds, strict=True))
        for rep in (1, 2)
    ]
    plots = write(wh.path / "plots.csv", "\n".join(["accession,rep,yield", *rows, ""]))
    wh.load([write(wh.path / "ds.vcf", "\n".join([*lines, record, ""])), plots])
    wh.run("gwas", trait="yield", plots=False)
    variant, maf, effect = wh.sql(
        "select variant, effect_allele_frequency, effect from gwas_results order by p_value"
    ).row(0)
    assert (variant, maf, effect) == ("low", pytest.approx(ds.mean() / 2), pytest.approx(9, abs=0.5))


def test_ds_alone_of_a_polyploid_and_alleles_named_a_and_b(wh):
    path = write(wh.path / "p.vcf", vcf_text(SAMPLES, ["1 5 m A B . . . DS 0.1 3.6 ."]))
    with pytest.raises(InputError, match="--ploidy 4"):
        wh.load(path)
    wh.load(path, ploidy=4)
    assert wh.sql("select dosage from genotype_calls order by sample")["dosage"].to_list() == [0, 4, None]
    assert wh.sql("select maf, drop_reason from snp_qc").row(0) == (pytest.approx(3.7 / 8), "call_rate")


def test_a_map_in_cm_is_stored_and_undone_with_its_genotypes(wh):
    load_id = wh.load(FILES / "cm.csv", marker_map=FILES / "cm-map.csv")["load_id"][0]
    query = "select map, linkage_group, cm, pos from genetic_maps order by variant"
    assert wh.sql(query).rows() == [("cm", "1", 0.5, None), ("cm", "1", 12.3, None), ("cm", "2", 4.1, None)]
    wh.undo(load_id)
    wh.load(FILES / "flapjack.map")
    assert wh.sql(query)["linkage_group"].to_list() == ["1H", "1H", "2H"]


def test_a_file_per_chromosome_is_one_dataset(wh):
    folder = wh.path / "gbs"
    wh.load([chromosome_file(folder, f"chr{n}.vcf", f"Chr0{n}") for n in (1, 2)])
    assert sizes(wh) == {"genotypes": 2}
    wh.load(chromosome_file(folder, "chr3.vcf", "Chr03"))
    assert set(wh.load(sorted(folder.iterdir()))["outcome"]) == {"unchanged"}
    others = [chromosome_file(wh.path / "array", f"chr{n}.vcf", n, call="1/1") for n in (1, 2)]
    batches = [chromosome_file(folder, f"plate{n}.vcf", n, [f"s{n}"]) for n in (1, 2)]
    wh.load(others + batches)
    assert sizes(wh) == {"genotypes": 3, "array_genotypes": 2, "plate1": 1, "plate2": 1}


def test_ingest_joins_once_and_skips_only_the_file_that_does_not_fit(wh):
    write(wh.path / "warehouse.toml", '[ingest]\nsettle_seconds = 0\n[[sources]]\npath = "in/*.vcf"\n')
    for chrom in ("1A", "1B", "2A"):
        chromosome_file(wh.path / "in", f"wheat_v1.chr{chrom}.vcf", f"chr{chrom}")
    wh.ingest()
    assert sizes(wh) == {"wheat_v1": 3}
    assert wh.sql("select count(*) from loads where kind = 'merge'").item() == 1
    chromosome_file(wh.path / "in", "wheat_v1.chr2B.vcf", "chr2B", call="0/0/1/1")
    chromosome_file(wh.path / "in", "wheat_v1.chr3A.vcf", "chr3A")
    assert wh.ingest().filter(outcome="failed")["source"].to_list() == ["in/wheat_v1.chr2B.vcf"]
    assert sizes(wh) == {"wheat_v1": 4}


def test_the_potato_panel_of_gwaspoly_loads_without_options(wh):
    wh.load([real("potato-gwaspoly/genotypes.csv.gz"), real("potato-gwaspoly/phenotypes.csv")])
    assert wh.sql("select n_variants, n_samples, ploidy from datasets").row(0) == (3522, 221, 4)
    assert wh.sql("select count(*) from variants where maf > 0").item() == 3521  # as in its vignette
    query = "select ref, alt from variants where variant in ('c2_25471', 'c1_8019') order by pos"
    assert wh.sql(query).rows() == [("C", "T"), ("A", "G")]
