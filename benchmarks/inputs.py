"""Untimed preparation: the presets, warehouses ready for a job, and the peers' own input files.

Presets are kept under WORK/PRESET. Everything under WORK/inputs is made once by each benchmark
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
import tenfold
from measure import HERE, BenchmarkError, Side, call, fresh

SHARED = HERE.parent.parent / "shared"
WAREHOUSE = Path(sys.executable).parent / "warehouse"
VCF, TRIALS = "genotypes.vcf.gz", "trials.csv"
HISTORY, MAIZE = "cassava-iita-history", "barrero.maize"
POTATO = "potato-tetraploid"
REAL = {
    HISTORY: f"{HISTORY}/trials.csv.gz",
    MAIZE: f"trials-agridat/{MAIZE}.csv.gz",
    POTATO: f"{POTATO}/plots_national.csv",
}
LOAD_FLAGS = {POTATO: ("--column", "accession=id", "--column", "trial=env")}
BY_YEAR = "y ~ year + (1|accession) + (1|accession:year) + (1|year:rep)"
BY_TRIAL = "y ~ (1|trial) + (1|accession) + (1|accession:trial) + (1|trial:rep)"
MIN_MAF, MIN_DP, MIN_GQ = 0.05, 5, 20


def us(prepare, *arguments):
    """Our side of a job: a command, in a copy of the warehouse that `prepare` returns."""
    return Side("ours", [WAREHOUSE, "-C", ".", *arguments], prepare)


def sql(folder, query):
    """The result of a query on the warehouse in `folder`, as CSV text."""
    return call(WAREHOUSE, "-C", folder, "sql", query, "--format", "csv")


def table(folder, query):
    return pl.read_csv(io.StringIO(sql(folder, query)), infer_schema_length=None)


def preset(work, data):
    """The folder of a simulated data set."""
    folder = work / data
    if data.startswith("programme-"):
        if not (folder / "true_crosses.csv").exists():
            size = data.removeprefix("programme-")
            call(sys.executable, SHARED / "tools" / "programme.py", size, folder, "--seed", 1)
    elif not (folder / "truth.json").exists():  # the simulator writes it last
        call(sys.executable, HERE / "presets.py", SHARED / "tools" / "simulate.py", data, folder, "--seed", 1)
    return folder


@cache
def plot_records(work, data):
    if data.endswith("-10x") and (original := data.removesuffix("-10x")) in tenfold.COLUMNS:
        path = new_folder(work, data, "plots") / TRIALS
        plots = pl.read_csv(plot_records(work, original), infer_schema=False)
        tenfold.network(plots, *tenfold.COLUMNS[original]).write_csv(path)
        return path
    if data not in REAL:
        return preset(work, data) / TRIALS
    path = SHARED / "data" / REAL[data]
    if not path.exists():
        raise BenchmarkError(f"{path} is missing.")
    return path


def planted_snp(work, data):
    return next(iter(json.loads((preset(work, data) / "truth.json").read_text())["planted"]))


def new_folder(work, data, name, source=None):
    return fresh(work / "inputs" / data / name, source)


def new_warehouse(work, data, name, *files, settings=None):
    """A warehouse with `settings` as its warehouse.toml and `files` loaded."""
    folder = new_folder(work, data, name)
    call(WAREHOUSE, "init", folder)
    if settings:
        (folder / "warehouse.toml").write_text(settings)
    if files:
        call(WAREHOUSE, "-C", folder, "load", *files)
    return folder


@cache
def empty_warehouse(work, data):
    return new_warehouse(work, data, "empty")


@cache
def masking_warehouse(work, data):
    return new_warehouse(work, data, "masking", settings=f"[filters]\nmin_dp = {MIN_DP}\nmin_gq = {MIN_GQ}\n")


@cache
def unloaded_warehouse(work, data):
    """A warehouse that names the raw files and the model, and has loaded nothing."""
    paths = [json.dumps(str(preset(work, data) / name), ensure_ascii=False) for name in [VCF, TRIALS]]
    sources = "".join(f"[[sources]]\npath = {path}\n\n" for path in paths)
    return new_warehouse(work, data, "unloaded", settings=f'{sources}[blup]\nformula = "{BY_YEAR}"\n')


@cache
def genotype_warehouse(work, data):
    return new_warehouse(work, data, "genotypes", preset(work, data) / VCF)


@cache
def trial_warehouse(work, data):
    return new_warehouse(work, data, "trials", plot_records(work, data), *LOAD_FLAGS.get(data, ()))


def with_genotypes(work, data, name, phenotypes):
    folder = new_folder(work, data, name, genotype_warehouse(work, data))
    call(WAREHOUSE, "-C", folder, "load", phenotypes)
    return folder


@cache
def blup_warehouse(work, data):
    """Genotypes and plots loaded, and the BLUPs of hcn fresh."""
    folder = with_genotypes(work, data, "blups", plot_records(work, data))
    call(WAREHOUSE, "-C", folder, "run", "blup", "--trait", "hcn", "--no-plots")
    return folder


@cache
def many_trait_warehouse(work, data):
    return with_genotypes(work, data, "many-traits", many_traits(work, data))


@cache
def incomplete_trait_warehouse(work, data):
    return with_genotypes(work, data, "incomplete-traits", incomplete_traits(work, data))


@cache
def tetraploid_warehouse(work, data):
    """The preset's SNPs in tetraploids, each the sum of two accessions, with the first of `many_traits`."""
    folder, files = new_folder(work, data, "tetraploid-files"), bed_files(work, data)
    accessions = names_in(files / "genotypes.fam")
    bed = np.fromfile(files / "genotypes.bed", np.uint8, offset=3).reshape(-1, (len(accessions) + 3) // 4)
    codes = (bed[:, :, None] >> np.arange(0, 8, 2, dtype=np.uint8) & 3).reshape(len(bed), -1)
    doses = np.array([2, 0, 1, 0], np.uint8)[codes[:, : len(accessions)]]
    doses += doses[:, np.random.default_rng(1).permutation(len(accessions))]
    calls = np.array([("\t" + "/".join("0" * (4 - dose) + "1" * dose)).encode() for dose in range(5)])
    columns = "\t".join(
        ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *accessions]
    )
    with (folder / "tetraploids.vcf").open("wb") as file:
        file.write(f"##fileformat=VCFv4.2\n{columns}\n".encode())
        for line, row in zip((files / "genotypes.bim").read_text().splitlines(), doses, strict=True):
            chrom, name, _, pos, alt, ref = line.split()
            file.write(
                f"{chrom}\t{pos}\t{name}\t{ref}\t{alt}\t.\t.\t.\tGT".encode() + calls[row].tobytes() + b"\n"
            )
    return new_warehouse(work, data, "tetraploids", folder / "tetraploids.vcf", many_traits(work, data))


