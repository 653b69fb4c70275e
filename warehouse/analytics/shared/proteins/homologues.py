"""Finds a protein's homologues among loaded sets of proteins."""

import math
from dataclasses import dataclass
from typing import Annotated

import polars as pl

from warehouse.analytics.shared.proteins.alignment import pairwise_aligner, scorable
from warehouse.analytics.shared.proteins.coding import Gene, GeneOptions, read_gene
from warehouse.errors import DataError, UsageError, count, listing, suggestion
from warehouse.notes import Note, info
from warehouse.schema.analysis import Between, Read, Reader
from warehouse.schema.study_values import NothingFoundError
from warehouse.text.spelling import match_name

LAMBDA, K = 0.267, 0.041  # Karlin and Altschul's parameters for BLOSUM62 with gap costs of 11 and 1
MAX_CELLS = 5e10  # residues of the protein times those of the sets: several minutes


@dataclass(frozen=True, kw_only=True)
class HomologueOptions(GeneOptions):
    protein: Annotated[str | None, "A loaded protein, instead of --gene."] = None
    homologues: Annotated[tuple[str, ...], "Loaded protein set to search; repeatable."] = ()
    max_e_value: Annotated[float, "Highest E-value of a homologue's local alignment.", Between(0)] = 1e-5
    max_homologues: Annotated[int, "Keep at most this many of the best matches.", Between(1, 999)] = 100

    @property
    def subject(self) -> str | None:
        return self.gene or self.protein


@dataclass(frozen=True)
class Query:
    name: str
    sequence: str


@dataclass(frozen=True)
class Proteins:
    gene: Gene | None
    loaded: Query | None
    candidates: pl.DataFrame | None  # protein_set, protein, sequence

    @property
    def query(self) -> Query | None:
        return Query(self.gene.transcript.name, self.gene.protein) if self.gene else self.loaded


def read_proteins(options: HomologueOptions, read: Reader) -> Proteins:
    if options.gene and options.protein:
        raise UsageError("--gene and --protein cannot be used together.", fix="Leave one out.")
    if options.accessions and not options.gene:
        raise UsageError("Loaded proteins have no accessions.", fix="Leave out --accessions.")
    gene = read_gene(options.gene, options.dataset, read) if options.gene else None
    if not options.protein and not options.homologues:
        return Proteins(gene, None, None)
    rows = read(Read("proteins")).select("protein_set", "protein", "sequence")
    if rows.is_empty():
        raise DataError("No proteins are loaded.", fix="Load a protein FASTA: warehouse load proteins.faa")
    loaded = None
    if options.protein:
        named = rows.filter(protein=_known_name(options.protein, rows["protein"], "protein"))
        if named["sequence"].n_unique() > 1:
            problem = f"The sets {listing(named['protein_set'])} have different proteins {options.protein!r}."
            raise DataError(problem, fix="Rename one in its file, and load it again.")
        loaded = Query(named["protein"][0], named["sequence"][0])
    sets = [_known_name(name, rows["protein_set"], "protein set") for name in options.homologues]
    return Proteins(gene, loaded, rows.filter(pl.col("protein_set").is_in(sets)) if sets else None)


def _known_name(name: str, known: pl.Series, noun: str) -> str:
    names = known.unique().sort().to_list()
    if (found := match_name(name, names)) is None:
        raise DataError(f"There is no {noun} {name!r}.", fix=suggestion(name, names, f"{noun}s"))
    return found


def find_homologues(
    query: Query, candidates: pl.DataFrame, options: HomologueOptions, notes: list[Note]
) -> pl.DataFrame:
    """Keep the candidates with the best Smith-Waterman scores, other than the query itself."""
    others = candidates.filter((pl.col("protein") != query.name) | (pl.col("sequence") != query.sequence))
    cells = len(query.sequence) * int(others["sequence"].str.len_bytes().sum())
    if cells > MAX_CELLS:
        problem = f"Searching {len(others):,} proteins for {query.name} takes {cells:.1e} comparisons."
        raise DataError(f"{problem} The limit is {MAX_CELLS:.0e}.", fix="Load the gene family as a set.")
    aligner, target = pairwise_aligner("local", is_protein=True), scorable(query.sequence)
    scores = [aligner.score(target, scorable(sequence)) if target else 0 for sequence in others["sequence"]]
    passes = [K * cells * math.exp(-LAMBDA * score) <= options.max_e_value for score in scores]
    found = others.with_columns(score=pl.Series(scores, dtype=pl.Float64))
    found = found.filter(pl.Series(passes, dtype=pl.Boolean))
    if found.is_empty():
        problem = f"No other protein of {listing(options.homologues)} is similar to {query.name}."
        raise NothingFoundError(problem, fix="Choose another set, or raise --max-e-value.")
    kept = found.sort("score", "protein", "protein_set", descending=[True, False, False])
    text = f"{len(found):,} of {count(len(others), 'protein')} match {query.name} at E ≤ "
    limit = f" Kept the best {options.max_homologues}." if len(found) > options.max_homologues else ""
    notes.append(info("homologues_found", f"{text}{options.max_e_value:g}.{limit}"))
    return kept.head(options.max_homologues).drop("score")
