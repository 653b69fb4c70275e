"""Stores an expression matrix, with the tissue and the scale of each sample."""

from pathlib import Path

import numpy as np
import polars as pl

from warehouse.errors import InputError, count, listing
from warehouse.genetics.arrays import Floats
from warehouse.loaders import Request
from warehouse.loaders.expression.parse import Expression, read_expression
from warehouse.loaders.shared.annotation.checks import check_labels, describe_genes
from warehouse.loaders.shared.paths import dataset_name
from warehouse.notes import Note, info
from warehouse.schema.annotation_options import AnnotationOptions
from warehouse.stats.genes.expression import size_factors
from warehouse.store.draft import Draft

MIN_GENES_FOR_TOTALS = 1000  # the total of fewer genes reflects their expression more than the depth


def store_file(draft: Draft, load_id: int, path: Path, options: AnnotationOptions, _: Request) -> list[Note]:
    read, label = read_expression(path, options), options.label or dataset_name(path)
    check_labels(draft, path, "expression_samples", "expression_set", [label])
    factors, notes = _scales(path, read)
    samples = pl.DataFrame({"sample": read.samples, "tissue": read.tissues, "size_factor": factors})
    name, unit = pl.lit(label), pl.lit(read.unit)
    samples = samples.with_row_index("sample_number", 1).with_columns(
        expression_unit=unit, expression_set=name
    )
    profiles = read.values.select(
        gene=read.genes, sample_values=pl.concat_list(pl.all()), expression_set=name
    )
    draft.append("expression_samples", samples, load_id=load_id)
    draft.append("expression_profiles", profiles.sort("gene"), load_id=load_id)
    tissues = list(dict.fromkeys(read.tissues))
    text = f"Expression matrix {label}: {count(len(samples), 'sample')} of {count(len(tissues), 'tissue')} "
    text += f"({listing(tissues, 12)}), and {count(len(profiles), 'gene')}."
    return [info("expression", text), *describe_genes(draft, read.genes), *read.notes, *notes]


def _scales(path: Path, read: Expression) -> tuple[Floats, list[Note]]:
    if read.unit != "counts":
        return np.ones(len(read.samples)), []
    counts = read.values.to_numpy()
    if empty := [name for name, n in zip(read.samples, np.nansum(counts, axis=0), strict=True) if not n]:
        raise InputError(f"{path}: the sample {listing(empty)} has no reads.", fix="Remove it.")
    factors, is_by_ratios = size_factors(counts)
    span = f"{factors.min():.2f} to {factors.max():.2f}"
    if not is_by_ratios and len(counts) < MIN_GENES_FOR_TOTALS:
        raise InputError(
            f"{path}: sequencing depth cannot be estimated from the counts of {count(len(counts), 'gene')}.",
            fix="Load the counts of all genes, or give --expression-unit normalized to use them unscaled.",
        )
    basis = "median of ratios" if is_by_ratios else "total, because few genes have reads in every sample"
    return factors, [info("size_factors", f"Counts are scaled by each sample's {basis}: {span}.")]
