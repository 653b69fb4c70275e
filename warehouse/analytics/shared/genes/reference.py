"""The gene models and the genome that go with a dataset, with the dataset's chromosome names."""

import polars as pl

from warehouse.genetics.chromosomes import match_chromosomes
from warehouse.genetics.genome import Genome
from warehouse.genetics.genotypes import Genotypes
from warehouse.schema.analysis import Read, Reader


def read_features(genotypes: Genotypes, read: Reader) -> pl.DataFrame:
    """Return the rows of `gene_features` of the dataset's assembly, or raise DataError."""
    features: pl.DataFrame = read(Read("gene_features", dataset=genotypes.dataset))
    names = match_chromosomes(features["chrom"].unique(), genotypes.variants["chrom"].unique())
    return features.with_columns(pl.col("chrom").replace(names))


def read_genome(genotypes: Genotypes, read: Reader) -> Genome:
    genome: Genome = read(Read("genome", dataset=genotypes.dataset))
    return genome.with_chromosome_names(genotypes.variants["chrom"].unique())
