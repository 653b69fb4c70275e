"""Tells maps, predictions, functions and expression by their header, without heavy imports."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path

from warehouse.errors import InputError
from warehouse.loaders.shared.headers import fields_of, key
from warehouse.loaders.shared.limits import PastLimit
from warehouse.loaders.shared.paths import plain_name

Fields = Mapping[str, str]

GENE = "locusname geneid gene genes locusid locustag genemodel agi locus trackingid genename"
CHROM = "chrom chromosome chr"
# For each role, its usual names, the best first.
MAP_FIELDS = {
    "variant": "marker markername markerid markers snp snpid snpname variant locus rs name id",
    "linkage_group": "linkagegroup lg group",
    "chrom": CHROM,
    "cm": "cm positioncm poscm cmposition cmpos geneticposition geneticpositioncm geneticmapcm mapcm "
    "mapposition mappositioncm centimorgan centimorgans locationcm",
    "pos": "bp posbp positionbp physicalposition physicalpositionbp physicalpos pos position",
    "mb": "mb mbp posmb positionmb physicalpositionmb",
    "map": "map mapname",
}
PREDICTION_FIELDS = {
    "chrom": CHROM,
    "pos": "pos position bp",
    "ref": "ref refallele reference",
    "alt": "alt altallele alternate",
    "variant": "variant snp snpid marker",
    "gene": GENE,
    "gene_name": "genename",
    "transcript": "transcript transcriptid transcriptname protein proteinid",
    "protein_change": "proteinchange substitution mutation aachange aminoacidchange hgvsp mutant",
    "ref_aa": "refamino refaa wildtype wt wtaa wildres",
    "aa_pos": "aminopos aapos residue proteinposition respos",
    "alt_aa": "altamino altaa mut mutaa mutantres",
    "sift": "siftscore sift sift4g sift4gscore",
    "ddg": "ddg ddgkcalmol deltadeltag predictedddg ddgprediction ddgpred predddg",
    "method": "method",
    "score": "score",
    "prediction": "siftprediction prediction consequence effect",
}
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
EXPRESSION_FIELDS = {
    "gene": GENE,
    "sample": "sample samplename sampleid library run",
    "tissue": "tissue organ tissuetype condition factor group treatment stage",
    "rep": "rep replicate",
    "value": "tpm fpkm rpkm cpm count counts readcount reads expression value",
}
ANY_FIELD = {"any": " ".join([*MAP_FIELDS.values(), *PREDICTION_FIELDS.values()])}  # each kind needs one
# AT1G01010, Manes.01G000100, LOC_Os01g01010, Zm00001eb000010, TraesCS1A02G000100, LOC110600001
GENE_NAME = re.compile(r"(?i)[a-z][\w.]*[\dcm]g\d{5,}\S*|(zm\d{5}[a-z]+|loc|ens[a-z]*g|dr\w*g_?)\d{5,}\S*")
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,eE+-]*$")
AMOUNT = re.compile(r"(?!\d\.\d\d?\.)[-+]?[\d.,'\s]*\d([eE][-+]?\d+)?")  # unlike the enzyme 2.7.1.1
OF_GENES = re.compile(
    r"chr(om(osome)?)?|(gene)?(start|end|stop|length)(bp)?|e?value|(bit)?score|p?ident(ity)?"
)
VCF_PREDICTIONS = re.compile(rb"##INFO=<ID=(ANN|SIFTINFO),")
DELTAS = str.maketrans("Δ∆δ", "ddd")
MOST_OTHER_MAP_COLUMNS = 4  # more may be the samples of a matrix of genotypes


def roles_of(names: Iterable[str], usual: Fields) -> dict[str, str]:
    """Return the column of each role that has one. No column plays two."""
    plain = {name.translate(DELTAS): name for name in names}
    found: dict[str, str] = {}
    for role, keys in usual.items():
        for column in fields_of(plain, {role: keys}).values():
            found[role] = plain.pop(column)
    return found


def function_roles(names: Iterable[str], cells_of: Callable[[str], list[str]]) -> dict[str, str]:
    """Return the columns that describe genes. Numbers under KO or EC are a sample's, such as a knock-out."""
    roles = roles_of(names, FUNCTION_FIELDS)
    for role in roles.keys() & {"ko", "ec"}:
        cells = cells_of(roles[role])
        if 2 * sum(bool(AMOUNT.fullmatch(cell)) for cell in cells) > len(cells):
            del roles[role]
    return roles


def is_map(roles: Fields) -> bool:
    has_cm = "cm" in roles or ("linkage_group" in roles and key(roles.get("pos", "")) in ("pos", "position"))
    has_group = "linkage_group" in roles or "chrom" in roles
    return has_cm and has_group and ("variant" in roles or {"cm", "pos"} <= roles.keys())


