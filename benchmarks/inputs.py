"""Untimed preparation: the presets, warehouses ready for a job, and the peers' own input files.

Presets are kept under WORK/PRESET. Everything under WORK/inputs is made again by each benchmark
run, because it depends on the code being measured.
"""

import io
import json
import shutil
import sys
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from measure import HERE, BenchmarkError, call, fresh

SHARED = HERE.parent.parent / "shared"
WAREHOUSE = Path(sys.executable).parent / "warehouse"
VCF, TRIALS = "genotypes.vcf.gz", "trials.csv"
HISTORY = "cassava-iita-history"
BY_YEAR = "y ~ year + (1|accession) + (1|accession:year) + (1|year:rep)"
BY_TRIAL = "y ~ (1|trial) + (1|accession) + (1|accession:trial) + (1|trial:rep)"
MIN_MAF, MIN_DP, MIN_GQ = 0.05, 5, 20


def sql(folder, query):
    """The result of a query on the warehouse in `folder`, as CSV text."""
    return call(WAREHOUSE, "-C", folder, "sql", query, "--format", "csv")


def table(folder, query):
    return pl.read_csv(io.StringIO(sql(folder, query)), infer_schema_length=None)


def preset(work, data):
    """The folder of a simulated data set."""
    folder = work / data
    if not (folder / "truth.json").exists():  # the simulator writes it last
        call(sys.executable, SHARED / "tools" / "simulate.py", data, folder, "--seed", 1)
    return folder


def plot_records(work, data):
    if data != HISTORY:
        return preset(work, data) / TRIALS
    path = SHARED / "data" / HISTORY / "trials.csv.gz"
    if not path.exists():
        raise BenchmarkError(f"{path} is missing.")
    return path


def planted_snp(work, data):
    return next(iter(json.loads((preset(work, data) / "truth.json").read_text())["planted"]))


def new_folder(work, data, name):
    return fresh(work / "inputs" / data / name)


def new_warehouse(work, data, name, *files, settings=None):
    """A warehouse with `settings` as its warehouse.toml and `files` loaded."""
    folder = new_folder(work, data, name)
    call(WAREHOUSE, "init", folder)
    if settings:
        (folder / "warehouse.toml").write_text(settings)
    if files:
        call(WAREHOUSE, "-C", folder, "load", *files)
    return folder


def empty_warehouse(work, data):
    return new_warehouse(work, data, "empty")


def masking_warehouse(work, data):
    return new_warehouse(work, data, "masking", settings=f"[filters]\nmin_dp = {MIN_DP}\nmin_gq = {MIN_GQ}\n")


def unloaded_warehouse(work, data):
    """A warehouse that names the raw files and the model, and has loaded nothing."""
    paths = [json.dumps(str(preset(work, data) / name), ensure_ascii=False) for name in [VCF, TRIALS]]
    sources = "".join(f"[[sources]]\npath = {path}\n\n" for path in paths)
    return new_warehouse(work, data, "unloaded", settings=f'{sources}[blup]\nformula = "{BY_YEAR}"\n')


def genotype_warehouse(work, data):
    return new_warehouse(work, data, "genotypes", preset(work, data) / VCF)


@cache
def trial_warehouse(work, data):
    return new_warehouse(work, data, "trials", plot_records(work, data))


@cache
def blup_warehouse(work, data):
    """Genotypes and plots loaded, and the BLUPs of hcn fresh."""
    folder = new_warehouse(work, data, "blups", preset(work, data) / VCF, plot_records(work, data))
    call(WAREHOUSE, "-C", folder, "run", "blup", "--trait", "hcn", "--no-plots")
    return folder


def many_trait_warehouse(work, data):
    return new_warehouse(work, data, "many-traits", preset(work, data) / VCF, many_traits(work, data))


def make_bed(vcf, folder, *options):
    """Write the common SNPs as folder/genotypes.bed, .bim and .fam; return the accessions in order."""
    options = ["--double-id", "--maf", MIN_MAF, *options]
    call("plink2", "--vcf", vcf, *options, "--make-bed", "--out", "genotypes", cwd=folder)
    return [line.split()[1] for line in (folder / "genotypes.fam").read_text().splitlines()]


@cache
def many_traits(work, data):
    """A CSV file of 20 traits, each with 200 causal SNPs, with heritabilities from 0.1 to 0.9."""
    folder = new_folder(work, data, "many-traits-table")
    accessions = make_bed(preset(work, data) / VCF, folder)
    bed = np.fromfile(folder / "genotypes.bed", np.uint8, offset=3).reshape(-1, (len(accessions) + 3) // 4)
    rng = np.random.default_rng(1)
    columns = {"accession": accessions}
    for number, heritability in enumerate(np.linspace(0.1, 0.9, 20), 1):
        codes = rng.choice(bed, 200, replace=False)[:, :, None] >> np.arange(0, 8, 2) & 3
        dosages = np.array([2, 0, 1, 0])[codes.reshape(200, -1)[:, : len(accessions)]]
        genetic = rng.normal(size=200) @ dosages
        genetic = (genetic - genetic.mean()) * np.sqrt(heritability) / genetic.std()
        columns[f"t{number:02}"] = 10 + genetic + rng.normal(0, np.sqrt(1 - heritability), len(accessions))
    pl.DataFrame(columns).write_csv(folder / "traits.csv", float_precision=4)
    return folder / "traits.csv"


def plink_files(work, data, name, phenotypes):
    """A .bed of the SNPs common among the phenotyped accessions, and their phenotypes in its order.

    phenotypes.tsv has a header and the accessions; phenotypes.txt has the values alone.
    """
    folder = new_folder(work, data, name)
    (folder / "keep.txt").write_text("".join(f"{each} {each}\n" for each in phenotypes["accession"]))
    order = pl.DataFrame({"accession": make_bed(preset(work, data) / VCF, folder, "--keep", "keep.txt")})
    ordered = order.join(phenotypes, on="accession", maintain_order="left")
    ordered.write_csv(folder / "phenotypes.tsv", separator="\t")
    ordered.drop("accession").write_csv(folder / "phenotypes.txt", separator="\t", include_header=False)
    return folder


@cache
def blup_plink_files(work, data):
    """The deregressed BLUPs that our GWAS takes by default: those with a reliability of 0.1 or more."""
    query = "select accession, deregressed as hcn from blups where trait = 'hcn' and reliability >= 0.1"
    return plink_files(work, data, "blups-plink", table(blup_warehouse(work, data), query))


def many_trait_plink_files(work, data):
    return plink_files(work, data, "many-traits-plink", pl.read_csv(many_traits(work, data)))


def raw_files(work, data):
    """A copy of the preset's files, since PANICLE writes a cache beside the VCF."""
    folder = new_folder(work, data, "raw")
    for name in [VCF, TRIALS]:
        shutil.copy(preset(work, data) / name, folder)
    return folder


def plot_values(work, data, trait):
    """The rows that our model is fitted to, as plots.csv."""
    folder = new_folder(work, data, "plot-values")
    query = f"select * from plot_values where trait = '{trait}'"
    (folder / "plots.csv").write_text(sql(trial_warehouse(work, data), query))
    return folder
