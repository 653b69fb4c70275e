"""Merges genotype datasets into a new one."""

from collections.abc import Sequence
from pathlib import Path

from warehouse.errors import DataError, UsageError, suggestion
from warehouse.execution.progress import Listener
from warehouse.loaders.merging.derived import follow_genotypes
from warehouse.loaders.merging.merges import Load, Merger, read_genotype_loads
from warehouse.loaders.merging.parts import Recipe
from warehouse.notes import info
from warehouse.store.project import read_project
from warehouse.store.run_inputs import imputed_datasets
from warehouse.store.session import writing


def merge_datasets(
    root: Path,
    datasets: Sequence[str],
    into: str,
    listener: Listener,
    *,
    all_variants: bool = False,
    same_strand: bool = False,
    fix_strand: bool = False,
    replace: bool = False,
) -> int:
    """Make the dataset `into`, which is rebuilt whenever `datasets` change. Return its load id."""
    if len(datasets) < 2 or len(set(datasets)) < len(datasets):
        raise UsageError("A merge needs two or more different datasets.", fix="Name each of them once.")
    if not into.strip():
        raise UsageError("The merge needs a name.", fix="Give it with --into.")
    recipe = Recipe(into.strip(), tuple(datasets), not all_variants, same_strand, fix_strand)
    with writing(read_project(root), listener) as draft:
        if imputed := sorted(imputed_datasets(draft.connection).keys() & {*datasets, recipe.dataset}):
            fix = "Merge raw datasets into a new name, and then impute the merge."
            raise DataError(f"The dataset {imputed[0]!r} is imputed.", fix=fix)
        loads = read_genotype_loads(draft)
        _check(recipe, {load.dataset: load for load in loads.values() if load.is_current}, replace)
        merger = Merger(draft, loads, listener)
        merger.merge(recipe)
        notes = merger.notes + follow_genotypes(draft, listener)
    listener.report(notes or [info("up_to_date", f"The merge {recipe.dataset} is up to date.")])
    return merger.current(recipe.dataset)[-1].load_id


def _check(recipe: Recipe, shown: dict[str, Load], replace: bool) -> None:
    into, within = recipe.dataset, list(recipe.datasets)
    for name in within:
        if name not in shown:
            raise DataError(f"There is no dataset {name!r}.", fix=suggestion(name, shown, "datasets"))
        if name == into:
            raise UsageError(f"The dataset {into!r} would be part of itself.", fix="Give --into a new name.")
        if recipe_of_part := shown[name].recipe:
            within.extend(other for other in recipe_of_part.datasets if other not in within)
    if into in shown and (before := shown[into].recipe) != recipe:
        if not (before and before.datasets):
            raise DataError(f"The dataset {into!r} exists already.", fix="Give --into a new name.")
        if not replace:
            problem = f"The dataset {into!r} is already a different merge, of {', '.join(before.datasets)}."
            raise DataError(problem, fix="Give --into a new name, or give --replace.")
