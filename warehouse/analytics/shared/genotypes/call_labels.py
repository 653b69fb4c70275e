"""Labels calls with their alleles, such as A/G."""

import numpy as np
import polars as pl

from warehouse.genetics.genotypes import MISSING, Calls


def labelled_calls(calls: Calls, ref: str, alt: str, row: int = 0) -> pl.DataFrame:
    """Return each sample's `dosage`, `ploidy` and `genotype` at one variant, all null without a call."""
    ploidies = np.broadcast_to(calls.call_ploidy, calls.dosage.shape)
    rows = pl.DataFrame({"dosage": calls.dosage[row], "ploidy": ploidies[row]}).cast(pl.Int64)
    kinds = rows.filter(pl.col("dosage") != MISSING).unique()
    texts = ["/".join([ref] * (ploidy - dosage) + [alt] * dosage) for dosage, ploidy in kinds.rows()]
    kinds = kinds.with_columns(genotype=pl.Series(texts, dtype=pl.String))
    rows = rows.join(kinds, rows.columns, "left", maintain_order="left")
    return rows.select(pl.when(pl.col("genotype").is_not_null()).then(pl.all()))
