"""Excludes measurements or samples with a reason, and restores them."""

import datetime
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from warehouse.analytics.results import OUTLIER_VIEWS
from warehouse.commands.sql import run_query
from warehouse.errors import DataError, UsageError, count, listing, suggestion
from warehouse.execution.progress import Listener
from warehouse.notes import Note, info
from warehouse.runs.records import title_of
from warehouse.schema.columns import columns_of
from warehouse.schema.options import build
from warehouse.schema.scope import Scope
from warehouse.schema.tables.decisions import Exclusion
from warehouse.store import provenance
from warehouse.store.catalog import Connection, identifier
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame
from warehouse.store.project import Project, read_project
from warehouse.store.run_inputs import imputed_datasets
from warehouse.store.session import writing
from warehouse.text.spelling import composed, match_name

QUERIED = {"plot_id": "bigint", "trait": "varchar", "unit": "varchar", "date": "date"}


def exclude(root: Path, flags: Mapping[str, Any], reason: str, listener: Listener) -> int:
    """Return the number of the new exclusion."""
    scope = build(Scope, flags, "exclude")
    given = {name: value for name, value in vars(scope).items() if value not in (None, (), False)}
    _check_call(set(given), reason)
    queried = _queried(root, scope.sql, listener) if scope.sql else None
    project = read_project(root)
    notes: list[Note] = []
    with writing(project, listener) as draft:
        if queried is not None:
            rows = queried
        elif scope.outliers:
            rows, notes = _outliers(project, draft.connection, scope)
        elif scope.sample:
            rows = pl.DataFrame([_sample(draft.connection, name, scope.dataset) for name in scope.sample])
        else:
            rows = pl.DataFrame([_rule(draft.connection, scope)])
        words = ", ".join(
            k if v is True else f"{k} {listing(v, 20) if isinstance(v, tuple) else v}"
            for k, v in given.items()
        )
        rows = rows.with_columns(scope=pl.lit(words), reason=pl.lit(reason), decided_at=provenance.now())
        absent = {column.name for column in columns_of(Exclusion)} - {*rows.columns, "exclusion_id"}
        number = draft.next_number("exclusions", "exclusion_id")
        nulls = (pl.lit(None, pl.String).alias(name) for name in absent)
        draft.append("exclusions", rows.with_columns(nulls).cast({pl.Null: pl.String}), exclusion_id=number)
        if not (matched := _matched(draft.connection, number)):
            raise DataError(f"Nothing matches {words}.", fix="Check the views `observations` and `samples`.")
        notes += _follow(draft, number, listener)
    undo = f"To take it back: warehouse exclude --restore {number}"
    listener.say(f"Exclusion {number} sets aside {matched}. {undo}")
    listener.report(notes)
    return number


def restore(root: Path, number: int, listener: Listener) -> None:
    with writing(read_project(root), listener) as draft:
        states = dict(draft.connection.execute("select exclusion_id, is_current from exclusions").fetchall())
        if not states.get(number):
            problem = "has been taken back already" if number in states else "does not exist"
            raise DataError(f"Exclusion {number} {problem}.", fix="`warehouse exclude` alone lists them.")
        matched = _matched(draft.connection, number)
        draft.append_row("restorations", {"exclusion_id": number, "restored_at": provenance.now()})
        notes = _follow(draft, number, listener)
    listener.say(f"Took back exclusion {number}, which set aside {matched or 'nothing'}.")
    listener.report(notes)


def _check_call(given: set[str], reason: str) -> None:
    if not given - {"dataset"}:
        raise UsageError("No data to exclude was named.", fix="Give a flag such as --trial or --sample.")
    if "name" in given and "outliers" not in given:
        raise UsageError("--name names a result of `describe`.", fix="Give it with --outliers.")
    if "outliers" in given and (others := given - {"outliers", "trait", "trial", "name"}):
        fix = "Narrow the outliers with --trait or --trial, or choose from the view `outliers` with --sql."
        raise UsageError(f"--outliers does not go with --{' or --'.join(sorted(others))}.", fix=fix)
    if any(given & group and given - group for group in ({"sql"}, {"sample", "dataset"})):
        fix = "Exclude measurements, samples and the rows of a query in separate calls."
        raise UsageError(f"--{' and --'.join(sorted(given))} do not go together.", fix=fix)
    if not reason.strip():
        raise UsageError("An exclusion needs a reason.", fix='Give one, such as --reason "flooded".')


def _queried(root: Path, sql: str, listener: Listener) -> pl.DataFrame:
    with run_query(root, sql, None, listener) as relation:
        quoted = {name.lower(): identifier(name) for name in relation.columns}
        kinds = QUERIED if "plot_id" in quoted else {"dataset": "varchar", "sample": "varchar"}
        if "plot_id" not in quoted and not quoted.keys() >= kinds.keys():
            raise UsageError("The query gives neither plot_id, nor dataset and sample.")
        columns = (f"{quoted[name]}::{kind} as {name}" for name, kind in kinds.items() if name in quoted)
        rows = pl.DataFrame(relation.project(", ".join(columns)).distinct())
    # A null would match everything.
    rows = rows.drop_nulls([name for name in rows.columns if name not in ("unit", "date")])
    return rows.with_columns(is_exact={"unit", "date"} <= set(rows.columns))


