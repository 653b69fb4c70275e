"""Writes amino acid changes in one-letter code."""

import polars as pl

THREE_LETTERS = "Ala Arg Asn Asp Cys Gln Glu Gly His Ile Leu Lys Met Phe Pro Ser Thr Trp Tyr Val Sec Ter"
ONE_LETTER = dict(zip(THREE_LETTERS.split(), "ARNDCQEGHILKMFPSTWYVU*", strict=True))
SUBSTITUTION = r"^[A-Z*]\d+[A-Z*]$"


def one_letter(change: pl.Expr) -> pl.Expr:
    """Turn p.Ala123Thr, ALA123THR or a123t into A123T, and p.Ala123= into A123A."""
    bare = change.str.replace(r"^(.*:)?p\.", "").str.replace_all(r"[()\s]", "")
    short = bare.str.replace_many(ONE_LETTER, ascii_case_insensitive=True)
    short = short.str.replace(r"^([A-Za-z*])(\d+)=$", "${1}${2}${1}")
    upper = short.str.to_uppercase()
    return pl.when(upper.str.contains(SUBSTITUTION)).then(upper).when(short != "").then(short)
