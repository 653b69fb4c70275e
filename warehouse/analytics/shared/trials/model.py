"""Turns a formula and a table of plots into the arrays of a mixed model, and picks the default formula."""

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials.formula import Formula, Term, Variable, spell
from warehouse.analytics.shared.trials.split_plots import whole_plot_terms
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Codes
from warehouse.notes import Note, info, warning
from warehouse.stats.mixed.reml import Fixed
from warehouse.stats.trials.connectivity import linked_groups, shared_accessions

WITHIN_TRIAL = ("rep", "block", "row", "col")
DESIGN = ("trial", "year", "season", "location", *WITHIN_TRIAL, "plot", "accession", "is_check")

FEW_PLOTS = 1_000  # up to this size, ranking in Python is faster than in polars
WELL_LINKED = 5  # accessions in common
ACCESSION: Term = (Variable("accession"),)


def term_of(*names: str) -> Term:
    return tuple(map(Variable, names))


def level_codes(plots: pl.DataFrame, names: list[str]) -> Codes:
    """Number the combinations of the columns from 0, in sorted order. Null is a value like any other."""
    codes = np.zeros(len(plots), np.int64)
    for name in names:
        ranks = _ranks(plots[name])
        codes = _dense(codes * (ranks.max() + 1) + ranks)
    return codes


def _ranks(column: pl.Series) -> Codes:
    """Return numbers from 0 in the order of the values, with null first."""
    if column.dtype == pl.Enum:
        column = column.to_physical()
    if column.dtype.is_unsigned_integer() and not column.has_nulls():  # an Enum's own numbers
        return column.to_numpy().astype(np.int64)
    if len(column) > FEW_PLOTS:
        return column.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    values = column.to_list()
    ranks = {value: rank for rank, value in enumerate(sorted(set(values) - {None}), 1)}
    return np.array([ranks.get(value, 0) for value in values], np.int64)


def _dense(keys: Codes) -> Codes:
    if keys.max() < 8 * len(keys):
        return np.asarray((np.cumsum(np.bincount(keys) > 0) - 1).take(keys))
    return np.unique(keys, return_inverse=True)[1]


def random_codes(plots: pl.DataFrame, term: Term) -> Codes:
    """Return each plot's level of a random term, or -1 where it has no such replicate, block or row."""
    names = [variable.name for variable in term]
    inner = [name for name in names if name in WITHIN_TRIAL]
    if not inner or not any(plots[name].null_count() for name in inner):
        return level_codes(plots, names)
    has_level = plots.select(pl.any_horizontal(pl.col(inner).is_not_null())).to_series()
    codes = np.full(len(plots), -1)
    if has_level.any():
        codes[has_level.to_numpy()] = level_codes(plots.filter(has_level), names)
    return codes


def fixed_terms(plots: pl.DataFrame, formula: Formula) -> list[Fixed]:
    intercept = [Fixed(np.zeros(len(plots), np.int64))] if formula.has_intercept else []
    return intercept + [fixed_term(plots, term) for term in formula.fixed]


def fixed_term(plots: pl.DataFrame, term: Term) -> Fixed:
    factors = factors_of(plots, term)
    covariates = [plots[v.name].to_numpy() for v in term if v.name not in factors]
    return Fixed(level_codes(plots, factors), np.prod(covariates, axis=0) if covariates else None)


def factors_of(plots: pl.DataFrame, term: Term) -> list[str]:
    """Design columns and text are factors, even if they look like numbers. Other numbers are covariates."""
    return [v.name for v in term if v.as_factor or v.name in DESIGN or plots[v.name].dtype == pl.String]


def default_formula(plots: pl.DataFrame, treatments: list[str], notes: list[Note]) -> Formula:
    """Return the full model of the design, less the terms that these plots cannot separate."""
    if plots["accession"].n_unique() == len(plots):
        raise DataError(
            "Every accession has a single plot, so genetic and residual variance cannot be told apart.",
            fix="Load replicates or more trials. `warehouse run gwas` uses one trial's values as they are.",
        )
    return design_formula(plots, treatments, notes)


