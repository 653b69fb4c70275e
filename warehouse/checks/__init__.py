"""The checks of `warehouse check`. Each reads the warehouse and yields findings, without changing it."""

from dataclasses import dataclass

# Each check's module, which has a function of the check's name, and its heading.
CATALOGUE = {
    "near_matches": ("names", "Names that may be one accession"),
    "unmatched": ("names", "Names that match nothing"),
    "joins": ("names", "Values under two names of one accession"),
    "ranges": ("values", "Values out of range"),
    "codes": ("values", "Values that look like codes for missing"),
    "gross_outliers": ("values", "Gross outliers"),
    "scales": ("values", "Trials in other units"),
    "sorted_trials": ("values", "Trials sorted apart from their plots"),
    "positions": ("plots", "Plots in the same position"),
    "check_marks": ("plots", "Marks of checks that contradict the design"),
    "copies": ("plots", "Trials that repeat another's values"),
    "poor_samples": ("samples", "Poor samples"),
    "discordant": ("samples", "Repeated samples that disagree"),
    "exclusions": ("exclusions", "Exclusions that match nothing"),
}


@dataclass(frozen=True)
class Finding:
    subject: str  # the name, trait, trial, sample or exclusion
    problem: str
    file: str | None
    line: int | None
    fix: str
    level: str = "warning"  # or "note", for findings that are common in good data
    synonym_of: str | None = None  # the main name that is suggested for the subject
    check: str = ""
