"""Inputs that grow in one direction: a VCF for each of many chromosomes, and a table of spectra."""

from functools import cache, partial

import checks
import inputs
import numpy as np
import polars as pl
from measure import Job, Side, call
from release import released

N_CHROMOSOMES, N_SNPS, N_SAMPLES = 36, 2_000, 300  # SNPs of one chromosome
N_SPECTRA, N_WAVELENGTHS = 5_000, 2_000
SETTINGS = '[ingest]\nsettle_seconds = 0\n[[sources]]\npath = "chr*.vcf"\ndataset = "panel"\njoin = true\n'


@cache
def chromosome_files(work, data):
    folder, random = inputs.new_warehouse(work, data, "files", settings=SETTINGS), np.random.default_rng(1)
    samples = "\t".join(f"S{number}" for number in range(N_SAMPLES))
    for chrom in range(1, N_CHROMOSOMES + 1):
        calls = np.array(["0/0", "0/1", "1/1"])[random.binomial(2, 0.3, (N_SNPS, N_SAMPLES))].tolist()
        lines = ["##fileformat=VCFv4.2", f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{samples}"]
        for number, row in enumerate(calls, 1):
            lines.append("\t".join([f"{chrom}\t{100 * number}\t.\tA\tG\t.\t.\t.\tGT", *row]))
        (folder / f"chr{chrom}.vcf").write_text("\n".join([*lines, ""]))
    return folder


@cache
def spectra_file(work, data):
    """500 accessions in two replicates of five locations."""
    random, row = np.random.default_rng(1), pl.int_range(N_SPECTRA)
    values = random.normal(0.5, 0.1, (N_SPECTRA, 1)) + random.normal(0, 0.02, (N_SPECTRA, N_WAVELENGTHS))
    design = pl.select(
        accession=pl.format("G{}", row % 500), location=pl.format("L{}", row // 1000), rep=row // 500 % 2 + 1
    )
    path = inputs.new_folder(work, data, "table") / "spectra.csv"
    names = [f"nm{400 + number}" for number in range(N_WAVELENGTHS)]
    design.hstack(pl.DataFrame(values.round(5), names)).write_csv(path)
    return path


@cache
def released_warehouse(work, data):
    folder = inputs.new_folder(work, data, "released")
    call(*released(work), "init", folder)
    return folder


def same_row(query, ours, peer):
    """The query gives the same row in both warehouses."""
    found, expected = (inputs.table(folder, query).row(0) for folder in (ours, peer))
    return checks.Agreement(found == expected, f"{found} and {expected}")


def ingest_chromosomes(work, data):
    files = partial(chromosome_files, work, data)
    peer = Side("load", [inputs.WAREHOUSE, "-C", ".", "load"], files)
    query = "select count(*), round(sum(maf), 6) from variants"
    return Job([peer], inputs.us(files, "ingest"), partial(same_row, query))


def spectra(work, data):
    path = spectra_file(work, data)
    peer = Side(
        "release", [*released(work), "-C", ".", "load", path], partial(released_warehouse, work, data)
    )
    ours = inputs.us(partial(inputs.empty_warehouse, work, data), "load", path)
    query = "select count(*), round(avg(value), 9) from observations"
    return Job([peer], ours, partial(same_row, query))
