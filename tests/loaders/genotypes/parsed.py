"""What a loader yields, as plain values, without the cost of a load."""

from collections import Counter

import pyarrow as pa

from warehouse.genetics.genotypes import MISSING, WHOLE_CHROMOSOME
from warehouse.loaders.detect import format_of
from warehouse.loaders.genotypes.parse import open_genotypes
from warehouse.schema.genotype_options import GenotypeOptions


def read(path, **options):
    """Return the open file's record, and a dict per variant with its site and a list of each kind of call."""
    form = options.get("format") or format_of(path, None, None)
    variants, tallies = [], Counter()
    with open_genotypes(path, form, GenotypeOptions(**options), lambda share: None) as file:
        for block in filter(None, map(file.parse, file.parts)):
            calls = block.calls
            tallies += block.tallies
            ploidies = calls.call_ploidy * (calls.dosage != MISSING)
            for row, site in enumerate(pa.table(block.sites).to_pylist()):
                site |= {"ploidy": ploidies[row].tolist(), "alleles": block.alleles.get(row)}
                for name in ("dosage", "dp", "gq", "ds"):
                    values = getattr(calls, name)
                    if values is not None:
                        missing = 256**values.itemsize - 1
                        site[name] = [None if v == missing else v for v in values[row].tolist()]
                    if name != "dosage" and set(site.get(name, [None])) == {None}:
                        site[name] = None
                site |= {"phase": None, "phase_sets": None}
                if calls.phase is not None and calls.phase[row].any():
                    site["phase"] = calls.phase[row].tolist()
                    if calls.phase_sets is not None and (calls.phase_sets[row] != WHOLE_CHROMOSOME).any():
                        site["phase_sets"] = calls.phase_sets[row].tolist()
                variants.append(site)
    file.notes.extend(file.describe(tallies))
    return file, variants


def columns(variants, *names):
    return [tuple(variant[name] for name in names) for variant in variants]
