"""Genotypes for the checks of `farmcpu` and `permute`, read by PLINK with missing calls filled in."""

import gzip
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl


def read_genotypes(source: Path) -> dict[str, np.ndarray]:
    """`source` is a VCF, or the .fam file beside a gzipped .bed and .bim."""
    with tempfile.TemporaryDirectory() as folder:
        given = ["--vcf", str(source), "--const-fid"]
        if source.suffix == ".fam":
            for ending in (".bed", ".bim"):
                packed = source.with_suffix(f"{ending}.gz").read_bytes()
                Path(folder, f"in{ending}").write_bytes(gzip.decompress(packed))
            given = ["--bed", "in.bed", "--bim", "in.bim", "--fam", str(source)]
        filters = ["--maf", "0.05", "--geno", "0.2", "--allow-extra-chr", "--memory", "500"]
        command = ["plink1.9", *given, *filters, "--recode", "A-transpose"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        rows = pl.read_csv(Path(folder, "plink.traw"), separator="\t", null_values="NA")
    dosages = rows[:, 6:].cast(pl.Float32).to_numpy()
    dosages = np.where(np.isnan(dosages), np.nanmean(dosages, axis=1, keepdims=True).round(), dosages)
    chrom = np.unique(rows["CHR"].to_numpy(), return_inverse=True)[1] + 1
    return {"dosages": np.ascontiguousarray(dosages, np.int8), "chrom": chrom, "pos": rows["POS"].to_numpy()}


def reader(dosages: np.ndarray):  # type: ignore[no-untyped-def]
    return lambda rows, dtype: (dosages[rows].astype(dtype), np.full(len(rows), 2, np.uint8))


def scaled(values: np.ndarray, variance: float) -> np.ndarray:
    return np.asarray((values - values.mean()) / values.std() * np.sqrt(variance))
