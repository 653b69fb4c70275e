"""Says how many accessions have both genotypes and phenotypes, and why others may not."""

from warehouse.errors import count, listing
from warehouse.store.catalog import Connection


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
        spellings.setdefault("".join(name.casefold().split()), []).append(name)
    if alike := [" and ".join(map(repr, names)) for names in spellings.values() if len(names) > 1]:
        notes.append(f"Warning: kept apart, though alike but for case or spaces: {listing(alike, 3)}.")
    return notes
