"""Says how many accessions have both genotypes and phenotypes, and why others may not."""

import re
import unicodedata

from warehouse.errors import count, listing
from warehouse.store.catalog import Connection

MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
DATE = re.compile(rf"(?i)\d\d?-{MONTH}(-\d+)?|{MONTH}-\d+|\d\d?/\d\d?/\d{{4}}|\d{{4}}-\d\d-\d\d")
NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?([eE]\+?[0-9]+)?")


def describe_overlap(connection: Connection) -> list[str]:
    rows = connection.execute("select accession, has_genotypes, has_phenotypes from accessions order by 1")
    accessions = rows.fetchall()
    only_genotyped = [name for name, genotyped, measured in accessions if genotyped and not measured]
    only_measured = [name for name, genotyped, measured in accessions if measured and not genotyped]
    both = sum(genotyped and measured for _, genotyped, measured in accessions)
    notes = [
        f"{count(both, 'accession')} with both genotypes and phenotypes; "
        f"{len(only_genotyped):,} with genotypes only, {len(only_measured):,} with phenotypes only."
    ]
    if not both and only_genotyped and only_measured:
        notes.append(
            f"Warning: no name is shared. Genotypes have {listing(only_genotyped, 3)}; phenotypes have "
            f"{listing(only_measured, 3)}. Load again with --sample-pattern, --sample-map or "
            "--column accession=NAME."
        )
    spellings: dict[str, list[str]] = {}
    for name, *_ in accessions:
        spellings.setdefault("".join(unicodedata.normalize("NFKC", name).casefold().split()), []).append(name)
    if alike := [" and ".join(map(repr, names)) for names in spellings.values() if len(names) > 1]:
        notes.append(f"Warning: kept apart, though alike but for case or spaces: {listing(alike, 3)}.")
    if only_genotyped and (damaged := _spreadsheet_damage(only_genotyped, only_measured)):
        notes.append(
            f"Warning: no genotypes match {listing(damaged, 3)}. Excel has likely turned these names into "
            "dates or numbers: restore them in a column formatted as text."
        )
    return notes


def _spreadsheet_damage(genotyped: list[str], measured: list[str]) -> list[str]:
    """Return the unmatched names that are dates, or another spelling of a genotyped name's number."""
    numbers = {float(name) for name in genotyped if NUMBER.fullmatch(name)}
    return [
        repr(name)
        for name in measured
        if DATE.fullmatch(name) or (NUMBER.fullmatch(name) and float(name) in numbers)
    ]
