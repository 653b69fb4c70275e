"""The job table. Each entry builds its job from the work folder when that job is run."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import blue
import checks
import distances
import epistasis
import fine_mapping
import genomic_structures
import ingest
import inputs
import large_inputs
import ld
import mixed
import pca
import predict
import season
from inputs import BY_TRIAL, BY_YEAR, HISTORY, MAIZE, MIN_DP, MIN_GQ, MIN_MAF, POTATO, VCF, us
from measure import HERE, PEERS, Job, Side

SCRIPTS = HERE / "peers"
SCANNERS = {
    "PANICLE": [PEERS / "python/bin/python", SCRIPTS / "panicle_loco.py"],
    "JAMMA": [SCRIPTS / "jamma.sh"],
    "gaston": [PEERS / "r/bin/Rscript", SCRIPTS / "gaston.R"],
    "JanusX": [SCRIPTS / "janusx.sh"],
    "GEMMA": [SCRIPTS / "gemma.sh"],
}


@dataclass(frozen=True)
class Entry:
    data: str
    build: Callable[[Path, str], Job]
    speed_up: float  # the goal: the fastest peer's time over ours
    megabytes: float | None = None  # the most that we may use
    time: str = "seconds"  # the field of `Measurement` that the goal is about


PLAIN = ("--no-weighted", "--transform", "none")  # the model that the peers fit


def raw_to_gwas(work, data):
    command = [SCRIPTS / "panicle_gwas.sh", BY_YEAR, MIN_MAF]
    peer = Side("panicle-gwas", command, partial(inputs.raw_files, work, data))
    ours = us(partial(inputs.unloaded_warehouse, work, data), "run", "gwas", "--trait", "hcn", *PLAIN)
    return Job([peer], ours, checks.scans)


def gwas(work, data, peers, flags=()):
    sides = [Side(name, SCANNERS[name], partial(inputs.blup_plink_files, work, data)) for name in peers]
    ours = us(
        partial(inputs.blup_warehouse, work, data),
        "run",
        "gwas",
        "--trait",
        "hcn",
        "--no-plots",
        *PLAIN,
        *flags,
    )
    return Job(sides, ours, checks.scans)


def many_trait_gwas(work, data):
    peer = Side("PANICLE", SCANNERS["PANICLE"], partial(inputs.many_trait_plink_files, work, data))
    ours = us(partial(inputs.many_trait_warehouse, work, data), "run", "gwas", "--no-plots", *PLAIN)
    return Job([peer], ours, checks.scans)


def weighted_gwas(work, data):
    """No peer takes weights, so PANICLE scans the same values without them."""
    peer = Side("PANICLE", SCANNERS["PANICLE"], partial(inputs.blup_plink_files, work, data))
    ours = us(partial(inputs.blup_warehouse, work, data), "run", "gwas", "--trait", "hcn", "--no-plots")
    return Job([peer], ours, checks.weighted_scans)


def incomplete_trait_gwas(work, data):
    files = partial(inputs.incomplete_trait_plink_files, work, data)
    ours = us(partial(inputs.incomplete_trait_warehouse, work, data), "run", "gwas", "--no-plots")
    return Job([Side("PANICLE", [*SCANNERS["PANICLE"], MIN_MAF], files)], ours, checks.scans)


def coded_gwas(work, data, coding):
    scan = partial(us, partial(inputs.tetraploid_warehouse, work, data), "run", "gwas", "--trait", "t10")
    additive = replace(scan("--no-plots", "--coding", "additive"), name="additive")
    return Job([additive], scan("--no-plots", "--coding", coding), checks.codings)


def load(work, data):
    vcf = inputs.preset(work, data) / VCF
    ours = us(partial(inputs.empty_warehouse, work, data), "load", vcf)
    return Job([Side("plink2", [SCRIPTS / "plink2.sh", vcf])], ours, checks.calls)


def masked_load(work, data, peer):
    vcf = inputs.preset(work, data) / VCF
    commands = {
        "plink2": [SCRIPTS / "plink2.sh", vcf, "--vcf-min-dp", MIN_DP, "--vcf-min-gq", MIN_GQ],
        "VCFtools": [SCRIPTS / "vcftools.sh", vcf, "--minDP", MIN_DP, "--minGQ", MIN_GQ],
    }
    ours = us(partial(inputs.masking_warehouse, work, data), "load", vcf)
    return Job([Side(peer, commands[peer])], ours, checks.calls)


def one_snp(work, data):
    variant = inputs.planted_snp(work, data)
    query = f"select accession, dosage from genotype_calls where variant = '{variant}'"
    peer = Side("import duckdb", [sys.executable, "-c", "import duckdb"])
    ours = us(partial(inputs.genotype_warehouse, work, data), "sql", query, "--format", "csv")
    return Job([peer], ours, partial(checks.one_snp, inputs.preset(work, data) / VCF, variant))


def blup(work, data, trait):
    command = ["Rscript", SCRIPTS / "lme4.R", "plots.csv", "value", BY_TRIAL]
    peer = Side("lme4", command, partial(inputs.plot_values, work, data, trait))
    arguments = ["run", "blup", "--trait", trait, "--formula", BY_TRIAL, "--no-plots"]
    return Job([peer], us(partial(inputs.trial_warehouse, work, data), *arguments), checks.fits)


JOBS = {
    "season": Entry(season.MAIZE, season.season, 4),
    "season-yam": Entry(season.YAM, season.season, 4),
    "season-programme": Entry("programme-small", season.season, 2),
    "season-busy": Entry(season.MAIZE, season.busy, 0.77, time="cpu_seconds"),
    **{
        f"{'-'.join(words)}-nothing{ending}": Entry(
            data, partial(season.nothing_to_do, words=words), 0.33, 250
        )
        for ending, data in (("", season.MAIZE), ("-10x", "cassava-10x"))
        for words in (["status"], ["refresh"], ["run", "all"])
    },
    "raw-to-gwas": Entry("cassava", raw_to_gwas, 7),
    "loco": Entry("cassava", partial(gwas, peers=["PANICLE", "JAMMA", "gaston"]), 5),
    # Each peer takes minutes at this size, so only the fastest one on `cassava` runs.
    "loco-10x": Entry("cassava-10x", partial(gwas, peers=["PANICLE"]), 5, megabytes=2000),
    "loco-20-traits": Entry("cassava", many_trait_gwas, 5),
    "loco-weighted": Entry("cassava", weighted_gwas, 5),
    "loco-20-incomplete": Entry("cassava", incomplete_trait_gwas, 8),
    **{
        f"coding-{coding}": Entry("cassava", partial(coded_gwas, coding=coding), 0.5)
        for coding in ("simplex-alt", "general", "auto")
    },
    "no-loco": Entry("cassava", partial(gwas, peers=["JanusX", "GEMMA"], flags=["--no-loco"]), 2.5),
    "load": Entry("cassava-10x", load, 0.7, megabytes=500),
    "load-depths": Entry("yam", partial(masked_load, peer="plink2"), 0.5),
    "load-depths-vcftools": Entry("yam", partial(masked_load, peer="VCFtools"), 3),
    "sql-snp": Entry("cassava-10x", one_snp, 0.33),
    "ingest-nothing": Entry(HISTORY, ingest.nothing_new, 0.33),
    "ingest-one-more": Entry(HISTORY, ingest.one_more, 0.7),
    "ingest-chromosomes": Entry("36-chromosomes", large_inputs.ingest_chromosomes, 1 / 1.3),
    "spectra": Entry("spectra", large_inputs.spectra, 3, megabytes=800),
    "blue": Entry(MAIZE, blue.means, 10),
    "predict": Entry("cassava", predict.gblup, 5),
    "blup-large": Entry("programme-large", mixed.default_blup, 0.033, megabytes=4000),
    "predict-large": Entry("programme-large", predict.single_step, 0.033, megabytes=4000),
    "ibs": Entry("cassava-10x", distances.ibs, 1),
    "pca": Entry("cassava-10x", pca.of_genotypes, 1.5),
    "mantel": Entry("cassava", distances.mantel, 50),
    "epistasis": Entry("cassava", epistasis.all_pairs, 3),
    "locus": Entry("2000-snps", fine_mapping.one_locus, 1),
    "ld": Entry("cassava-10x", ld.in_windows, 1),
    "blup-history": Entry(HISTORY, partial(blup, trait="DM"), 25),
    "blup-network": Entry("network", partial(blup, trait="hcn"), 50),
    "residual-by-trial": Entry(MAIZE, mixed.by_trial, 10),
    "residual-by-trial-large": Entry("programme-large", mixed.by_trial, 20),
    "fa2": Entry("programme-small", mixed.fa2_by_trial, 8),
    "fa2-potato": Entry(POTATO, mixed.fa2_by_location, 3),
    "us-by-markers": Entry("wheat-cimmyt-599", genomic_structures.four_traits, 0.5),
    # No peer runs: ASReml's makers give 182 s for a set of this shape, on their hardware.
    "fa1-by-markers": Entry("24-trials", genomic_structures.factor_analytic, 1),
}
