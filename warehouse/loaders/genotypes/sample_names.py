"""Maps the samples of a genotype file to accessions."""

import re
from pathlib import Path

from warehouse.errors import InputError, UsageError, count, listing
from warehouse.notes import Note, info
from warehouse.schema.genotype_options import GenotypeOptions
from warehouse.text.spelling import composed


def accessions_of(path: Path, samples: list[str], options: GenotypeOptions) -> tuple[list[str], list[Note]]:
    """Return each sample's accession, and notes. The map has priority, then the pattern, then the name."""
    samples = list(map(composed, samples))
    found: dict[str, str] = {}
    if options.sample_pattern:
        found |= _by_pattern(samples, composed(options.sample_pattern))
    if options.sample_map:
        from warehouse.loaders.shared.table.names import read_sample_map

        found |= read_sample_map(Path(options.sample_map))
    notes = []
    if (options.sample_pattern or options.sample_map) and (rest := [s for s in samples if s not in found]):
        rule = "sample map" if options.sample_map else "sample pattern"
        if len(rest) == len(samples):
            raise InputError(f"{path}: the {rule} matches no sample.", fix=f"They are: {listing(samples)}.")
        text = f"The {rule} does not match {count(len(rest), 'sample')}, so their names are used: "
        notes.append(info("samples_not_mapped", f"{text}{listing(rest)}."))
    return [found.get(sample, sample) for sample in samples], notes


def _by_pattern(samples: list[str], pattern: str) -> dict[str, str]:
    fix = "Put brackets around the part that is the accession, such as '^([^:]+):'."
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise UsageError(f"The sample pattern {pattern!r} is not valid: {error}.", fix=fix) from None
    if not compiled.groups:
        raise UsageError(f"The sample pattern {pattern!r} has no group.", fix=fix)
    group = compiled.groupindex.get("accession", 1)
    names = {sample: (m[group] or "").strip() for sample in samples if (m := compiled.search(sample))}
    return {sample: name for sample, name in names.items() if name}
