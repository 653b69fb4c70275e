"""What a load of genotypes checks against the reference, and stores beside the calls."""

from pathlib import Path

from warehouse.loaders.predictions.store import predictions_in_vcf
from warehouse.store.draft import Draft
from warehouse.store.reference import TABLES


def load_extras(draft: Draft, load_id: int, path: Path, form: str) -> list[str]:
    notes = []
    if any(map(draft.manifest.tables.get, TABLES.values())):
        from warehouse.loaders.shared.reference.agreement import check_genotypes

        notes = check_genotypes(draft.connection, load_id, path)
    return notes + predictions_in_vcf(draft, load_id, path, form)
