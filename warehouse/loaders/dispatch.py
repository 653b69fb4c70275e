"""Stores a file that holds no genotypes. Each kind's module is imported only for a file of that kind."""

import dataclasses
from pathlib import Path
from typing import Any

from warehouse.schema.table_options import TableOptions
from warehouse.store.draft import Draft
from warehouse.text.spelling import composed

# The options that name a column, a trait or a trial, and those of them that each kind of table uses.
NAMING_OPTIONS = (
    "column",
    "rename",
    "constant",
    "numeric",
    "ordinal",
    "categorical",
    "attribute",
    "synonyms",
)
USED_OPTIONS = {
    "phenotypes": NAMING_OPTIONS,
    "passports": ("column", "rename", "attribute", "synonyms"),
    "synonyms": ("column", "rename", "synonyms"),
    "traits": ("rename",),
    "trials": ("rename",),
}
USED_BY_ANNOTATION = ("column", "rename", "attribute")


def load_table(draft: Draft, load_id: int, path: Path, form: str, options: Any, replace: bool) -> list[str]:
    """Store the file's rows, and return the sentences that describe them."""
    if not isinstance(options, TableOptions):
        return _load(draft, load_id, path, form, options, replace)
    names = {name: _composed(getattr(options, name)) for name in NAMING_OPTIONS}
    notes = _load(draft, load_id, path, form, dataclasses.replace(options, **names), replace)
    return notes + [
        f"Warning: --{name} does not apply to a file of {form}, and was not used."
        for name in NAMING_OPTIONS
        if getattr(options, name) and name not in USED_OPTIONS.get(form, USED_BY_ANNOTATION)
    ]


def _composed(names: dict[str, str] | tuple[str, ...]) -> Any:
    if isinstance(names, dict):
        return {composed(key): composed(value) for key, value in names.items()}
    return tuple(map(composed, names))


def _load(draft: Draft, load_id: int, path: Path, form: str, options: Any, replace: bool) -> list[str]:
    match form:
        case "synonyms":
            from warehouse.loaders.synonyms.store import load_synonyms

            return load_synonyms(draft, load_id, path, options)
        case "traits":
            from warehouse.loaders.traits.store import load_traits

            return load_traits(draft, load_id, path, options)
        case "phenotypes":
            from warehouse.loaders.phenotypes.store import load_phenotypes

            return load_phenotypes(draft, load_id, path, options, replace)
        case "trials":
            from warehouse.loaders.trials.store import load_trials

            return load_trials(draft, load_id, path, options)
        case "passports":
            from warehouse.loaders.passports.store import load_passports

            return load_passports(draft, load_id, path, options)
        case "genome":
            from warehouse.loaders.genome.store import load_genome

            return load_genome(draft, load_id, path, options)
        case "genes":
            from warehouse.loaders.genes.store import load_genes

            return load_genes(draft, load_id, path, options)
        case "proteins":
            from warehouse.loaders.proteins.store import load_proteins

            return load_proteins(draft, load_id, path, options)
        case "functions":
            from warehouse.loaders.functions.store import load_functions

            return load_functions(draft, load_id, path, options)
        case "expression":
            from warehouse.loaders.expression.store import load_expression

            return load_expression(draft, load_id, path, options)
        case "map":
            from warehouse.loaders.map.store import load_map

            return load_map(draft, load_id, path, options)
        case "predictions":
            from warehouse.loaders.predictions.store import load_predictions

            return load_predictions(draft, load_id, path, options)
    raise NotImplementedError(form)
