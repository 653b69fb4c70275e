"""Recognises a table of gene functions."""

import re
from collections.abc import Callable, Iterable

from warehouse.loaders import Preview
from warehouse.loaders.shared.annotation.headers import GENE, Fields, roles_of
from warehouse.loaders.shared.headers import key

FUNCTION_FIELDS = {
    "gene": GENE,
    "symbol": "symbol genesymbol arabisymbol genename",
    "description": "description genedescription function genefunction functionalannotation annotation "
    "product defline arabidefline besthitarabidefline ricedefline besthitricedefline",
    "best_hit": "besthit besthitarabiname besthitricename homolog homologue ortholog orthologue",
    "pfam": "pfam pfams pfamid",
    "panther": "panther",
    "interpro": "interpro interproid",
    "kog": "kog",
    "ec": "ec keggec",
    "ko": "ko keggko",
    "go": "go gos goid goterm goterms gotermaccession geneontology",
}
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,eE+-]*$")
AMOUNT = re.compile(r"(?!\d\.\d\d?\.)[-+]?[\d.,'\s]*\d([eE][-+]?\d+)?")  # unlike the enzyme 2.7.1.1
GENE_MEASURES = re.compile(
    r"chr(om(osome)?)?|(gene)?(start|end|stop|length)(bp)?|e?value|(bit)?score|p?ident(ity)?"
)


def function_roles(names: Iterable[str], cells_of: Callable[[str], list[str]]) -> dict[str, str]:
    """Return the columns that describe genes. Numbers under KO or EC are a sample, such as a knock-out."""
    roles = roles_of(names, FUNCTION_FIELDS)
    for role in roles.keys() & {"ko", "ec"}:
        cells = cells_of(roles[role])
        if 2 * sum(bool(AMOUNT.fullmatch(cell)) for cell in cells) > len(cells):
            del roles[role]
    return roles


def is_function(roles: Fields) -> bool:
    return "gene" in roles and len(roles) > 1


def detect(preview: Preview) -> str | None:
    header, *below = preview.rows
    if not roles_of(filter(None, header), {"gene": GENE}):
        return None
    roles, n_numeric = split_columns(header, below)
    n_measures = sum(bool(GENE_MEASURES.fullmatch(key(name))) for name in header if name)
    return "functions" if is_function(roles) and n_numeric - n_measures < 2 else None


def split_columns(header: list[str], below: list[list[str]]) -> tuple[dict[str, str], int]:
    """Return the columns that describe genes, and how many of the others are mostly numbers."""
    columns = [[row[i] for row in below if i < len(row) and row[i]] for i in range(len(header))]
    roles = function_roles(filter(None, header), dict(zip(header, columns, strict=True)).__getitem__)
    others = (cells for name, cells in zip(header, columns, strict=True) if name not in roles.values())
    return roles, sum(2 * sum(bool(NUMBER.match(cell)) for cell in cells) > len(cells) for cells in others)