def is_prediction(roles: Fields) -> bool:
    has_verdict = "sift" in roles or "ddg" in roles or ("method" in roles and "score" in roles)
    return has_verdict and not roles.keys().isdisjoint(("alt", "variant", "protein_change", "alt_aa"))


def is_function(roles: Fields) -> bool:
    return "gene" in roles and len(roles) > 1


def annotation_format(path: Path, rows: list[list[str]]) -> str | None:
    """A table that could be loaded as plots, passports or genotypes is never taken for one of these."""
    if is_plink_map(path, rows):
        return "map"
    rows = [row for row in rows if any(row)]
    widths = [sum(map(bool, row)) for row in rows]
    for index, (header, width) in enumerate(zip(rows, widths, strict=True)):
        is_full = width > 1 and 2 * width >= max(widths)
        if is_full and (form := _by_header(header, rows[index + 1 :])):
            return None if _is_other_kind(path, rows, index, form) else form
    return None


def is_plink_map(path: Path, rows: list[list[str]]) -> bool:
    first = " ".join(next(filter(any, rows), []))
    return plain_name(path).suffix.lower() == ".map" and bool(
        re.fullmatch(r"\S+\s+\S+\s+[-\d.eE]+\s+\d+", first)
    )


def has_predictions(path: Path) -> tuple[bool, bool]:
    """Tell whether a VCF's header declares predictions, and whether it names samples."""
    from warehouse.loaders.shared.lines import read_chunks
    from warehouse.loaders.shared.vcf_header import header_lines

    is_declared = False
    try:
        with closing(read_chunks(path, 1, lambda _: None)) as chunks:
            for _, _, line in header_lines(path, chunks):
                if line[:6].upper() == b"#CHROM":
                    return is_declared, len(line.split(b"\t", 10)) > 9
                if not line.startswith((b"#", b"BCF")):
                    break
                is_declared = is_declared or bool(VCF_PREDICTIONS.match(line))
    except PastLimit:
        raise
    except (InputError, OSError):  # the loader of genotypes says what is wrong
        pass
    return False, True


def is_annotated_sites(path: Path) -> bool:
    """Tell a VCF that holds predictions and no genotypes."""
    return has_predictions(path) == (True, False)


def _by_header(header: list[str], below: list[list[str]]) -> str | None:
    names = [name for name in header if name]
    has_genes = 2 * sum(bool(GENE_NAME.fullmatch(row[0])) for row in below) > len(below)
    if not (has_genes or roles_of(names, ANY_FIELD)):  # as in most rows of a table of plots
        return None
    if is_prediction(roles_of(names, PREDICTION_FIELDS)):
        return "predictions"
    roles = roles_of(names, MAP_FIELDS)
    if is_map(roles) and len(names) - len(roles) <= MOST_OTHER_MAP_COLUMNS:
        return "map"
    roles = roles_of(names, EXPRESSION_FIELDS)
    if {"gene", "value"} <= roles.keys() and ("sample" in roles or "tissue" in roles):
        return "expression"
    cells_of = {name: [row[i] for row in below if i < len(row) and row[i]] for i, name in enumerate(header)}
    functions = function_roles(names, cells_of.__getitem__)
    others = [i for i, name in enumerate(header) if name not in functions.values()]
    columns = ([row[i] for row in below if i < len(row) and row[i]] for i in others)
    n_numeric = sum(2 * sum(bool(NUMBER.match(cell)) for cell in cells) > len(cells) for cells in columns)
    n_measures = sum(bool(OF_GENES.fullmatch(key(name))) for name in names)
    if is_function(functions) and n_numeric - n_measures < 2:
        return "functions"
    is_named = key(roles.get("gene", "locus")) != "locus"  # a locus may be a marker
    return "expression" if n_numeric and (is_named or has_genes) else None


def _is_other_kind(path: Path, rows: list[list[str]], index: int, form: str) -> bool:
    from warehouse.loaders.genotypes.detect import marker_format
    from warehouse.loaders.shared.table.descriptors import table_format
    from warehouse.loaders.shared.table.names import ACCESSION_NAMES
    from warehouse.loaders.shared.table.roles import PLOT_ID_NAMES

    keys = {key(name) for row in rows[: index + 1] for name in row}
    if keys & {*ACCESSION_NAMES, *PLOT_ID_NAMES, "plot", "trait"} or table_format(path, rows) != "phenotypes":
        return True
    # Small numbers beside the names of markers look like dosages.
    return marker_format(path, rows) not in (None, "matrix" if form in ("map", "predictions") else None)
