"""Real and made-up panels for the tests of analyses."""

import gzip

import numpy as np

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
    ploidies = np.broadcast_to(ploidy, dosages.shape[1])
    records = []
    for index, row in enumerate(dosages):
        calls = [
            "." if np.isnan(d) else "/".join("0" * (k - int(d)) + "1" * int(d))
            for d, k in zip(row, ploidies, strict=True)
        ]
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
    with gzip.open(path, "rt") as file:
        header, *records = [line.rstrip("\n").split("\t") for line in file if not line.startswith("##")]
    columns = [header.index(sample) for sample in samples]
    called = np.array([[record[c][:3].count("1") for c in columns] for record in records], float)
    imputed = called
    if records[0][8] == "GT:DS":
        imputed = np.array([[record[c][4:] for c in columns] for record in records], float)
    return np.array([r[2] for r in records]), np.array([r[0] for r in records]), called, imputed


def text_of(notes, code):
    """The text of the notes with this code, in which a test can look for numbers and names."""
    return "\n".join(note.text for note in notes if note.code == code)
