"""Finds the roles of columns in a table about genes or markers, without heavy imports."""

from collections.abc import Iterable, Mapping

from warehouse.loaders.shared.headers import find_fields

Fields = Mapping[str, str]

GENE = "locusname geneid gene genes locusid locustag genemodel agi locus trackingid genename"
CHROM = "chrom chromosome chr"
DELTAS = str.maketrans("Δ∆δ", "ddd")


def roles_of(names: Iterable[str], usual: Fields) -> dict[str, str]:
    """Return the column of each role that has one. No column gets two roles."""
    plain = {name.translate(DELTAS): name for name in names}
    if not find_fields(plain, {"any": " ".join(usual.values())}):  # rejects most rows quickly
        return {}
    found: dict[str, str] = {}
    for role, keys in usual.items():
        for column in find_fields(plain, {role: keys}).values():
            found[role] = plain.pop(column)
    return found
