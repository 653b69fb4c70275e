"""The summary and methods of `protein`."""

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.alignments import alignment_methods
from warehouse.errors import count
from warehouse.stats.genes import membrane

ZHAO = "Zhao G, London E (2006) Protein Science 15:1987-2001."
HENIKOFF = "Henikoff S, Henikoff JG (1994) Journal of Molecular Biology 243:574-578."


def headline(tables: Tables) -> str:
    residues, n = tables("protein_residues"), len(tables("protein_helices"))
    helices = f"{n or 'no'} membrane {'helices' if n > 1 else 'helix'}"
    return f"{residues['protein'][0]}: {count(len(residues), 'residue')}, {helices} by hydrophobicity"


def summary(tables: Tables) -> str:
    helices, changes = tables("protein_helices").sort("helix"), tables("protein_mutations")
    lines = [f"{headline(tables)}."]
    if len(helices):
        spans = helices.select("first_residue", "last_residue", "is_strong").rows()
        lines.append(", ".join(f"{a}-{b}{'' if is_strong else ' (weak)'}" for a, b, is_strong in spans))
    if len(changes):
        order = "lowest profile scores" if changes["profile_score"].count() else "first"
        top = changes.sort("profile_score", "position", "protein_change", nulls_last=True).head(TOP_ROWS)
        columns = ["protein_change", "variant", "frequency", "helix", "conservation", "profile_score"]
        columns += ["ddg", "sift"]
        lines.append(f"\n{count(len(changes), 'mutation')}; the {order}:")
        lines.append(shown(top, *(column for column in columns if changes[column].count())))
    return "\n".join(lines) + "\n\nSee the views protein_helices, protein_residues and protein_mutations."


def methods(run: Run, tables: Tables) -> Methods:
    residues = tables("protein_residues")
    text = (
        f"Membrane helices of {residues['protein'][0]} were predicted from the transmembrane tendency of "
        f"Zhao and London (2006), averaged over {membrane.WINDOW} residues. The non-overlapping windows with "
        f"the largest total excess over {membrane.WEAK} were chosen. Each run of them with loops of at most "
        f"{membrane.MAX_LOOP} residues was kept if one window reached {membrane.STRONG}."
    )
    if (aligner := residues["aligner"][0]) is None:
        return text, [ZHAO]
    aligning, references = alignment_methods(run, aligner)
    text += (
        f" {aligning} With position-based sequence weights (Henikoff and Henikoff 1994), conservation was "
        "one minus a column's normalised entropy, times its share without gaps. A substitution was scored as "
        "the log2 ratio of the new to the old residue's frequency in the column, with BLOSUM62 pseudocounts."
    )
    return text, [ZHAO, *references, HENIKOFF]
