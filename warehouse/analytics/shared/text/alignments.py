"""Text about alignments of sequences."""

from warehouse.analytics.shared.text import Methods, Run

KATOH = "Katoh K, Standley DM (2013) Molecular Biology and Evolution 30:772-780."


def alignment_methods(run: Run, aligner: str) -> Methods:
    text = ""
    if run.options["homologues"] and (run.options["gene"] or run.options["protein"]):
        text = (
            f"Homologues were the proteins of {', '.join(run.options['homologues'])} whose Smith-Waterman "
            f"alignment (BLOSUM62) had an E-value of at most {run.options['max_e_value']:g}, up to the best "
            f"{run.options['max_homologues']}. "
        )
    if aligner.startswith("MAFFT"):
        return f"{text}Sequences were aligned with {aligner} (Katoh and Standley 2013).", [KATOH]
    if aligner.startswith("none"):
        return "The alleles had no indel, and needed no alignment.", []
    return f"{text}Sequences were aligned by {aligner}.", []
