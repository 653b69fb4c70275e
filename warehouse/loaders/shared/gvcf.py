"""Refuses a gVCF, which holds the evidence for a sample's calls rather than a set of genotypes."""

import itertools
import re
from contextlib import closing
from pathlib import Path

from warehouse.errors import InputError, line_error
from warehouse.loaders.shared.lines import read_chunks
from warehouse.loaders.shared.vcf_header import read_header

# GATK leaves <NON_REF> only in files that are not yet genotyped. Other callers write <*> for a block of
# reference calls, which a VCF of several samples may have too.
OF_GATK = re.compile(rb"(?:[^\t]*\t){4}<NON_REF>\t")
OF_ONE_SAMPLE = re.compile(rb"(?:[^\t]*\t){4}<(?:NON_REF|\*)>\t(?:[^\t]*\t){2}(?:[^\t]*;)?END=")
RECORDS_TESTED = 100


def refuse_gvcf(path: Path) -> None:
    try:
        with closing(read_chunks(path, 1, lambda _: None)) as all_chunks:
            header, chunks = read_header(path, all_chunks)
            first = next((chunk for chunk in chunks if chunk.lines), None)
    except (InputError, OSError):  # the genotype loader reports the error
        return
    block = OF_ONE_SAMPLE if len(header.samples) == 1 else OF_GATK
    for number, line in (
        itertools.islice(enumerate(first.lines, first.first_line), RECORDS_TESTED) if first else ()
    ):
        if block.match(line):
            fix = "Genotype the samples jointly, as with GATK's GenotypeGVCFs or GLnexus, and load that VCF."
            raise line_error(path, number, "this is a gVCF, with blocks of reference calls", fix)
