"""The summary and methods of `protein`."""

import polars as pl

from warehouse.analytics.genes.protein.stability import BUILT_IN, WITH_PROFILE
from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.alignments import alignment_methods
from warehouse.errors import count
from warehouse.stats.genes import membrane

ZHAO = "Zhao G, London E (2006) Protein Science 15:1987-2001."
HENIKOFF = "Henikoff S, Henikoff JG (1994) Journal of Molecular Biology 243:574-578."
ESM = "Lin Z et al. (2023) Science 379:1123-1130."
FIREPROT = "Stourac J et al. (2021) Nucleic Acids Research 49:D319-D324."
THERMOMPNN = "Dieckhaus H et al. (2024) Proceedings of the National Academy of Sciences 121:e2314853121."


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
        lines += _mutations(changes)
    if changes["predicted_ddg"].count():
        lines += ["", *ddg_caveat(tables)]
    views = "protein_helices, protein_residues, protein_mutations and protein_models"
    return "\n".join(lines) + f"\n\nSee the views {views}."


def _mutations(changes: pl.DataFrame) -> list[str]:
    """List all that were asked for, then stops and indels, then the substitutions that destabilise most."""
    order = [~pl.col("is_requested"), "predicted_ddg", "position", "protein_change"]
    top = changes.sort(order).head(max(TOP_ROWS, int(changes["is_requested"].sum())))
    columns = ["protein_change", "variant", "frequency", "helix", "conservation", "profile_score"]
    columns += ["esm_score", "predicted_ddg", "ddg", "sift"]
    first = "those of --mutation, then " if changes["is_requested"].any() else ""
    return [
        f"\n{count(len(changes), 'mutation')}; {first}stops and indels, then the most destabilising:",
        shown(top, *(column for column in columns if top[column].count())),
    ]


def ddg_caveat(tables: Tables) -> list[str]:
    """Return the lines that go wherever a predicted ΔΔG is shown."""
    name, r, rmse = tables("protein_models").select("ddg_model", "r", "rmse").row(0)
    source = "the built-in model" if name == BUILT_IN else f"ESM-2 ({name})"
    accuracy = f"In cross-validation on soluble proteins, r = {r:.2f} and the error is {rmse:.1f} kcal/mol"
    if _has_profile(tables):
        source, accuracy = f"{source}, with the homologues' profile", f"{accuracy} without a profile"
    n_helices = len(tables("protein_helices"))
    doubt = ", and this may be one, so these values may not apply" if n_helices else ""
    lines = [
        f"Predicted ΔΔG is in kcal/mol, and negative destabilises. It is from {source}.",
        f"{accuracy}.",
        f"Membrane proteins were not in training{doubt}.",
    ]
    if tables("protein_mutations")["ddg"].count():
        lines.append("Loaded ΔΔG (ddg) keeps the sign of its file, which may be the opposite.")
    return lines


def _has_profile(tables: Tables) -> bool:
    return WITH_PROFILE in tables("protein_mutations")["ddg_model"]


def methods(run: Run, tables: Tables) -> Methods:
    text, references = _sequence_methods(run, tables)
    if (models := tables("protein_models")).is_empty():
        return text, references
    model = models.row(0, named=True)
    features = "the two residues, their BLOSUM62 score and the changes in hydropathy and volume"
    if model["ddg_model"] != BUILT_IN:
        features += ", and on the output and last hidden state of ESM-2 at the position"
    if model["esm_source"]:
        text += (
            f" The language model ESM-2 (Lin et al. 2023; {model['esm_source']}, weights with SHA-256 "
            f"{model['esm_sha256'][:12]}) gave the log2 odds of each substitution, from the unmasked protein."
        )
        references.append(ESM)
    text += (
        f" The change in stability (ΔΔG, negative if destabilising) was predicted by ridge regression on "
        f"{features}. The model was fitted to measurements of soluble proteins from FireProtDB (Stourac et "
        "al. 2021), as curated by Dieckhaus et al. (2024); membrane proteins were not in training. In "
        f"cross-validation by protein family, r was {model['r']:.2f} and the root mean squared error "
        f"{model['rmse']:.1f} kcal/mol."
    )
    if _has_profile(tables):
        text += " A term for the homologues' profile was added, which those figures do not include."
    return text, [*references, FIREPROT, THERMOMPNN]


def _sequence_methods(run: Run, tables: Tables) -> Methods:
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