def _outliers(project: Project, connection: Connection, scope: Scope) -> tuple[pl.DataFrame, list[Note]]:
    """Return the plots and traits with the verdict `outlier`, and a note on the other flagged values."""
    from warehouse.runs.runner import Runner

    ((analysis, view),) = OUTLIER_VIEWS.items()
    name = scope.name or project.analyses.get(analysis, {}).get("name", "default")
    runs = frame(connection, "from runs where is_current").filter(analysis=analysis, name=name)
    flags = frame(connection, f"from {view}").filter(name=name)
    if scope.trait:
        trait = _known_name(scope.trait, frame(connection, "from traits")["trait"].to_list(), "trait")
        runs, flags = runs.filter(trait=trait), flags.filter(trait=trait)
    if runs.is_empty():
        title = title_of({"analysis": analysis, "trait": scope.trait, "name": name})
        raise DataError(f"There is no result of {title}.", fix=f"Make it first: warehouse run {analysis}")
    runner = Runner(project, Listener(), connection)
    if stale := [trait for trait in runs["trait"].sort() if runner.why_stale(analysis, trait, name)]:
        fix = f"Run `warehouse refresh`, and look at the view `{view}` again. Nothing was excluded."
        raise DataError(f"The flags of {listing(stale)} are stale, as the data or options changed.", fix=fix)
    if scope.trial:
        flags = flags.filter(trial=_trial(frame(connection, "from stored.placed_plots"), scope.trial))
    clear = flags.filter(verdict="outlier")
    kept = count(len(flags) - len(clear), "flagged value")
    text = f"Kept {kept} with the verdict undecided or unreplicated."
    text += f" Check the field book, then choose from the view `{view}` with --sql."
    notes = [info("flags_kept", text)] if len(flags) > len(clear) else []
    if clear.is_empty():
        raise DataError("No plot has the verdict outlier.", fix=text if notes else "Nothing was excluded.")
    return clear.select("plot_id", "trait", is_exact=False), notes


def _trial(plots: pl.DataFrame, name: str) -> str:
    spanned = plots.filter(trial_name=composed(name))["trial"].unique().sort()
    if len(spanned) > 1 and name not in spanned:  # a trial without year and location has just the name
        raise DataError(f"{name} is several trials.", fix=f"Name one: {listing(spanned, 20)}.")
    return _known_name(name, plots["trial"].drop_nulls().unique().sort().to_list(), "trial")


def _known_name(name: str, known: list[str], noun: str) -> str:
    if (found := match_name(name, known)) is None:
        raise DataError(f"There is no {noun} {name!r}.", fix=suggestion(name, known, f"{noun}s"))
    return found


def _sample(connection: Connection, name: str, dataset: str | None) -> dict[str, str]:
    samples = frame(connection, "select dataset, sample, accession from samples order by all")
    if dataset:
        samples = samples.filter(dataset=_known_name(dataset, samples["dataset"].to_list(), "dataset"))
    else:
        samples = samples.filter(~pl.col("dataset").is_in(list(imputed_datasets(connection))))
    if name not in samples["sample"] and len(of_accession := samples.filter(accession=name)):
        fix = f"Its samples are: {listing(of_accession['sample'], 20)}."
        raise DataError(f"{name} is an accession.", fix=fix)
    found = samples.filter(sample=_known_name(name, samples["sample"].to_list(), "sample"))
    if len(found) > 1:
        raise DataError(f"{name} is in the datasets {listing(found['dataset'])}.", fix="Give --dataset.")
    return found.drop("accession").row(0, named=True)


def _rule(connection: Connection, scope: Scope) -> dict[str, Any]:
    """Return the row of an exclusion. It stores a trial's name, location, year and season, not its label."""
    rule: dict[str, Any] = {}
    plots = frame(connection, "from stored.placed_plots")
    if scope.trial:
        plots = plots.filter(trial=_trial(plots, scope.trial))
        rule |= plots.select("trial_name", "location", "year", "season").row(0, named=True)
    if scope.accession:
        main = dict(connection.execute("select synonym, accession from synonyms").fetchall())
        name = main.get(composed(scope.accession), scope.accession)
        rule["accession"] = _known_name(name, sorted(set(plots["accession"])), "measured accession")
        plots = plots.filter(accession=rule["accession"])
    if scope.plot:
        plots = plots.filter(plot=_known_name(scope.plot, plots["plot"].drop_nulls().to_list(), "plot"))
        if len(plots) > 1:
            trials = listing(sorted(set(plots["trial"])))
            problem = f"{len(plots):,} plots are called {scope.plot!r}, in {trials}."
            raise DataError(problem, fix="Add --trial or --accession, or choose by plot_id with --sql.")
        rule = {"plot_id": plots["plot_id"][0]}
    if scope.trait:
        rule["trait"] = _known_name(scope.trait, frame(connection, "from traits")["trait"].to_list(), "trait")
    if scope.date:
        try:
            rule["date"] = datetime.date.fromisoformat(scope.date)
        except ValueError:
            raise UsageError(f"The date is {scope.date!r}.", fix="Write it as 2024-03-31.") from None
    return rule


def _matched(connection: Connection, number: int) -> str:
    """Describe the data that an exclusion matches now, or return "" if there is none."""
    n_values, n_plots, traits, n_samples = connection.execute(
        """
        select count(*), count(distinct plot_id), list(distinct trait order by trait), (
            select count(*) from stored.named_samples
            semi join (from stored.exclusions where exclusion_id = $1) using (dataset, sample)
        )
        from excluded_observations where exclusion_id = $1
        """,
        [number],
    ).fetchall()[0]
    if n_values:
        return f"{count(n_values, 'value')} of {listing(traits)} in {count(n_plots, 'plot')}"
    return count(n_samples, "sample") if n_samples else ""


def _follow(draft: Draft, number: int, listener: Listener) -> list[Note]:
    """Update the counts and merged datasets if the exclusion concerns samples."""
    query = f"from stored.exclusions where exclusion_id = {number} and sample is not null limit 1"
    if not draft.connection.execute(query).fetchall():
        return []
    from warehouse.loaders.merging.derived import follow_genotypes

    return follow_genotypes(draft, listener)
