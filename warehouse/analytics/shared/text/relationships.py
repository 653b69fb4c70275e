"""Describes pedigree and single-step relationships, for methods paragraphs."""

from warehouse.analytics.shared.text import Methods, Run
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.analytics.shared.text.references import VANRADEN

HENDERSON = "Henderson CR (1976) Biometrics 32:69-83."
KERR = "Kerr RJ, Li L, Tier B, Dutkowski GW, McRae TA (2012) Theoretical and Applied Genetics 124:1271-1282."
AGUILAR = "Aguilar I, Misztal I, Johnson DL, et al. (2010) Journal of Dairy Science 93:743-752."


def pedigree_methods(run: Run, relationship: str, ploidy: int) -> Methods:
    """`relationship` is pedigree or both."""
    method, references = "Henderson 1976", [HENDERSON]
    if ploidy > 2:
        rate = run.options["double_reduction"]
        method, references = f"Kerr et al. 2012; ploidy {ploidy}, double reduction {rate:g}", [KERR]
    text = f"Additive relationships came from the pedigree, with unknown parents unrelated ({method})."
    if relationship == "pedigree":
        return text, references
    text += (
        " They were combined with the genomic relationships of VanRaden (2008) into the single-step matrix "
        "(Aguilar et al. 2010), after the genomic matrix was scaled to the pedigree's base and blended with "
        f"at least 5% of the pedigree's matrix, and more if the SNPs were few. {marker_methods(run)}"
    )
    return text, [*references, VANRADEN, AGUILAR]
