"""What a load of genotypes checks against the reference, and stores beside the calls."""

from pathlib import Path

from warehouse.store.draft import Draft


def load_extras(draft: Draft, load_id: int, path: Path, form: str) -> list[str]:
    notes: list[str] = []
    # check against the genome

    # predictions in the VCF
    return notes
