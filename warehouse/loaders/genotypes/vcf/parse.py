"""Opens a VCF."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from warehouse.loaders.genotypes.parse import GenotypeFile, Parser, Progress, workers
from warehouse.loaders.genotypes.vcf.records import parse_records
from warehouse.loaders.shared.lines import Passage, read_passages
from warehouse.loaders.shared.repeats import make_distinct
from warehouse.loaders.shared.vcf_header import Header, read_header
from warehouse.schema.genotype_options import GenotypeOptions

BREEDBASE_ID = re.compile(r"(?<=.)\|\d+$")


@contextmanager
def read(path: Path, options: GenotypeOptions, progress: Progress) -> Iterator[GenotypeFile]:
    with closing(read_passages(path, workers(), progress)) as passages:
        header, chunks = read_header(path, map(Passage.chunk, passages))
        parts = itertools.chain([next(chunks)], passages)
        with_ds = not options.ignore_ds
        yield described("vcf", header, options, parts, lambda part: parse_records(header, part, with_ds))


def described(
    form: str, header: Header, options: GenotypeOptions, parts: Iterable[Any], parse: Parser
) -> GenotypeFile:
    """Build a `GenotypeFile` from the header of a VCF or BCF."""
    samples = names = header.samples
    if header.is_breedbase:
        # Breedbase labels each sample of an accession with the accession's name, or with name|id.
        samples, names = make_distinct(samples), [BREEDBASE_ID.sub("", name) for name in names]
    return GenotypeFile(
        format=form,
        samples=samples,
        accessions=header.samples if options.sample_pattern or options.sample_map else names,
        sample_attributes={"synonyms": [header.synonyms.get(name) for name in names]},
        parts=parts,
        parse=parse,
        assembly=header.assembly,
        ref_is_genome=header.ref_is_genome,
        is_imputed=header.is_imputed,
        is_stranded=True,
    )
