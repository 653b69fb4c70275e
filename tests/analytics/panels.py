"""Real and made-up panels for the tests of analyses."""

import gzip

import numpy as np
import polars as pl

from tests.support import vcf_text, write

REAL_SETS = {
    "maize": ("maize-drops", "genotypes.vcf.gz", "plots.csv.gz", "grain.yield"),
    "cassava": ("cassava-iita-carotenoids", "chr1.vcf.gz", "trials.csv.gz", "DM"),
    "yam": ("yam-iita-2020", "genotypeFile_Chr9and11.vcf.gz", "2020_TDr_PHENO.csv", "YIELD"),
}


def names(n):
    return [f"A{number:03}" for number in range(n)]


def write_panel(path, dosages, chroms=None, ploidy=2):
    """Write dosages as a VCF of SNPs m0, m1... and accessions A000, A001..."""
    ploidies = np.broadcast_to(ploidy, dosages.shape[1]).tolist()
    records = []
    text = {(d, k): "/".join("0" * (k - d) + "1" * d) for k in set(ploidies) for d in range(k + 1)}
    for index, row in enumerate(dosages.tolist()):
        calls = ["." if d != d else text[int(d), k] for d, k in zip(row, ploidies, strict=True)]
        chrom = 1 + 3 * index // len(dosages) if chroms is None else chroms[index]
        records.append(f"{chrom} {1000 * (index + 1)} m{index} A G . . . GT {' '.join(calls)}")
    return write(path, vcf_text(names(dosages.shape[1]), records))


def write_values(path, **columns):
    """Write a table of one value per accession; NaN is an empty cell."""
    rows = zip(names(len(next(iter(columns.values())))), *columns.values(), strict=True)
    lines = [",".join("" if cell != cell else str(cell) for cell in row) for row in rows]
    return write(path, "\n".join([",".join(["accession", *columns]), *lines, ""]))


def read_panel(path, samples):
    """Read a diploid VCF without missing calls plainly: names, chromosomes, GT dosages, and DS or else GT."""
    text = gzip.decompress(path.read_bytes())
    rows = pl.read_csv(text[text.index(b"#CHROM") :], separator="\t", infer_schema=False)
    cells = rows.select(list(samples))
    count = pl.all().str.head(3).str.count_matches("1", literal=True)
    called = imputed = cells.select(count.cast(float)).to_numpy(order="c")
    if rows["FORMAT"][0] == "GT:DS":
        imputed = cells.select(pl.all().str.slice(4).cast(float)).to_numpy(order="c")
    return np.array(rows["ID"].to_list()), np.array(rows["#CHROM"].to_list()), called, imputed


def text_of(notes, code):
    """The text of the notes with this code, in which a test can look for numbers and names."""
    return "\n".join(note.text for note in notes if note.code == code)
