"""The loads that make up a dataset, and the check that they are compatible."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from warehouse.errors import DataError
from warehouse.genetics.alleles import assembly_key
from warehouse.store.catalog import Connection


@dataclass(frozen=True)
class Recipe:
    """The options of a load of the kind merge. Without `datasets`, it joins the batches of `dataset`."""

    dataset: str
    datasets: tuple[str, ...] = ()
    shared_only: bool = False
    same_strand: bool = False
    fix_strand: bool = False


class Part(NamedTuple):
    load_id: int
    label: str  # the batch's file, or the merged dataset's name
    n_samples: int
    assembly: str | None
    ploidy: int | None
    ref_is_genome: bool | None
    is_imputed: bool
    format: str
    is_dominant: bool
    is_stranded: bool
    is_oriented: bool
    has_rounded_calls: bool = False
    excluded: tuple[int, ...] = ()  # the slots to leave out


def read_part(connection: Connection, load_id: int, recipe: Recipe, excluded: Sequence[int]) -> Part:
    (row,) = connection.execute(
        f"select load_id, {'dataset' if recipe.datasets else 'source'}, n_samples, assembly, ploidy, "
        "ref_is_genome, is_imputed, coalesce(format, 'vcf'), coalesce(is_dominant, false), "
        "coalesce(is_stranded, true), coalesce(is_oriented, true), coalesce(has_rounded_calls, false) "
        "from stored.datasets inner join stored.loads using (load_id) "
        f"left join stored.dataset_details using (load_id) where load_id = {load_id}"
    ).fetchall()
    return Part(*row)._replace(excluded=tuple(excluded))


def check_parts(parts: Sequence[Part]) -> None:
    apart = "Keep them as separate datasets."
    if pair := _differing(parts, [part.is_dominant for part in parts]):
        dominant, other = sorted(pair, key=lambda part: not part.is_dominant)
        problem = f"{dominant.label} scores presence or absence, but {other.label} counts alleles."
        raise DataError(problem, fix=apart)
    if pair := _differing(parts, [part.ploidy for part in parts]):
        a, b = pair
        raise DataError(f"{a.label} has ploidy {a.ploidy}, but {b.label} has ploidy {b.ploidy}.", fix=apart)
    if pair := _differing(parts, [assembly_key(part.assembly) for part in parts]):
        a, b = pair
        raise DataError(
            f"{a.label} is on the assembly {a.assembly!r}, but {b.label} on {b.assembly!r}.",
            fix="Lift one over to the other. If these are names of one assembly, load with --assembly NAME.",
        )


def _differing(parts: Sequence[Part], values: Sequence[object]) -> tuple[Part, Part] | None:
    known = [(part, value) for part, value in zip(parts, values, strict=True) if value is not None]
    return next(((known[0][0], part) for part, value in known if value != known[0][1]), None)