def design_formula(plots: pl.DataFrame, treatments: list[str], notes: list[Note]) -> Formula:
    """Return the default formula without requiring replication."""
    trial, accession = level_codes(plots, ["trial"]), level_codes(plots, ["accession"])
    present = [name for name in WITHIN_TRIAL if plots[name].count()]
    candidates = [term_of("accession", "trial")] if trial.max() else []
    for name in present:
        is_in_rep = name == "block" and "rep" in present
        candidates.append(term_of("trial", "rep", name) if is_in_rep else term_of("trial", name))
    candidates += whole_plot_terms(plots, treatments)
    groupings = {"trial": trial, "accession": accession, "the residual": np.arange(len(plots))}
    random = [ACCESSION]
    for term in candidates:
        codes = random_codes(plots, term)
        confounded = next((name for name, other in groupings.items() if same_groups(codes, other)), None)
        if confounded:
            text = f"Left out {spell(term)}: in these plots it cannot be told from {confounded}."
            notes.append(info("term_left_out", text))
        else:
            groupings[spell(term)] = codes
            random.append(term)
    fixed = [term_of("trial")] if trial.max() else []
    fixed += [(Variable("trial"), Variable(name, plots[name].dtype != pl.String)) for name in treatments]
    return Formula(tuple(fixed), tuple(random))


def design_reasons(formula: Formula) -> list[Note]:
    """Say in words what a default formula allows for."""
    nouns = {"rep": "replicates", "block": "blocks", "row": "rows", "col": "columns"}
    last_names = [term[-1].name for term in (*formula.fixed, *formula.random) if ACCESSION[0] not in term]
    removed = list(
        dict.fromkeys(nouns.get(name, "trials") for name in last_names if name in ("trial", *nouns))
    )
    across = [f"{n}s" for n in ("trial", "year", "location") if term_of("accession", n) in formula.random]
    sentences = [f"Accessions are compared after allowing for {_in_words(removed)}."] if removed else []
    if across:
        sentences.append(
            f"They may rank differently across {_in_words(across)}, which the standard errors include."
        )
    return [info("model_in_words", " ".join(sentences))] if sentences else []


def _in_words(nouns: list[str]) -> str:
    return " and ".join(listing(nouns).rsplit(", ", 1))


def same_groups(codes: Codes, other: Codes) -> bool:
    """Return whether two factors form the same groups, among the plots that have a level of the first."""
    levels, other = codes[codes >= 0], other[codes >= 0]
    if (other < 0).any():
        return False
    n_pairs = _dense(levels * (other.max() + 1) + other).max()
    return bool(levels.max() == _dense(other).max() == n_pairs)


def trial_groups(plots: pl.DataFrame) -> Codes:
    """Return each accession's group of trials that shared accessions connect. Group 0 has most accessions."""
    trial, accession = level_codes(plots, ["trial"]), level_codes(plots, ["accession"])
    groups = np.zeros(accession.max() + 1, np.int64)
    groups[accession] = linked_groups(shared_accessions(trial, accession) >= 1)[trial]
    return np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups]


def design_warnings(plots: pl.DataFrame, formula: Formula) -> list[Note]:
    notes = []
    trial = level_codes(plots, ["trial"])
    for term in (*formula.fixed, *(random.over + random.group for random in formula.all_random)):
        names = [variable.name for variable in term]
        has_inner = set(names) & set(WITHIN_TRIAL) and "accession" not in names
        if has_inner and level_codes(plots, [*names, "trial"]).max() > level_codes(plots, names).max():
            text = (
                f"{spell(term)} treats equal labels in different trials as the same level. "
                "Add trial to the term if they are different."
            )
            notes.append(warning("labels_shared_by_trials", text))
    accession = level_codes(plots, ["accession"])
    shared = shared_accessions(trial, accession)
    trials = plots["trial"].unique().sort()
    for min_shared, shares in ((1, "no accession"), (WELL_LINKED, f"fewer than {WELL_LINKED} accessions")):
        groups = linked_groups(shared >= min_shared)
        if groups.any():
            pairs = pl.DataFrame({"group": groups[trial], "accession": accession}).unique()
            of_accessions = pairs["group"].to_numpy()
            other_trials = trials.filter(groups != np.bincount(of_accessions).argmax())
            text = (
                f"The trials fall into {len(np.unique(groups))} groups whose trials share {shares} with "
                "those of another, so comparisons between the groups are unreliable. Outside the largest "
                f"group: {count(len(other_trials), 'trial')} ({listing(other_trials, 3)})."
            )
            notes.append(warning("weakly_connected_trials", text))
            break
    return notes
