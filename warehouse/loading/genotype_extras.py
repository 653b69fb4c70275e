"""What a load of genotypes checks against the reference, and stores beside the calls."""

from pathlib import Path

from warehouse.loading.predictions import predictions_in_vcf
from warehouse.store.draft import Draft


def load_extras(draft: Draft, load_id: int, path: Path, form: str) -> list[str]:
    return predictions_in_vcf(draft, load_id, path, form)
