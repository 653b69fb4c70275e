"""Recognises an expression matrix, wide or long."""

import re

from warehouse.loaders import Preview
from warehouse.loaders.functions import detect as functions
from warehouse.loaders.shared.annotation.headers import GENE, roles_of
from warehouse.loaders.shared.headers import key

EXPRESSION_FIELDS = {
    "gene": GENE,
    "sample": "sample samplename sampleid library run",
    "tissue": "tissue organ tissuetype condition factor group treatment stage",
    "rep": "rep replicate",
    "value": "tpm fpkm rpkm cpm count counts readcount reads expression value",
}
# AT1G01010, Manes.01G000100, LOC_Os01g01010, Zm00001eb000010, TraesCS1A02G000100, LOC110600001
GENE_NAME = re.compile(r"(?i)[a-z][\w.]*[\dcm]g\d{5,}\S*|(zm\d{5}[a-z]+|loc|ens[a-z]*g|dr\w*g_?)\d{5,}\S*")


def detect(preview: Preview) -> str | None:
    header, *below = preview.rows
    roles = roles_of(filter(None, header), EXPRESSION_FIELDS)
    if {"gene", "value"} <= roles.keys() and ("sample" in roles or "tissue" in roles):
        return "expression"
    has_genes = 2 * sum(bool(GENE_NAME.fullmatch(row[0])) for row in below) > len(below)
    is_named = key(roles.get("gene", "locus")) != "locus"  # a locus may be a marker
    if not (is_named or has_genes) or functions.detect(preview):
        return None
    _, n_numeric = functions.split_columns(header, below)
    return "expression" if n_numeric else None
