"""Recognises a table or a VCF of predicted effects."""

import re
from contextlib import closing
from pathlib import Path

from warehouse.errors import InputError
from warehouse.loaders import Preview
from warehouse.loaders.shared.annotation.headers import CHROM, GENE, Fields, roles_of
from warehouse.loaders.shared.limits import PastLimit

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
VCF_PREDICTIONS = re.compile(rb"##INFO=<ID=(ANN|SIFTINFO),")


def is_prediction(roles: Fields) -> bool:
    has_verdict = "sift" in roles or "ddg" in roles or ("method" in roles and "score" in roles)
    return has_verdict and not roles.keys().isdisjoint(("alt", "variant", "protein_change", "alt_aa"))


def has_predictions(path: Path) -> tuple[bool, bool]:
    """Return whether a VCF's header declares predictions, and whether it names samples."""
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
    except (InputError, OSError):  # the genotype loader reports the error
        pass
    return False, True


def is_annotated_sites(path: Path) -> bool:
    """Whether a VCF holds predictions but no genotypes."""
    return has_predictions(path) == (True, False)


def detect(preview: Preview) -> str | None:
    roles = roles_of(filter(None, preview.rows[0]), PREDICTION_FIELDS)
    return "predictions" if is_prediction(roles) else None
