"""What must hold for any bytes: a parser refuses them as bad input, or reads what a plain parser reads."""

import gzip
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa

from tests.fuzz import genes, plain, seeds, tables
from tests.loaders.genotypes.parsed import read
from warehouse.errors import InputError, UsageError
from warehouse.loaders.genotypes.parse import open_genotypes
from warehouse.loaders.genotypes.writer import _packed
from warehouse.loaders.proteins.parse import read_proteins
from warehouse.loaders.shared.workbook import _read_pages, read_pages
from warehouse.schema.genotype_options import GenotypeOptions


def genotypes(path, form):
    """numpy checks its own bounds. Arrow arrays that are made of raw buffers are checked here."""
    with open_genotypes(path, form, GenotypeOptions(format=form), lambda _: None) as file:
        assert len(set(file.samples)) == len(file.samples)
        for block in filter(None, map(file.parse, file.parts)):
            table = pa.table(block.sites | block.details | _packed(block))
            table.validate(full=True)
            assert block.calls.dosage.shape == (len(table), len(file.samples))


def compared(path, form, parse):
    genotypes(path, form)
    found = []
    for variant in read(path, format=form)[1]:
        absent = [None] * len(variant["dosage"])
        columns = (variant[name] or absent for name in ("dosage", "ploidy", "dp", "gq", "ds"))
        found.append((variant["pos"] or 0, list(zip(*columns, strict=True))))
    assert found == parse(path.read_bytes())


def unpacked_vcf(data):
    return plain.vcf(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)


def plink(path):
    parts = [*path.read_bytes().split(b"\n\n\n", 2), b"", b""]
    for ending, data in zip((".fam", ".bim", ".bed"), parts, strict=False):
        path.with_suffix(ending).write_bytes(data)
    genotypes(path.with_suffix(".bed"), "plink")


def sheet(path):
    path.write_bytes(seeds.workbook(path.read_bytes()))
    _read_pages.cache_clear()
    read_pages(path, None)


class Target(NamedTuple):
    ending: str
    samples: list
    check: Callable
    mutate: Callable = seeds.mutated

    @property
    def seeds(self):
        return [seed if isinstance(seed, bytes) else seed.encode() for seed in self.samples]

    def mutated(self, data, rng):
        """Edits that know the format get past its first checks; blind ones try those."""
        return (self.mutate if rng.random() < 0.8 else seeds.mutated)(data, rng)

    def loads(self, data, folder):
        """Return whether the bytes load. Any exception is a finding."""
        (path := folder / f"input{self.ending}").write_bytes(data)
        try:
            self.check(path)
        except (InputError, UsageError):
            return False
        return True


TARGETS = {
    "vcf": Target(".vcf", seeds.VCF, lambda path: compared(path, "vcf", plain.vcf)),
    "gzip": Target(".vcf.gz", seeds.PACKED, lambda path: compared(path, "vcf", unpacked_vcf)),
    "bcf": Target(".bcf", seeds.BCF, lambda path: compared(path, "bcf", plain.bcf)),
    "hapmap": Target(".hmp", seeds.HAPMAP, lambda path: compared(path, "hapmap", plain.hapmap)),
    "plink": Target(".all", seeds.PLINK, plink),
    "dart": Target(".csv", seeds.DART, lambda path: genotypes(path, "dart")),
    "matrix": Target(".csv", seeds.MATRIX, lambda path: genotypes(path, "matrix")),
    "kasp": Target(".csv", seeds.KASP, lambda path: genotypes(path, "kasp")),
    "plots": Target(".table", tables.PLOTS, tables.check, tables.mutated),
    "records": Target(".table", tables.RECORDS, tables.check, tables.mutated),
    "annotation": Target(".table", tables.ANNOTATION, tables.check, tables.mutated),
    "ann": Target(".vcf", genes.ANNOTATED, genes.check_predictions, genes.mutated),
    "fasta": Target(".fa", seeds.FASTA, read_proteins),
    "gff": Target(".gff3", genes.GFF, genes.check_models, genes.mutated),
    "sheet": Target(".xlsx", seeds.SHEET, sheet),
}
