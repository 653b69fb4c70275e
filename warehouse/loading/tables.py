"""Stores a file that holds no genotypes. Each kind's module is imported only for a file of that kind."""

from pathlib import Path
from typing import Any

from warehouse.store.draft import Draft


def load_table(draft: Draft, load_id: int, path: Path, form: str, options: Any, replace: bool) -> list[str]:
    """Store the file's rows, and return the sentences that describe them."""
    match form:
        case "synonyms":
            from warehouse.loading.synonyms import load_synonyms

            return load_synonyms(draft, load_id, path, options)
        case "traits":
            from warehouse.loading.traits import load_traits

            return load_traits(draft, load_id, path, options)
        case "phenotypes":
            from warehouse.loading.phenotypes import load_phenotypes

            return load_phenotypes(draft, load_id, path, options, replace)
        case "trials":
            from warehouse.loading.trials import load_trials

            return load_trials(draft, load_id, path, options)
        case "passports":
            from warehouse.loading.passports import load_passports

            return load_passports(draft, load_id, path, options)
        case "genome":
            from warehouse.loading.genome import load_genome

            return load_genome(draft, load_id, path, options)
        case "genes":
            from warehouse.loading.genes import load_genes

            return load_genes(draft, load_id, path, options)
        case "proteins":
            from warehouse.loading.proteins import load_proteins

            return load_proteins(draft, load_id, path, options)
        case "functions":
            from warehouse.loading.functions import load_functions

            return load_functions(draft, load_id, path, options)
        case "expression":
            from warehouse.loading.expression import load_expression

            return load_expression(draft, load_id, path, options)
        case "map":
            from warehouse.loading.map import load_map

            return load_map(draft, load_id, path, options)
        case "predictions":
            from warehouse.loading.predictions import load_predictions

            return load_predictions(draft, load_id, path, options)
    raise NotImplementedError(form)