def make_bed(vcf, folder, *options, min_maf=MIN_MAF):
    """Write the common SNPs as folder/genotypes.bed, .bim and .fam; return the accessions in order."""
    options = ["--double-id", "--maf", min_maf, *options]
    call("plink2", "--vcf", vcf, *options, "--make-bed", "--out", "genotypes", cwd=folder)
    return names_in(folder / "genotypes.fam")


def names_in(path):
    """The accessions of a .fam or .id file of PLINK, or the SNPs of a .bim."""
    return [line.split()[1] for line in path.read_text().splitlines()]


@cache
def bed_files(work, data):
    folder = new_folder(work, data, "bed")
    make_bed(preset(work, data) / VCF, folder)
    return folder


@cache
def many_traits(work, data):
    """A CSV file of 20 traits, each with 200 causal SNPs, with heritabilities from 0.1 to 0.9."""
    folder, files = new_folder(work, data, "many-traits-table"), bed_files(work, data)
    accessions = names_in(files / "genotypes.fam")
    bed = np.fromfile(files / "genotypes.bed", np.uint8, offset=3).reshape(-1, (len(accessions) + 3) // 4)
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


@cache
def incomplete_traits(work, data):
    """The traits of `many_traits`, each without another 5% of the accessions."""
    traits, path = (
        pl.read_csv(many_traits(work, data)),
        new_folder(work, data, "incomplete-table") / "traits.csv",
    )
    twentieth = pl.Series(np.random.default_rng(1).permutation(len(traits)) % 20)
    columns = (pl.when(twentieth != index).then(name) for index, name in enumerate(traits.columns[1:]))
    traits.with_columns(columns).write_csv(path)
    return path


def plink_files(work, data, name, phenotypes, min_maf=MIN_MAF):
    """A .bed of the SNPs common among the phenotyped accessions, and their phenotypes in its order.

    phenotypes.tsv has a header and the accessions; phenotypes.txt has the values alone.
    """
    folder = new_folder(work, data, name)
    (folder / "keep.txt").write_text("".join(f"{each} {each}\n" for each in phenotypes["accession"]))
    order = pl.DataFrame(
        {"accession": make_bed(preset(work, data) / VCF, folder, "--keep", "keep.txt", min_maf=min_maf)}
    )
    ordered = order.join(phenotypes, on="accession", maintain_order="left")
    ordered.write_csv(folder / "phenotypes.tsv", separator="\t")
    ordered.drop("accession").write_csv(folder / "phenotypes.txt", separator="\t", include_header=False)
    return folder


@cache
def blup_plink_files(work, data):
    """The deregressed BLUPs that our GWAS takes by default: those with a reliability of 0.1 or more."""
    query = "select accession, deregressed as hcn from blups where trait = 'hcn' and reliability >= 0.1"
    return plink_files(work, data, "blups-plink", table(blup_warehouse(work, data), query))


@cache
def many_trait_plink_files(work, data):
    return plink_files(work, data, "many-traits-plink", pl.read_csv(many_traits(work, data)))


@cache
def incomplete_trait_plink_files(work, data):
    """These keep the SNPs that may be common among some trait's accessions. The peer filters them again."""
    traits = pl.read_csv(incomplete_traits(work, data))
    return plink_files(work, data, "incomplete-traits-plink", traits, min_maf=0.9 * MIN_MAF)


@cache
def raw_files(work, data):
    """A copy of the preset's files, since PANICLE writes a cache beside the VCF."""
    folder = new_folder(work, data, "raw")
    for name in [VCF, TRIALS]:
        shutil.copy(preset(work, data) / name, folder)
    return folder


@cache
def plot_values(work, data, trait):
    """The rows that our model is fitted to, as plots.csv."""
    folder = new_folder(work, data, f"values-of-{trait}")
    query = f"select * from plot_values where trait = '{trait}'"
    (folder / "plots.csv").write_text(sql(trial_warehouse(work, data), query))
    return folder
