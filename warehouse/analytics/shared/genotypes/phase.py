"""Makes a dataset's phase an input of an analysis."""

import polars as pl

from warehouse.genetics.genotypes import Genotypes
from warehouse.schema.analysis import Read, Reader

COLUMNS = {"accession": pl.String, "n_phased": pl.Int64, "n_unphased": pl.Int64, "n_in_phase_sets": pl.Int64}


def read_phase(genotypes: Genotypes, read: Reader) -> pl.DataFrame:
    """Return each accession's counts from `sample_phase`, or no rows if the dataset is unphased.

    Call this in the `gather` of any analysis that uses `read_haplotypes`. Phase can be added to a loaded
    dataset, and only the results that have read it here then become stale.
    """
    if not genotypes.has_phase:
        return pl.DataFrame(schema=COLUMNS)
    rows: pl.DataFrame = read(Read("sample_phase", dataset=genotypes.dataset))
    return rows.join(genotypes.samples, "sample", "semi").select(*COLUMNS).sort("accession")
